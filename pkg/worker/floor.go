package worker

import "sync"

// floor is where jobs run. A task that is suspected of killing its workers has
// it to itself, so that no neighbour dies with it: the others are handed back first.
type floor struct {
	turn sync.RWMutex

	mu       sync.Mutex
	handBack chan struct{}
	// reserved is true while a suspect runs or waits to.
	reserved bool
	closed   bool
}

func (f *floor) open() { f.handBack = make(chan struct{}) }

// close hands back every job, and lets no more in.
func (f *floor) close() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.closed = true
	f.clear()
}

func (f *floor) clear() {
	close(f.handBack)
	f.open()
}

func (f *floor) isReserved() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.reserved
}

// enter returns the channel that tells the job to hand its execution back. It
// reports false if the job belongs on another worker for now.
func (f *floor) enter(alone bool) (handBack <-chan struct{}, leave func(), ok bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed || f.reserved {
		return nil, nil, false
	}
	if !alone {
		f.turn.RLock() // never waits, since only a reservation takes the other side
		return f.handBack, f.turn.RUnlock, true
	}
	f.reserved = true
	f.clear()
	handBack = f.handBack
	f.mu.Unlock()
	f.turn.Lock()
	f.mu.Lock()
	return handBack, func() {
		f.turn.Unlock()
		f.mu.Lock()
		defer f.mu.Unlock()
		f.reserved = false
	}, true
}
