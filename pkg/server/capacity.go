package server

import (
	"context"
	"runtime"

	"github.com/belay-engine/belay/pkg/model/capacity"
	"github.com/belay-engine/belay/pkg/telemetry"
)

// openCapacity divides the process's memory: a third for the budget, a half for
// the one execution that may overdraw it, and the rest for what is not counted.
func (s *Server) openCapacity() {
	s.MemoryLimit = s.Memory()
	if works := s.Queues != nil || s.HandlesErrors; !works || s.WorkerMemory == 0 {
		s.WorkerMemory = s.MemoryLimit / 3
	}
	s.capacity = capacity.NewPool(capacity.Size{Budget: s.WorkerMemory, Ceiling: s.MemoryLimit / 2, Processors: runtime.GOMAXPROCS(0)})

	gauge := func(name, help string, pick func(capacity.Usage) int) {
		s.metrics.Gauge(name, help, nil, func(_ context.Context, report telemetry.Report) error {
			report(float64(pick(s.capacity.Usage())))
			return nil
		})
	}
	gauge("memory_budget_bytes", "The memory that this process's work shares.", func(capacity.Usage) int { return s.WorkerMemory })
	gauge("memory_in_use_bytes", "The memory that its work has taken. One execution may overdraw the budget.", func(u capacity.Usage) int { return u.Bytes })
	gauge("waiting_for_memory", "Reads, conversions and scripts that wait for room in memory.", func(u capacity.Usage) int { return u.WaitingForMemory })
	gauge("waiting_for_processors", "Scripts that wait for a processor.", func(u capacity.Usage) int { return u.WaitingForProcessors })
}
