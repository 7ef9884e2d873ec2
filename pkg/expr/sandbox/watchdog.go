package sandbox

import (
	"maps"
	"sync"
	"time"
)

const (
	// watchEvery is how often a running machine is looked at. It is stopped at the second look that finds it overdue.
	watchEvery = 100 * time.Millisecond
	// watchedFrom is the size from which a spilled block has pages of its own.
	watchedFrom = 128 << 10
)

// watchdog stops a built-in that loops without polling or allocating, such as
// indexOf on an array of four billion holes. It takes the machine's memory
// away, so that the next access faults, which guard turns into the limit's error.
type watchdog struct {
	mu             sync.Mutex
	limits         Limits
	running, armed bool
	warned         bool
	// cause is set once the memory is gone.
	cause error
	// blocks maps the addresses of the machine's large blocks to their sizes, and taken does so for those that are gone.
	blocks, taken map[uintptr]uintptr
}

func (w *watchdog) start(limits Limits) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.limits, w.running, w.warned = limits, true, false
	if !w.armed {
		w.armed = true
		time.AfterFunc(watchEvery, w.look)
	}
}

// finish returns why the machine's memory was taken away, if it was.
func (w *watchdog) finish() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.limits, w.running = Limits{}, false
	return w.cause
}

func (w *watchdog) look() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.armed = w.running; !w.running {
		return
	}
	overdue := w.limits.overdue()
	if overdue == nil || !w.warned {
		w.warned = overdue != nil
		time.AfterFunc(watchEvery, w.look)
		return
	}
	w.cause, w.taken = overdue, maps.Clone(w.blocks)
	for block, size := range w.blocks {
		revoke(block, size)
	}
}

// revoked reports whether an address is in the memory that was taken away.
func (w *watchdog) revoked(address uintptr) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	for block, size := range w.taken {
		if address-block < size {
			return true
		}
	}
	return false
}

func (w *watchdog) watch(block, size uintptr) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.blocks == nil {
		w.blocks = map[uintptr]uintptr{}
	}
	w.blocks[block] = size
}

func (w *watchdog) forget(block uintptr) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.blocks, block)
}

func (w *watchdog) forgetAllBut(kept uintptr) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.blocks = map[uintptr]uintptr{kept: w.blocks[kept]}
}
