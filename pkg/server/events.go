package server

import (
	"context"

	"github.com/belay-engine/belay/pkg/telemetry"
)

// openEvents sets up EVENTS. Embedded stores need it only if publishers can connect, or once could and may have left some.
func (s *Server) openEvents(ctx context.Context) (err error) {
	if s.broker != nil && s.EventsListener == nil {
		if exists, err := s.streams.HasEvents(ctx); err != nil || !exists {
			return err
		}
	}
	s.events, err = s.streams.Events(ctx, s.Events.Queued)
	return err
}

// takeEvents has a scheduler consume EVENTS.
func (s *Server) takeEvents() {
	events := s.events
	if events == nil {
		return
	}
	s.metrics.Gauge("events_waiting", "Events that no scheduler has taken yet.", nil, func(ctx context.Context, report telemetry.Report) error {
		count, err := events.Waiting(ctx)
		report(float64(count))
		return err
	})
	intake := s.Scheduler.NewEventIntake(s.life, events, s.Events.Undelivered)
	s.workersRun.Go(func() { intake.Run(s.life, s.working) })
	if s.EventsListener != nil {
		s.background.Go(s.admitPublishers)
	}
}
