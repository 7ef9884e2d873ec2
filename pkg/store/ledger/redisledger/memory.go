package redisledger

import (
	"sync/atomic"
	"time"

	"github.com/belay-engine/belay/pkg/store/ledger"
)

// The shares of maxmemory at which room changes. Belay's writes go past the limit, as only an end frees memory.
const (
	tightFrom       = 0.8
	fullFrom        = 1
	overflowingFrom = 1.25
	jammedFrom      = 1.5
	// jammedAfter is how long an overflow may last.
	jammedAfter = time.Minute
)

// memory follows the fullest server.
type memory struct {
	latest atomic.Pointer[reading]
	// written counts the bytes that this process has sent since, so that a burst between two readings is noticed.
	written atomic.Int64
}

// reading is empty if no server has a limit.
type reading struct {
	share            float64
	limit            int64
	overflowingSince time.Time
}

func (m *memory) read() reading {
	if latest := m.latest.Load(); latest != nil {
		return *latest
	}
	return reading{}
}

func (m *memory) note(servers []*server) {
	var fullest reading
	for _, s := range servers {
		if share := float64(s.usedMemory) / float64(s.maxMemory); s.maxMemory > 0 && share > fullest.share {
			fullest = reading{share: share, limit: s.maxMemory}
		}
	}
	if fullest.share >= overflowingFrom {
		if fullest.overflowingSince = m.read().overflowingSince; fullest.overflowingSince.IsZero() {
			fullest.overflowingSince = time.Now()
		}
	}
	m.latest.Store(&fullest)
	m.written.Store(0)
}

// mayRefuse reports whether to let Redis refuse a write of that size. It counts a request as
// memory in use, so it could refuse a large one for ever, however little it holds.
func (m *memory) mayRefuse(size int) bool {
	latest := m.read()
	return int64(size) < latest.limit/8 || latest.share >= fullFrom
}

// MemoryUsed is the share of its maxmemory that the fullest server used at the latest Check, or 0 if none has a limit.
func (l *Ledger) MemoryUsed() float64 { return l.memory.read().share }

// Room is as of the latest Check. What has been written since can make executions wait, but never fail.
func (l *Ledger) Room() ledger.Room {
	latest := l.memory.read()
	if latest.limit == 0 {
		return ledger.Ample
	}
	switch expected := latest.share + float64(l.memory.written.Load())/float64(latest.limit); {
	case latest.share >= jammedFrom, latest.share >= overflowingFrom && time.Since(latest.overflowingSince) >= jammedAfter:
		return ledger.Jammed
	case expected >= overflowingFrom:
		return ledger.Overflowing
	case latest.share >= fullFrom:
		return ledger.Full
	case latest.share >= tightFrom:
		return ledger.Tight
	}
	return ledger.Ample
}
