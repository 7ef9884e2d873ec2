package delegate

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"time"
)

// waitersPerPlace bounds the calls that wait on their worker. Others park, and so hold no slot that another workflow could use.
const waitersPerPlace = 3

var errNoPlace = errors.New("the workflow has as many calls to n8n under way as BELAY_N8N_CALLS allows")

// places bounds the connections that each workflow has open to n8n, so that one's slow calls hold up no other's.
type places struct {
	each int

	mu sync.Mutex
	// workflows holds, by id, those that have a call under way or waiting.
	workflows map[string]*workflowPlaces
}

type workflowPlaces struct {
	taken chan struct{}
	// calls counts those that wait too.
	calls int
}

func newPlaces(each int) *places {
	return &places{each: each, workflows: map[string]*workflowPlaces{}}
}

// take waits a little for a place, and returns the function that gives it back, or errNoPlace.
func (p *places) take(ctx context.Context, workflowID string) (giveBack func(), err error) {
	own, calls := p.count(workflowID, 1)
	err = errNoPlace
	if calls <= p.each*(1+waitersPerPlace) {
		select {
		case own.taken <- struct{}{}:
			return func() {
				<-own.taken
				p.count(workflowID, -1)
			}, nil
		case <-time.After(holdFor):
		case <-ctx.Done():
			err = context.Cause(ctx)
		}
	}
	p.count(workflowID, -1)
	return nil, err
}

// count notes that a call comes or goes, and returns its workflow's places with the number of its calls.
func (p *places) count(workflowID string, change int) (own *workflowPlaces, calls int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if own = p.workflows[workflowID]; own == nil {
		own = &workflowPlaces{taken: make(chan struct{}, p.each)}
		p.workflows[workflowID] = own
	}
	if own.calls += change; own.calls == 0 {
		delete(p.workflows, workflowID)
	}
	return own, own.calls
}

// spread lengthens a pause by chance, so that the calls which found no place do not all come back at once.
func spread(pause time.Duration) time.Duration { return pause + rand.N(pause) }
