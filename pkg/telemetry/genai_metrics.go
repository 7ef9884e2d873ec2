package telemetry

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/belay-engine/belay/pkg/pb"
)

// How many models, tools and codes of failures a process tells apart.
const mostModels, mostTools, mostCodes = 50, 200, 30

// genAIMetrics have the conventions' names and buckets, spelt as Prometheus spells them.
type genAIMetrics struct {
	tokens, turnTime, toolTime *prometheus.HistogramVec
	models, tools, codes       *labelValues
}

func newGenAIMetrics(registry *prometheus.Registry) genAIMetrics {
	histogram := func(name, help string, buckets []float64, labels ...string) *prometheus.HistogramVec {
		vector := prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets}, labels)
		registry.MustRegister(vector)
		return vector
	}
	const operation, provider, model, errorType = "gen_ai_operation_name", "gen_ai_provider_name", "gen_ai_request_model", "error_type"
	counts, seconds := prometheus.ExponentialBuckets(1, 4, 14), prometheus.ExponentialBuckets(0.01, 2, 14)
	return genAIMetrics{
		tokens:   histogram("gen_ai_client_token_usage", "Tokens that a model's turn used.", counts, operation, provider, model, "gen_ai_token_type"),
		turnTime: histogram("gen_ai_client_operation_duration_seconds", "Time that a model's turn took, tries and waits included.", seconds, operation, provider, model, errorType),
		toolTime: histogram("gen_ai_execute_tool_duration_seconds", "Time that a tool's call took, tries and waits included.", seconds, "gen_ai_tool_name", errorType),
		models:   newLabelValues(mostModels), tools: newLabelValues(mostTools), codes: newLabelValues(mostCodes),
	}
}

// Called counts a model's turn or a tool's call, and passes over any other sub-node's.
func (m *Metrics) Called(call *pb.SubCall, isTurn bool) {
	if m == nil {
		return
	}
	g, took, code := &m.genAI, time.Duration(call.Took).Seconds(), ""
	if call.Error != nil {
		code = g.codes.of(Text(call.Error.Code))
	}
	if call.Tool != "" {
		g.toolTime.WithLabelValues(g.tools.of(Text(call.Tool)), code).Observe(took)
	}
	if !isTurn {
		return
	}
	model := g.models.of(Text(call.Model))
	g.turnTime.WithLabelValues(chat, call.Provider, model, code).Observe(took)
	if call.InputTokens+call.OutputTokens > 0 {
		g.tokens.WithLabelValues(chat, call.Provider, model, "input").Observe(float64(call.InputTokens))
		g.tokens.WithLabelValues(chat, call.Provider, model, "output").Observe(float64(call.OutputTokens))
	}
}
