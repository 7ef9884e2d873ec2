package cli

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/belay-engine/belay/pkg/store/streams"
)

const (
	paceEvery = 250 * time.Millisecond
	// busyBytes is how much a process allocates between two looks to count as busy.
	busyBytes = 2 << 20
	// busyHeadroom is the garbage that a busy process may gather before it collects.
	busyHeadroom = 128 << 20
	// A load that lasts for sustainedFrom looks may gather up to sustainedHeadroom. One large execution is over by then.
	sustainedFrom     = 8
	sustainedHeadroom = 384 << 20
	// calmFrom is after how many quiet looks a process is no longer busy.
	calmFrom    = 20
	defaultPace = 100
	// largePace is for a heap that is large enough to be worth more frequent collections.
	largePace = 50
)

// softLimit is half of the process's memory, since scripts' heaps are outside Go's. It stays
// above a live heap that is larger, or the collector would never rest and every execution would wait for it.
func softLimit(memory, live int) int64 {
	return int64(min(max(memory/2, live+memory/8), memory*9/10))
}

// busyPace is the collector's percentage for a process that has been busy for so many looks in a row.
func busyPace(memory, live, looks int) int {
	headroom := busyHeadroom
	if looks >= sustainedFrom {
		headroom = max(headroom, min(3*live, memory/8, sustainedHeadroom))
	}
	return max(largePace, 100*headroom/live)
}

// paceCollector trades memory for speed only while the process is busy. Its
// live heap is small, so at Go's default pace it would collect many times a
// second. GOGC and GOMEMLIMIT, if set, are left to rule.
func paceCollector(ctx context.Context, memory int) {
	ownsLimit, limit := os.Getenv("GOMEMLIMIT") == "", softLimit(memory, 0)
	if ownsLimit {
		debug.SetMemoryLimit(limit)
	}
	if os.Getenv("GOGC") != "" {
		return
	}
	samples := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}, {Name: "/gc/heap/live:bytes"}}
	var before uint64
	var busy, calm int
	for pace := defaultPace; streams.Pause(ctx, paceEvery); {
		metrics.Read(samples)
		allocated, live := samples[0].Value.Uint64(), int(max(samples[1].Value.Uint64(), 8<<20))
		if wanted := softLimit(memory, live); ownsLimit && wanted != limit {
			limit = wanted
			debug.SetMemoryLimit(limit)
		}
		if before > 0 && allocated-before > busyBytes {
			busy, calm = busy+1, 0
		} else {
			busy, calm = 0, calm+1
		}
		before = allocated
		wanted := pace
		if busy > 0 {
			wanted = busyPace(memory, live, busy)
		} else if calm > calmFrom {
			wanted = defaultPace
		}
		if wanted > pace*5/4 || wanted < pace*3/4 || wanted == defaultPace && pace != wanted {
			pace = wanted
			debug.SetGCPercent(pace) // this stops the world, so small changes are let be
		}
	}
}
