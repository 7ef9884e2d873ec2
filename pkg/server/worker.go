package server

import (
	"context"
	"errors"

	"github.com/belay-engine/belay/pkg/execution"
	"github.com/belay-engine/belay/pkg/failure"
	"github.com/belay-engine/belay/pkg/worker"
)

// letterWriters is how many dead letters are written at once, which lets them share a sync.
const letterWriters = 1024

func (s *Server) startWorker(ctx context.Context) error {
	var sources []worker.Source
	add := func(name string, slots int) error {
		queue, err := s.streams.Tasks(ctx, name)
		sources = append(sources, worker.Source{Queue: queue, Slots: slots, Decode: worker.DecodeTask})
		return err
	}
	for _, name := range s.Queues {
		if err := add(name, s.Slots); err != nil {
			return err
		}
	}
	if s.HandlesErrors {
		alerts, alertsErr := s.streams.Alerts(ctx)
		events, eventsErr := s.streams.FailureEvents(ctx)
		if err := errors.Join(alertsErr, eventsErr, add(execution.ErrorQueue, s.ErrorSlots)); err != nil {
			return err
		}
		handlers := failure.Handlers{Environment: s.env, Ledger: s.ledger}
		sources = append(sources, worker.Source{Queue: alerts, Slots: s.ErrorSlots, Decode: handlers.Task})
		s.workersRun.Go(func() { events.Consume(s.working, letterWriters, failure.Letters{Store: s.streams}.Apply) })
	}
	if sources == nil {
		return nil
	}
	w := worker.New(worker.Config{
		Environment: s.env, Ledger: s.ledger, Outlet: s.streams, Catalog: s.Catalog, Memory: s.WorkerMemory,
		Healthy: func() bool { return s.health.Stores() == nil }, Ended: s.metrics.ended,
	})
	s.workersRun.Go(func() { w.Run(s.life, s.working, sources...) })
	return s.streams.ReceiveStops(s.life, w.Stop)
}
