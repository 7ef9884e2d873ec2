package sandbox

import "time"

// largeHeap is the size from which a call needs one of the large places to go on growing.
const largeHeap = 64 << 20

// largePlaces is for the whole process, as its memory is. Without it, a few
// scripts that each allocate up to their own limit would together exhaust a worker.
var largePlaces = make(chan struct{}, 2)

// takeLargePlace waits for a place, for as long as the call's limits allow. It lasts until the call ends.
func (m *Machine) takeLargePlace() {
	for !m.large {
		select {
		case largePlaces <- struct{}{}:
			m.large = true
		case <-time.After(20 * time.Millisecond):
			m.checkTime()
		}
	}
}

func (m *Machine) leaveLargePlace() {
	if m.large {
		m.large = false
		<-largePlaces
	}
}
