package server

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/belay-engine/belay/pkg/pb"
)

type metrics struct {
	registry   *prometheus.Registry
	executions *prometheus.CounterVec
	handled    prometheus.Counter
}

func newMetrics() *metrics {
	m := &metrics{
		registry: prometheus.NewRegistry(),
		executions: prometheus.NewCounterVec(
			prometheus.CounterOpts{Name: "belay_executions_total", Help: "Executions that this worker ended."}, []string{"status"}),
		handled: prometheus.NewCounter(
			prometheus.CounterOpts{Name: "belay_handled_failures_total", Help: "Items that failed and went on through On Error."}),
	}
	m.registry.MustRegister(m.executions, m.handled, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return m
}

func (m *metrics) ended(summary *pb.Summary) {
	m.executions.WithLabelValues(summary.Status.Name()).Inc()
	m.handled.Add(float64(summary.Handled))
}

func (m *metrics) handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}
