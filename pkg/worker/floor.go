package worker

import "sync"

// floor is where jobs run. A task that is suspected of killing its workers has
// it to itself, so that no neighbour dies with it: the others are handed back first.
type floor struct {
	mu       sync.Mutex
	emptied  sync.Cond
	jobs     int
	handBack chan struct{}
	// reserved is true while a suspect runs or waits to.
	reserved bool
	closed   bool
}

func (f *floor) open() { f.emptied.L, f.handBack = &f.mu, make(chan struct{}) }

// close hands back every job, and lets no more in.
func (f *floor) close() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.closed = true
	f.clear()
}

func (f *floor) clear() {
	close(f.handBack)
	f.handBack = make(chan struct{})
}

func (f *floor) isReserved() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.reserved
}

// enter returns the channel that tells the job to hand its execution back, or
// nil if the job belongs on another worker for now.
func (f *floor) enter(alone bool) <-chan struct{} {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed || f.reserved {
		return nil
	}
	if alone {
		f.reserved = true
		f.clear()
	}
	handBack := f.handBack
	for alone && f.jobs > 0 {
		f.emptied.Wait()
	}
	f.jobs++
	return handBack
}

func (f *floor) leave(alone bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.reserved = f.reserved && !alone
	if f.jobs--; f.jobs == 0 {
		f.emptied.Signal()
	}
}
