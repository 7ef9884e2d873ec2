package worker

import "sync"

// isolation lets a task that is suspected of killing its workers have this worker
// to itself, so that no other job dies with it: the others are handed back first.
type isolation struct {
	mu       sync.Mutex
	emptied  sync.Cond
	jobs     int
	handBack chan struct{}
	// reserved is true while a suspect runs or waits to.
	reserved bool
	closed   bool
}

func (i *isolation) open() { i.emptied.L, i.handBack = &i.mu, make(chan struct{}) }

// close hands back every job, and lets no more in.
func (i *isolation) close() {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.closed = true
	i.clear()
}

func (i *isolation) clear() {
	close(i.handBack)
	i.handBack = make(chan struct{})
}

func (i *isolation) isReserved() bool {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.reserved
}

// enter returns the channel that tells the job to hand its execution back, or
// nil if the job belongs on another worker for now.
func (i *isolation) enter(alone bool) <-chan struct{} {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.closed || i.reserved {
		return nil
	}
	if alone {
		i.reserved = true
		i.clear()
	}
	handBack := i.handBack
	for alone && i.jobs > 0 {
		i.emptied.Wait()
	}
	i.jobs++
	return handBack
}

func (i *isolation) leave(alone bool) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.reserved = i.reserved && !alone
	if i.jobs--; i.jobs == 0 {
		i.emptied.Signal()
	}
}
