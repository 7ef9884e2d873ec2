package delegate

import (
	"context"
	"maps"
	"sync"
	"time"
)

const (
	// upFor is how long an answer from n8n spares a look before a call. The look finds out that
	// n8n is down while that is still harmless: a proxy's 502 to the call itself would leave it in doubt.
	upFor = 5 * time.Second
	// inPlaceFor is how long a helper that was seen is taken to be there. If it is not, its call has not run, and is sent again.
	inPlaceFor = time.Hour
)

// sightings is what a process has lately seen of n8n. The zero value has seen nothing.
type sightings struct {
	mu       sync.Mutex
	answered time.Time
	// helpers holds, by content, when each was last in place.
	helpers map[string]time.Time
}

func (s *sightings) isReady(h *helper) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	// One that remembers may have been rewritten into another version since.
	return time.Since(s.answered) < upFor && time.Since(s.helpers[h.content]) < inPlaceFor && !h.remembers
}

// saw notes that n8n is up, and has a helper.
func (s *sightings) saw(h *helper) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, isKnown := s.helpers[h.content]; !isKnown {
		maps.DeleteFunc(s.helpers, func(_ string, at time.Time) bool { return time.Since(at) > inPlaceFor })
	}
	if s.helpers == nil {
		s.helpers = map[string]time.Time{}
	}
	s.answered = time.Now()
	s.helpers[h.content] = s.answered
}

// distrust makes every call look first, after one found n8n other than expected.
func (s *sightings) distrust() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.helpers)
}

// reach returns once a helper is ready to be called.
func (d *Delegator) reach(ctx context.Context, h *helper) error {
	if d.sightings.isReady(h) {
		return nil
	}
	if err := d.install(ctx, &h.blueprint); err != nil {
		return err
	}
	d.sightings.saw(h)
	return nil
}
