package telemetry

import (
	"context"
	"log/slog"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

const prefix = "belay_"

// Counter adds a counter to the process's metrics. The name gets the prefix
// belay_, and each label must have few values; see Workflow. On a nil *Metrics
// the counter works, and is shown nowhere.
func (m *Metrics) Counter(name, help string, labels ...string) *prometheus.CounterVec {
	counter := prometheus.NewCounterVec(prometheus.CounterOpts{Name: prefix + name, Help: help}, labels)
	m.register(counter)
	return counter
}

// Histogram is Counter for durations in seconds.
func (m *Metrics) Histogram(name, help string, labels ...string) *prometheus.HistogramVec {
	buckets := []float64{.001, .005, .025, .1, .25, 1, 2.5, 10, 60, 300, 3600}
	histogram := prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: prefix + name, Help: help, Buckets: buckets}, labels)
	m.register(histogram)
	return histogram
}

// Report gives a gauge's value for one set of label values. Each set may come once.
type Report func(value float64, labelValues ...string)

// Gauge adds a gauge that is read at each scrape. If reading fails, the gauge
// is missing from that scrape, and never stale or falsely zero.
func (m *Metrics) Gauge(name, help string, labels []string, read func(context.Context, Report) error) {
	m.register(gauge{prometheus.NewDesc(prefix+name, help, labels, nil), read})
}

func (m *Metrics) register(collector prometheus.Collector) {
	if m != nil {
		m.registry.MustRegister(collector)
	}
}

// readWithin keeps a store that is down from failing a whole scrape.
const readWithin = 3 * time.Second

type gauge struct {
	desc *prometheus.Desc
	read func(context.Context, Report) error
}

func (g gauge) Describe(out chan<- *prometheus.Desc) { out <- g.desc }

func (g gauge) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), readWithin)
	defer cancel()
	var values []prometheus.Metric
	err := g.read(ctx, func(value float64, labelValues ...string) {
		if metric, err := prometheus.NewConstMetric(g.desc, prometheus.GaugeValue, value, labelValues...); err == nil {
			values = append(values, metric)
		}
	})
	if err != nil {
		slog.Debug("a gauge could not be read", "gauge", g.desc.String(), "error", err)
		return
	}
	for _, value := range values {
		out <- value
	}
}

// Handler serves the metrics. It needs no key, and reads stores, so scrapes that come at once share one reading.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError, CoalesceGather: true})
}
