package server

import (
	"context"
	"time"

	"github.com/belay-engine/belay/pkg/server/health"
	"github.com/belay-engine/belay/pkg/telemetry"
)

// watchHealth runs the checks of the stores for as long as the process lives.
func (s *Server) watchHealth(ctx context.Context) error {
	s.checks = append(s.checks,
		health.Check{Name: "ledger", Run: s.ledger.Check},
		health.Check{Name: "streams", Run: s.checkStreams},
		// Workers go on, since a stream that is full may need them to empty it.
		health.Check{Name: "stream_writes", Run: s.streams.CheckWrites, AdmissionOnly: true},
	)
	if s.DataDir == "" && !s.Transient { // nobody else can reach the embedded server
		s.checks = append(s.checks, health.Check{Name: "consumers", Run: s.streams.MendConsumers, Every: 2 * time.Second, AdmissionOnly: true})
		if s.Schedules {
			if err := s.streams.HearRefusals(s.life); err != nil {
				return err
			}
		}
	}
	s.health = health.New(ctx, s.checks...)
	s.background.Go(func() { s.health.Run(s.life) })
	s.metrics.Gauge("store_up", "1 while this process's check of a store passes, and 0 while it fails readiness.", []string{"check"}, s.readChecks)
	return nil
}

func (s *Server) readChecks(_ context.Context, report telemetry.Report) error {
	for check, err := range s.health.Results {
		if err == nil {
			report(1, check.Name)
		} else {
			report(0, check.Name)
		}
	}
	return nil
}
