package server

import (
	"context"
	"log/slog"
	"time"

	"github.com/belay-engine/belay/pkg/store/ledger"
	"github.com/belay-engine/belay/pkg/store/streams"
	"github.com/belay-engine/belay/pkg/telemetry"
)

func (s *Server) ledgerRoom() ledger.Room {
	if s.redis == nil {
		return ledger.Ample
	}
	return s.redis.Room()
}

// ledgerWithoutReceipts is for keys that change with each execution, and mean nothing once it is lost.
func (s *Server) ledgerWithoutReceipts() ledger.Ledger {
	if s.redis == nil {
		return s.ledger
	}
	return s.redis.Ledger
}

// watchRedis is a scheduler's care of Redis.
func (s *Server) watchRedis() {
	if s.redis == nil {
		return
	}
	s.background.Go(func() { s.redis.KeepMarking(s.life) })
	s.background.Go(s.logRoom)
	s.metrics.Gauge("redis_memory_ratio", "The share of its maxmemory that the fullest Redis uses. From 0.8 on, no work is admitted.", nil,
		func(_ context.Context, report telemetry.Report) error {
			report(s.redis.MemoryUsed())
			return nil
		})
}

func (s *Server) logRoom() {
	for wasTight := false; streams.Pause(s.life, time.Second); {
		tight := s.redis.Room() >= ledger.Tight
		switch {
		case tight && !wasTight:
			slog.Warn("Redis is nearly at its maxmemory; no work is admitted until executions end", "used", s.redis.MemoryUsed())
		case wasTight && !tight:
			slog.Info("Redis has room again")
		}
		wasTight = tight
	}
}
