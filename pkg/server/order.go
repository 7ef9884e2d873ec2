package server

import (
	"context"

	"github.com/belay-engine/belay/pkg/scheduler/order"
	"github.com/belay-engine/belay/pkg/telemetry"
)

// keepOrder runs a scheduler's usher, and adds the gauges for its lines. Every scheduler reports the same values.
func (s *Server) keepOrder() {
	s.background.Go(func() { s.Scheduler.Usher.Run(s.life, s.working) })

	gauge := func(name, help string, value func(order.Status) int) {
		s.metrics.Gauge(name, help, []string{"rule"}, func(ctx context.Context, report telemetry.Report) error {
			lines, err := s.Scheduler.Lines(ctx)
			for rule, status := range lines {
				report(float64(value(status)), rule)
			}
			return err
		})
	}
	gauge("policy_open_executions", "Executions that have their turn under a rule.", func(status order.Status) int { return status.Open })
	gauge("policy_waiting_executions", "Executions that wait for their turn under a rule.", func(status order.Status) int { return status.Waiting })
	gauge("policy_held_keys", "Keys in which a dead letter holds a place.", func(status order.Status) int { return status.Held })
	gauge("policy_skipped_ticks", "Ticks that a rule has skipped so far.", func(status order.Status) int { return status.Skipped })
}
