package expr

import "sync/atomic"

// Session holds the JavaScript state of one execution. The zero value is ready
// and costs nothing until JavaScript runs.
type Session struct {
	// pooled is set once a realm in the pool may hold the execution's data.
	pooled atomic.Bool
	// held is the realm of a script that is between two items.
	held atomic.Pointer[realm]
}

// Close frees what the session holds. The session can be used again afterwards.
func (s *Session) Close() {
	if r := s.held.Swap(nil); r != nil {
		realms.put(r, false)
	}
	if s.pooled.Swap(false) {
		realms.evict(s)
	}
}
