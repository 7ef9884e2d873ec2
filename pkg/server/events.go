package server

import (
	"context"

	"github.com/belay-engine/belay/pkg/store/streams"
	"github.com/belay-engine/belay/pkg/telemetry"
)

// takeEvents has a scheduler consume EVENTS. The embedded NATS does not listen, so nobody could publish there.
func (s *Server) takeEvents() error {
	if s.DataDir != "" || s.Transient {
		return nil
	}
	var events *streams.Events
	err := awaitStore(s.life, func() (err error) {
		events, err = s.streams.Events(s.life, s.Events.Queued)
		return err
	})
	if err != nil {
		return err
	}
	s.metrics.Gauge("events_waiting", "Events that no scheduler has taken yet.", nil, func(ctx context.Context, report telemetry.Report) error {
		count, err := events.Waiting(ctx)
		report(float64(count))
		return err
	})
	intake := s.Scheduler.NewEventIntake(events, s.Events.Undelivered)
	s.workersRun.Go(func() { intake.Run(s.life, s.working) })
	return nil
}
