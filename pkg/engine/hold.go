package engine

import (
	"cmp"
	"container/heap"
	"slices"
	"time"
)

// HoldKind is why a unit cannot go on yet.
type HoldKind int

const (
	// HoldForRetry waits for the unit's next try. Other units go on meanwhile.
	HoldForRetry HoldKind = iota
	// HoldForTime waits until a time that the node, the other side or a draining worker asked for.
	HoldForTime
	// HoldForCall waits for a call to the resume URL or the wake URL.
	HoldForCall
	// HoldForChild waits for a sub-workflow's report.
	HoldForChild
	// HoldForGate waits for a turn that a policy's limit has given.
	HoldForGate
	// HoldForPoll waits for a turn to ask a limit again.
	HoldForPoll
	// HoldForPause waits for an operator to lift a pause.
	HoldForPause
	// HoldForApproval waits for an operator's word on a tool's call. Items that run side by side go on meanwhile.
	HoldForApproval
	// HoldForBatch waits until the other units have asked for the operations that are to share a call with its own.
	HoldForBatch
)

// Hold is a unit that waits.
type Hold struct {
	Kind HoldKind
	Unit int
	// Due is when it can go on, or the zero time if only a signal can end the wait.
	Due time.Time
	// ForWake is true if the call is one to the wake URL, and Due only the time to look without it.
	ForWake bool
	// SubNode names the sub-node that waits, if the node itself does not.
	SubNode string
	// Child is the encoded first task of the sub-workflow that it awaits.
	Child    []byte
	PausedBy string
}

// AwaitsSignal reports whether news from outside ends the hold.
func (h *Hold) AwaitsSignal() bool {
	return h.Kind == HoldForCall || h.Kind == HoldForChild || h.Kind == HoldForApproval
}

func (h *Hold) isGated() bool {
	return h.Kind == HoldForGate || h.Kind == HoldForPoll || h.Kind == HoldForPause
}

// mostGated is how many units may wait at gates before no further ones begin,
// so that one large batch does not book every turn for hours ahead.
const mostGated = 32

// unitQueue hands out units: those whose hold is over, then those not yet begun.
type unitQueue struct {
	count, begun, gated int
	timed               holdHeap
	// blockers hold back every other unit, and go on in the order of their units, however their tries raced.
	blockers []*Hold
}

func (q *unitQueue) take(now time.Time) (unit int, ok bool) {
	switch next := q.next(); {
	case len(q.blockers) > 0:
		if next.AwaitsSignal() || next.Due.After(now) {
			return 0, false
		}
		q.blockers = q.blockers[1:]
		return next.Unit, true
	case next != nil && !next.Due.After(now):
		heap.Pop(&q.timed)
		if next.isGated() {
			q.gated--
		}
		return next.Unit, true
	case q.begun < q.count && q.gated < mostGated:
		q.begun++
		return q.begun - 1, true
	}
	return 0, false
}

// blocksOthers reports whether the units after a held one wait too.
func (n *Node) blocksOthers(hold *Hold) bool {
	if hold.Kind == HoldForApproval {
		return n.Program.InOrder || !n.Program.Parallel
	}
	return hold.AwaitsSignal() || n.Program.InOrder || hold.Kind != HoldForRetry && !n.Program.Parallel
}

func (q *unitQueue) put(hold *Hold, blocks bool) {
	if blocks {
		at, _ := slices.BinarySearchFunc(q.blockers, hold, func(a, b *Hold) int { return cmp.Compare(a.Unit, b.Unit) })
		q.blockers = slices.Insert(q.blockers, at, hold)
		return
	}
	if hold.isGated() {
		q.gated++
	}
	heap.Push(&q.timed, hold)
}

// lookAgain makes the units that await a signal due, to see whether it has come.
func (q *unitQueue) lookAgain() {
	for _, holds := range [][]*Hold{q.blockers, q.timed} {
		for i, hold := range holds {
			if hold.AwaitsSignal() {
				holds[i] = &Hold{Kind: HoldForTime, Unit: hold.Unit}
			}
		}
	}
	heap.Init(&q.timed)
}

// next returns the hold that ends first, or nil.
func (q *unitQueue) next() *Hold {
	switch {
	case len(q.blockers) > 0:
		return q.blockers[0]
	case len(q.timed) > 0:
		return q.timed[0]
	}
	return nil
}

type holdHeap []*Hold

func (h holdHeap) Len() int           { return len(h) }
func (h holdHeap) Less(i, j int) bool { return h[i].Due.Before(h[j].Due) }
func (h holdHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *holdHeap) Push(hold any)     { *h = append(*h, hold.(*Hold)) }

func (h *holdHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
