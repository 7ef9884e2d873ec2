package sandbox

import "time"

// checkedFrom is the size from which each allocation is checked before it is made.
const checkedFrom = 64 << 10

// Share is a machine's part of its process's memory and processors.
type Share interface {
	// Allows reports whether the machine may run on now, with that many bytes more than its image.
	Allows(bytes int) bool
	// Await returns once it may.
	Await(bytes int) error
}

// check stops a call that is overdue, and holds one back until its share allows it to grow by so many bytes.
func (m *Machine) check(bytes int) {
	m.checkTime()
	share := m.Limits.Share
	if share == nil {
		return
	}
	if bytes += m.Growth(); share.Allows(bytes) {
		return
	}
	// Time spent behind other scripts does not count against this one.
	began := time.Now()
	m.heap.watchdog.start(Limits{})
	if err := share.Await(bytes); err != nil {
		m.stop(err)
	}
	if !m.Limits.Deadline.IsZero() {
		m.Limits.Deadline = m.Limits.Deadline.Add(time.Since(began))
	}
	m.heap.watchdog.start(m.Limits)
}
