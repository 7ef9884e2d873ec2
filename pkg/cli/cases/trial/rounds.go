package trial

import "fmt"

// MostRounds is how often a fault may make a workflow come round to the same call before the test run is cut off.
const MostRounds = 100

// rounds counts the runs of nodes that a fault adds, since a workflow that tries until it succeeds would never end.
type rounds struct {
	// seen holds the runs that have been counted, and those that are made without the fault.
	seen  map[nodeRun]bool
	count map[string]int
}

type nodeRun struct {
	chain, node string
	run         uint32
}

func runOf(call *Call) nodeRun { return nodeRun{call.Chain, call.Node, call.Slot.Run} }

// newRounds returns nil, which has no limit, for a test run with no fault.
func newRounds(fault *Fault) *rounds {
	if fault == nil {
		return nil
	}
	r := &rounds{seen: map[nodeRun]bool{}, count: map[string]int{}}
	for _, call := range fault.Before.Calls {
		r.seen[runOf(call)] = true
	}
	return r
}

// passLimitWith counts a call. Requests that differ are progress, unless the fault fails them all.
func (r *rounds) passLimitWith(call *Call) bool {
	if r == nil || r.seen[runOf(call)] {
		return false
	}
	r.seen[runOf(call)] = true
	request := fmt.Sprint(call.Place)
	if !call.Injected {
		request += call.Summary + call.Query() + string(call.Body)
	}
	r.count[request]++
	return r.count[request] >= MostRounds
}
