package delegate

import (
	"context"
	"sync"
)

// places bounds the calls that each workflow has under way, so that one's slow calls hold up no other's.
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

// take waits for a place, and returns the function that gives it back.
func (p *places) take(ctx context.Context, workflowID string) (giveBack func(), err error) {
	own := p.count(workflowID, 1)
	select {
	case own.taken <- struct{}{}:
		return func() {
			<-own.taken
			p.count(workflowID, -1)
		}, nil
	case <-ctx.Done():
		p.count(workflowID, -1)
		return nil, context.Cause(ctx)
	}
}

// count notes that a call comes or goes, and returns its workflow's places.
func (p *places) count(workflowID string, change int) *workflowPlaces {
	p.mu.Lock()
	defer p.mu.Unlock()
	own := p.workflows[workflowID]
	if own == nil {
		own = &workflowPlaces{taken: make(chan struct{}, p.each)}
		p.workflows[workflowID] = own
	}
	if own.calls += change; own.calls == 0 {
		delete(p.workflows, workflowID)
	}
	return own
}
