package server

import (
	"context"
	"slices"

	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/telemetry"
	"github.com/belay-engine/belay/pkg/worker/gate"
)

// watchPolicies adds the gauges for limits, breakers and pauses. Every scheduler reports the same values.
func (s *Server) watchPolicies() {
	gauge := func(name, help string, has func(*policy.Rule) bool, value func(*policy.Rule, gate.Status) float64) {
		s.metrics.Gauge(name, help, []string{"rule"}, func(ctx context.Context, report telemetry.Report) error {
			file := s.Catalog.InForce().File
			if file == nil {
				return nil
			}
			for _, rule := range file.Rules {
				if has(rule) {
					status, err := gate.StatusOf(ctx, s.ledger, rule)
					if err != nil {
						return err
					}
					report(value(rule, status), rule.Name)
				}
			}
			return nil
		})
	}
	hasRate := func(rule *policy.Rule) bool { return rule.Rate != nil }
	gauge("policy_rate_used_ratio", "The share of a rate limit that its latest period used.", hasRate,
		func(rule *policy.Rule, status gate.Status) float64 {
			return float64(status.InWindow) / float64(rule.Rate.Calls)
		})
	gauge("policy_rate_waiting_calls", "Calls whose turn under a rate limit is still to come.", hasRate,
		func(_ *policy.Rule, status gate.Status) float64 { return float64(status.Waiting) })
	gauge("policy_concurrency_used_ratio", "The share of a concurrency limit that is in use.", func(rule *policy.Rule) bool { return rule.Concurrency > 0 },
		func(rule *policy.Rule, status gate.Status) float64 {
			return float64(status.InFlight) / float64(rule.Concurrency)
		})
	gauge("policy_open_breakers", "Hosts whose breaker is open, or waits for a probe.", func(rule *policy.Rule) bool { return rule.Breaker != nil },
		func(_ *policy.Rule, status gate.Status) float64 {
			return float64(len(slices.DeleteFunc(status.Hosts, func(host gate.HostStatus) bool { return !host.Tripped })))
		})
	s.metrics.Gauge("paused", "1 for each workflow or host that an operator has paused.", []string{"kind", "target"},
		func(_ context.Context, report telemetry.Report) error {
			for _, key := range s.Catalog.InForce().Pauses {
				kind, target := policy.SplitPauseKey(key)
				report(1, kind, target)
			}
			return nil
		})
}
