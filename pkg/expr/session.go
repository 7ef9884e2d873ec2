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
	s.hold(nil)
	if s.pooled.Swap(false) {
		realms.evict(s)
	}
}

func (s *Session) hold(r *realm) {
	if earlier := s.held.Swap(r); earlier != nil {
		realms.put(earlier, false)
	}
}
