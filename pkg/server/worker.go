package server

import (
	"context"
	"errors"

	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/store/deadletter"
	"github.com/belay-engine/belay/pkg/worker"
	"github.com/belay-engine/belay/pkg/worker/errorworkflow"
)

// letterWriters is how many dead letters are written at once, which lets them share a sync.
const letterWriters = 4096

func (s *Server) startWorker(ctx context.Context) error {
	if err := s.Catalog.RegisterTypes(ctx, s.Queues); err != nil {
		return err
	}
	var sources []worker.Source
	add := func(name string, slots int) error {
		lanes, err := s.streams.Tasks(ctx, name)
		source := worker.Source{Name: name, Slots: slots, Decode: worker.DecodeTask}
		for _, lane := range lanes {
			source.Lanes = append(source.Lanes, lane)
		}
		sources = append(sources, source)
		return err
	}
	for _, name := range s.Queues {
		if err := add(name, s.Slots); err != nil {
			return err
		}
	}
	if s.HandlesErrors {
		alerts, alertsErr := s.streams.Alerts(ctx)
		reports, reportsErr := s.streams.FailureReports(ctx)
		if err := errors.Join(alertsErr, reportsErr, add(journal.ErrorQueue, s.ErrorSlots)); err != nil {
			return err
		}
		starter := errorworkflow.Starter{Environment: s.env, Ledger: s.ledger}
		sources = append(sources, worker.Source{Name: "FAILURES", Lanes: []worker.Lane{alerts}, Slots: s.ErrorSlots, Decode: starter.Task})
		s.workersRun.Go(func() {
			reports.Consume(s.life, s.working, letterWriters, deadletter.Letters{Store: s.streams, Keyring: s.env.Keyring}.Apply)
		})
	}
	if sources == nil {
		return nil
	}
	var w *worker.Worker
	w = worker.New(worker.Config{
		Environment: s.env, Ledger: s.ledger, Outlet: s.streams, Lines: s.streams, Catalog: s.Catalog, Memory: s.WorkerMemory, Room: s.ledgerRoom,
		Healthy: func() bool { return s.health.MayWork() && !w.IsClogged() }, Ended: s.ended,
	})
	s.watchWorker(w)
	s.streams.PaceAnswers(w.Running)
	s.workersRun.Go(func() { w.Run(s.life, s.working, sources...) })
	return errors.Join(s.showPresence(w), s.streams.ReceiveStops(s.life, w.Stop))
}
