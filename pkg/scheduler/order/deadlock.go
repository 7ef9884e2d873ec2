package order

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/pb"
)

// dismissHopeless ends the waits of awaited sub-workflows whose turn would come too late, or never.
func (all *lines) dismissHopeless(now time.Time) {
	var waiting []*entry
	for e, awaited := range all.awaited {
		switch w := all.watched[e]; {
		case e.hasTurn(), w != nil && w.dismissal != nil:
		case awaited.deadline != 0 && awaited.deadline < now.UnixNano():
			all.dismiss(e, fault.Timeout, "the calling workflow timed out while this one waited for its turn under rule %s")
		default:
			waiting = append(waiting, e)
		}
	}
	for stuck := all.dropMovable(waiting); len(stuck) > 0; stuck = all.dropMovable(stuck) {
		victim := all.onACircle(stuck)
		all.dismiss(victim, fault.Deadlock, "under rule %s, this sub-workflow waits for an execution that waits for the one that called it")
		stuck = slices.DeleteFunc(stuck, func(e *entry) bool { return e == victim })
	}
}

func (all *lines) dismiss(e *entry, code fault.Code, format string) {
	rule, _ := all.ruleOf(e.blockedIn())
	all.notice(e).dismissal = &pb.Error{Code: string(code), Message: fmt.Sprintf(format, rule)}
}

// awaits returns, for each execution that cannot end without some of the waiting sub-workflows, the last of those.
func (all *lines) awaits(waiting []*entry) map[uint64]*entry {
	awaits := map[uint64]*entry{}
	for _, e := range waiting {
		for _, id := range all.awaited[e].by {
			awaits[id] = e
		}
	}
	return awaits
}

// occupants returns the front without the holds whose places replays have taken, since only a replay's end frees such a place.
func (l *line) occupants() []*entry {
	return slices.DeleteFunc(slices.Clone(l.front), func(e *entry) bool {
		return e.heldUntil != 0 && slices.ContainsFunc(l.front, func(replay *entry) bool { return replay.origin == e.origin && e.lendsTo(replay, l) })
	})
}

// dropMovable leaves only the waits behind a front of which nobody can end.
func (all *lines) dropMovable(waiting []*entry) []*entry {
	for before := -1; before != len(waiting); {
		before = len(waiting)
		awaits, moves := all.awaits(waiting), map[*line]bool{}
		waiting = slices.DeleteFunc(waiting, func(e *entry) bool {
			l := e.blockedIn()
			if _, known := moves[l]; !known {
				moves[l] = slices.ContainsFunc(l.occupants(), func(ahead *entry) bool { return awaits[ahead.id] == nil })
			}
			return moves[l]
		})
	}
	return waiting
}

// onACircle follows those waits from the latest until it meets one again. Any other only stands behind the circle, and is spared.
func (all *lines) onACircle(stuck []*entry) *entry {
	slices.SortFunc(stuck, func(a, b *entry) int { return cmp.Compare(a.joined, b.joined) })
	e, awaits := stuck[len(stuck)-1], all.awaits(stuck)
	for met := map[*entry]bool{}; !met[e]; e = awaits[e.blockedIn().occupants()[0].id] {
		met[e] = true
	}
	return e
}
