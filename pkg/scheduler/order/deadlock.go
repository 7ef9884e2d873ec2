package order

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/pb"
)

// dismissHopeless ends the waits of awaited sub-workflows whose turn would come too late, or never.
func (all *lines) dismissHopeless(now time.Time) {
	// awaits holds, for each execution in a line, the waiting sub-workflow without which it cannot end.
	awaits := map[uint64]*entry{}
	for e, awaited := range all.awaited {
		switch w := all.watched[e]; {
		case e.hasTurn(), w != nil && w.dismissal != nil:
		case awaited.deadline != 0 && awaited.deadline < now.UnixNano():
			all.dismiss(e, fault.Timeout, "the calling workflow timed out while this one waited for its turn under rule %s")
		default:
			for _, id := range awaited.by {
				awaits[id] = e
			}
		}
	}
	for dropMovable(awaits); len(awaits) > 0; dropMovable(awaits) {
		victim := onACircle(awaits)
		all.dismiss(victim, fault.Deadlock, "under rule %s, this sub-workflow waits for an execution that waits for the one that called it")
		maps.DeleteFunc(awaits, func(_ uint64, e *entry) bool { return e == victim })
	}
}

func (all *lines) dismiss(e *entry, code fault.Code, format string) {
	rule, _ := all.ruleOf(e.blockedIn())
	all.notice(e).dismissal = &pb.Error{Code: string(code), Message: fmt.Sprintf(format, rule)}
}

// dropMovable leaves only the waits behind a front of which nobody can end.
func dropMovable(awaits map[uint64]*entry) {
	for before := -1; before != len(awaits); {
		before = len(awaits)
		maps.DeleteFunc(awaits, func(_ uint64, e *entry) bool {
			return slices.ContainsFunc(e.blockedIn().front, func(ahead *entry) bool { return awaits[ahead.id] == nil })
		})
	}
}

// onACircle follows those waits until it meets one again. Any other only stands behind the circle, and is spared.
func onACircle(awaits map[uint64]*entry) *entry {
	e := slices.MaxFunc(slices.Collect(maps.Values(awaits)), func(a, b *entry) int { return cmp.Compare(a.joined, b.joined) })
	for met := map[*entry]bool{}; !met[e]; e = awaits[e.blockedIn().front[0].id] {
		met[e] = true
	}
	return e
}
