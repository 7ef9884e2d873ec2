package telemetry

import (
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"github.com/belay-engine/belay/pkg/pb"
)

// OtherWorkflows is the label that the workflows past the bound share.
const OtherWorkflows = "other"

// Metrics are a process's Prometheus metrics.
type Metrics struct {
	registry *prometheus.Registry

	executions, handled, undos, doubts, handlerFailures *prometheus.CounterVec
	attempts, tasks, webhooks, governed                 *prometheus.CounterVec
	executionTime, nodeTime                             *prometheus.HistogramVec

	genAI     genAIMetrics
	workflows *labelValues
}

// The values of labels. Their series start at zero, because a rate cannot see a series's first count.
const (
	handlerFailed, handlerNotStarted = "failed", "not_started"
	undone, notUndone                = "undone", "failed"
	firstDelivery, redelivery        = "first", "repeated"
)

// NewMetrics returns metrics that tell at most so many workflows apart.
func NewMetrics(mostWorkflows int) *Metrics {
	m := &Metrics{registry: prometheus.NewRegistry(), workflows: newLabelValues(mostWorkflows)}
	m.genAI = newGenAIMetrics(m.registry)
	m.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	m.executions = m.Counter("executions_total", "Executions that this worker ended.", "workflow", "status")
	m.handled = m.Counter("handled_failures_total", "Items that failed and went on through On Error.", "workflow")
	m.doubts = m.Counter("writes_in_doubt_total", "Writes that may or may not have taken effect.")
	m.undos = m.Counter("undos_total", "Undos that ran, by how they ended.", "outcome")
	m.handlerFailures = m.Counter("error_workflow_failures_total", "Error workflows that failed, or could not start.", "reason")
	m.attempts = m.Counter("attempts_total", "Tries of a node, each for one item or for its whole input.", "node_type", "outcome")
	m.tasks = m.Counter("task_deliveries_total", "Tasks that reached this worker.", "delivery")
	m.webhooks = m.Counter("webhook_requests_total", "Calls to webhooks and resume URLs, by the class of their answer.", "code")
	m.governed = m.Counter("policy_events_total", "Times that a rule or a pause held a call back, turned it away, or changed state.", "rule", "event")
	m.executionTime = m.Histogram("execution_duration_seconds", "Time from an execution's admission to its end, waits included.", "status")
	m.nodeTime = m.Histogram("node_duration_seconds", "Time that a node's run took, waits included.", "node_type")

	m.doubts.WithLabelValues()
	m.undos.WithLabelValues(undone)
	m.undos.WithLabelValues(notUndone)
	m.handlerFailures.WithLabelValues(handlerFailed)
	m.handlerFailures.WithLabelValues(handlerNotStarted)
	m.tasks.WithLabelValues(firstDelivery)
	m.tasks.WithLabelValues(redelivery)
	return m
}

// Workflow returns the label for a workflow: its id, or OtherWorkflows once the bound is reached.
func (m *Metrics) Workflow(id string) string {
	if m == nil {
		return OtherWorkflows
	}
	return m.workflows.of(id)
}

// Expect starts a workflow's counters at zero, so that a rate sees its first failure.
func (m *Metrics) Expect(workflowID string) {
	workflow := m.Workflow(workflowID)
	m.executions.WithLabelValues(workflow, pb.Status_STATUS_SUCCESS.Name())
	m.executions.WithLabelValues(workflow, pb.Status_STATUS_ERROR.Name())
	m.handled.WithLabelValues(workflow)
}

// Ended counts an execution.
func (m *Metrics) Ended(s *pb.Summary) {
	workflow, status := m.Workflow(s.WorkflowId), s.Status.Name()
	m.executions.WithLabelValues(workflow, status).Inc()
	m.executionTime.WithLabelValues(status).Observe(time.Duration(s.Stopped - s.Started).Seconds())
	add(m.handled, int(s.Handled), workflow)
	add(m.doubts, int(s.InDoubt))
	if s.Handles != 0 && s.Status == pb.Status_STATUS_ERROR {
		m.handlerFailures.WithLabelValues(handlerFailed).Inc()
	}
	if s.HandlerProblem != "" {
		m.handlerFailures.WithLabelValues(handlerNotStarted).Inc()
	}
}

// UndoEnded counts an undo.
func (m *Metrics) UndoEnded(done bool) {
	switch {
	case m == nil:
	case done:
		m.undos.WithLabelValues(undone).Inc()
	default:
		m.undos.WithLabelValues(notUndone).Inc()
	}
}

func add(counter *prometheus.CounterVec, count int, labelValues ...string) {
	if count > 0 {
		counter.WithLabelValues(labelValues...).Add(float64(count))
	}
}

// Ran counts a node's run, and those of its tries that succeeded.
func (m *Metrics) Ran(nodeType string, took time.Duration, succeeded int) {
	if m != nil {
		m.nodeTime.WithLabelValues(nodeType).Observe(took.Seconds())
		add(m.attempts, succeeded, nodeType, "succeeded")
	}
}

// TryFailed counts a try that failed, and whether another follows.
func (m *Metrics) TryFailed(nodeType string, retried bool) {
	switch {
	case m == nil:
	case retried:
		add(m.attempts, 1, nodeType, "retried")
	default:
		add(m.attempts, 1, nodeType, "failed")
	}
}

// Governed counts something that a rule, or with no rule a pause, did to a call.
func (m *Metrics) Governed(rule, event string) {
	if m != nil {
		add(m.governed, 1, rule, event)
	}
}

// Delivered counts a task that has been delivered so many times.
func (m *Metrics) Delivered(deliveries int) {
	switch {
	case m == nil:
	case deliveries > 1:
		add(m.tasks, 1, redelivery)
	default:
		add(m.tasks, 1, firstDelivery)
	}
}

// Answered counts a webhook's answer.
func (m *Metrics) Answered(status int) {
	if m != nil {
		add(m.webhooks, 1, strconv.Itoa(status/100)+"xx")
	}
}
