package worker

import (
	"maps"
	"sync"
	"time"

	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/worker/runner"
)

const (
	cachedFor = 2 * time.Minute
	// cheapJournal is the size up to which reading a journal again costs less than keeping it.
	cheapJournal = 8 << 10
)

// parkedCache keeps the runners of executions that will soon be back. Without
// it, a loop that parks in each pass would read its whole journal in each.
type parkedCache struct {
	budget int

	mu    sync.Mutex
	bytes int
	byID  map[uint64]*parkedRunner
}

type parkedRunner struct {
	runner       *runner.Runner
	journal      pb.Pieces
	journalBytes int64
	parts        int
	lastPart     []byte
	bytes        int
	expires      time.Time
}

func newParkedCache(budget int) *parkedCache {
	return &parkedCache{budget: budget, byID: map[uint64]*parkedRunner{}}
}

func (c *parkedCache) put(l *lease) {
	bytes := l.runner.State.Bytes
	c.mu.Lock()
	defer c.mu.Unlock()
	if l.journalBytes.Load() > cheapJournal && l.lastPart != nil && c.bytes+bytes <= c.budget && c.byID[l.id] == nil {
		c.bytes += bytes
		c.byID[l.id] = &parkedRunner{l.runner, l.journal, l.journalBytes.Load(), l.parts, l.lastPart, bytes, time.Now().Add(cachedFor)}
	}
}

// take removes and returns a runner, or nil.
func (c *parkedCache) take(id uint64) *parkedRunner {
	c.mu.Lock()
	defer c.mu.Unlock()
	cached := c.byID[id]
	if cached == nil {
		return nil
	}
	delete(c.byID, id)
	c.bytes -= cached.bytes
	return cached
}

func (c *parkedCache) expire(now time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.byID, func(_ uint64, cached *parkedRunner) bool {
		expired := now.After(cached.expires)
		if expired {
			c.bytes -= cached.bytes
		}
		return expired
	})
}
