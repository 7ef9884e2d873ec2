package runner

import (
	"container/heap"
	"context"
	"time"

	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/pb"
)

// shortWait is the longest that an execution waits on its worker. Past it, it parks.
const shortWait = time.Second

// pause is why a unit cannot go on yet.
type pause struct {
	unit int
	// due is when it can, or the zero time if only a signal can end the pause.
	due time.Time
	// inTurn holds back the units after it, unless the node runs its items side by side.
	inTurn bool
	// child is the encoded first task of the sub-workflow that it awaits.
	child   []byte
	forCall bool
	// gated is true if a policy or an operator holds it back. It polls if it only gets to ask again when it is due.
	gated, polls bool
	pausedBy     string
}

// mostGated is how many units may wait at gates before no further ones begin,
// so that one large batch does not book every turn for hours ahead.
const mostGated = 32

func (p *pause) awaitsSignal() bool { return p.child != nil || p.forCall }

// unitQueue hands out a step's units: those whose pause is over, then those not yet begun.
type unitQueue struct {
	count, begun, finished, gated int
	timed                         pauseHeap
	// blocker is the pause that holds back every other unit.
	blocker *pause
}

func (q *unitQueue) take() (unit int, ok bool) {
	switch {
	case q.blocker != nil:
		if q.blocker.awaitsSignal() || q.blocker.due.After(time.Now()) {
			return 0, false
		}
		unit, q.blocker = q.blocker.unit, nil
		return unit, true
	case len(q.timed) > 0 && !q.timed[0].due.After(time.Now()):
		p := heap.Pop(&q.timed).(*pause)
		if p.gated {
			q.gated--
		}
		return p.unit, true
	case q.begun < q.count && q.gated < mostGated:
		q.begun++
		return q.begun - 1, true
	}
	return 0, false
}

// next returns the pause that ends first, or nil.
func (q *unitQueue) next() *pause {
	if q.blocker == nil && len(q.timed) > 0 {
		return q.timed[0]
	}
	return q.blocker
}

type pauseHeap []*pause

func (h pauseHeap) Len() int           { return len(h) }
func (h pauseHeap) Less(i, j int) bool { return h[i].due.Before(h[j].due) }
func (h pauseHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *pauseHeap) Push(p any)        { *h = append(*h, p.(*pause)) }

func (h *pauseHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}

// runUnits runs a step's units, each with its own tries, until all have ended
// or ctx has. It returns a park if those that remain must wait.
func (r *Runner) runUnits(ctx context.Context, s *step) *pb.Park {
	if blocker := s.queue.blocker; blocker != nil && blocker.awaitsSignal() {
		s.queue.blocker = &pause{unit: blocker.unit} // let it see whether its signal has come
	}
	width := 1
	var ended chan *try
	if s.Node.Program.Parallel && len(s.units) > 1 {
		width = min(len(s.units), r.env.Limits.ParallelItems)
		ended = make(chan *try, width)
	}
	running := 0
	mayBegin := func() bool {
		return running < width && !s.halted && s.pausedBy == "" && ctx.Err() == nil && !r.draining()
	}
	for {
		for mayBegin() {
			unit, ok := s.queue.take()
			if !ok {
				break
			}
			t := r.newTry(ctx, s, unit)
			if width == 1 {
				r.settle(s, t.run())
				continue
			}
			running++
			go func() { ended <- t.run() }()
		}
		next := s.queue.next()
		if running == 0 {
			if park, over := r.idle(ctx, s, next); over {
				return park
			}
		}
		var due <-chan time.Time
		var done, drain <-chan struct{}
		if mayBegin() && next != nil && !next.awaitsSignal() {
			due, done, drain = time.After(time.Until(next.due)), ctx.Done(), r.drain
		} else if running == 0 {
			continue // interrupted since idle looked
		}
		select {
		case t := <-ended:
			running--
			r.settle(s, t)
		case <-due:
		case <-done:
		case <-drain:
		}
	}
}

// idle decides what a step does when none of its units is running.
func (r *Runner) idle(ctx context.Context, s *step, next *pause) (park *pb.Park, over bool) {
	switch {
	case s.complete():
		return nil, true
	case next != nil && next.child != nil:
		return &pb.Park{Children: [][]byte{next.child}}, true
	case ctx.Err() != nil:
		return nil, true
	case next != nil && next.forCall:
		return &pb.Park{CallNode: s.Node.Name, Until: unixNano(next.due)}, true
	case s.pausedBy != "":
		return &pb.Park{PausedBy: s.pausedBy}, true
	case r.draining():
		return &pb.Park{Until: journal.AtOnce}, true
	case time.Until(next.due) > shortWait:
		return &pb.Park{Until: unixNano(next.due)}, true
	case next.polls && r.stalled(s) > shortWait:
		return &pb.Park{Until: unixNano(time.Now().Add(shortWait))}, true
	}
	return nil, false
}

func unixNano(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixNano()
}

// maxLogLines bounds the console output that one run keeps.
const maxLogLines = 1000

// settle takes in how a try ended.
func (r *Runner) settle(s *step, t *try) {
	s.logs = append(s.logs, t.logs[:min(len(t.logs), maxLogLines-len(s.logs))]...)
	switch p := t.pause; {
	case t.interrupted:
		return
	case p != nil && p.gated:
		s.holdBack(p)
		return
	case p != nil && (p.awaitsSignal() || p.inTurn && !s.Node.Program.Parallel):
		s.queue.blocker, s.pausedUntil = p, p.due
		return
	case p != nil:
		heap.Push(&s.queue.timed, p)
		return
	}
	s.queue.finished++
	result := &s.results[t.unit]
	result.Inputs, result.Err = s.unitInputs(t.unit), t.failure
	if t.failure == nil {
		result.Outputs = t.Outputs
		s.succeeded++
		s.keep(t)
	} else {
		result.Keep = s.Redo.GetOnward() || s.Node.Keeps(s.rules.Calling(t.host).Keep())
	}
	if tooLarge := r.weigh(t.Ctx, s, *result); tooLarge != nil {
		result.Outputs, result.Err = nil, tooLarge
	}
	if failure := result.Err; failure != nil && s.Node.Stops(failure) && (failure.Fatal || !s.Node.Program.Parallel) {
		s.halted = true
	}
}

// keep adopts what a successful try left behind.
func (s *step) keep(t *try) {
	if t.Note != nil {
		s.note = t.Note
	}
	if t.staticData != nil {
		s.staticData = t.staticData
	}
	if t.customData != nil {
		s.customData = t.customData
	}
	if s.response == nil {
		s.response = t.response
	}
}
