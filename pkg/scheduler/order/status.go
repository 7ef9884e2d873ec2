package order

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/belay-engine/belay/pkg/pb"
)

// Status is how the lines of one rule stand.
type Status struct {
	// Open counts the executions that have their turn, and Waiting those that do not.
	Open, Waiting int
	// Held counts the lines in which a dead letter has a place at the front.
	Held int
	// Skipped counts ticks. The usher leaves it to its scheduler.
	Skipped int
	// Lines are the first of those that are held or in which executions wait: the held ones, and then the longest.
	Lines []LineStatus
}

// LineStatus is one key, or one schedule.
type LineStatus struct {
	WorkflowID, WorkflowName string
	// SealedKey is nil for a line without a key.
	SealedKey []byte
	Waiting   int
	// Letter is the first dead letter that has a place at the front, or 0.
	Letter uint64
}

// mostListed bounds Status.Lines.
const mostListed = 100

// Status returns how the lines stand, by rule. Those of a rule that is gone keep its name.
func (u *Usher) Status(ctx context.Context) (map[string]Status, error) {
	if err := u.CatchUp(ctx); err != nil {
		return nil, err
	}
	byRule := map[string]Status{}
	u.read(func(all *lines) {
		for _, l := range all.byName {
			rule, _ := all.ruleOf(l)
			byRule[rule] = byRule[rule].with(l)
		}
	})
	for rule, status := range byRule {
		slices.SortFunc(status.Lines, func(a, b LineStatus) int {
			return cmp.Or(cmp.Compare(min(b.Letter, 1), min(a.Letter, 1)), cmp.Compare(b.Waiting, a.Waiting), cmp.Compare(a.Letter, b.Letter))
		})
		status.Lines = status.Lines[:min(len(status.Lines), mostListed)]
		byRule[rule] = status
	}
	return byRule, nil
}

func (s Status) with(l *line) Status {
	described := LineStatus{WorkflowID: l.workflowID, WorkflowName: l.workflowName, Waiting: l.entries.Len() - len(l.front), Letter: l.holder()}
	if !l.accepted.OfSchedule {
		described.SealedKey = l.sealedKey
	}
	for _, e := range l.front {
		if e.heldUntil == 0 && e.hasTurn() {
			s.Open++
		}
	}
	if s.Waiting += described.Waiting; described.Letter != 0 {
		s.Held++
	}
	if described.Waiting > 0 || described.Letter != 0 {
		s.Lines = append(s.Lines, described)
	}
	return s
}

func (l *line) holder() (letter uint64) {
	for _, e := range l.front {
		if e.heldUntil == stillHeld {
			return e.origin
		}
	}
	return 0
}

// WaitsFor returns what keeps an execution from its turn, as far as the copy knows, or nil.
func (u *Usher) WaitsFor(id uint64) (waits *pb.WaitsFor) {
	u.read(func(all *lines) {
		e := all.entries[id]
		if e == nil || e.heldUntil != 0 || e.blockedIn() == nil {
			return
		}
		l := e.blockedIn()
		waits = &pb.WaitsFor{}
		waits.Rule, _ = all.ruleOf(l)
		if open := slices.IndexFunc(l.front, func(ahead *entry) bool { return ahead.heldUntil == 0 }); open >= 0 {
			waits.Execution = l.front[open].id
		} else {
			waits.Letter = l.front[0].origin
		}
	})
	return waits
}

// turnWaits is how long a caller that waits for a result also waits for its execution's turn.
const turnWaits = 10 * time.Second

// WaitsLong reports whether a caller that has waited since a time is to be told that the execution's turn is not near. Waits may be nil.
func WaitsLong(waits *pb.WaitsFor, since time.Time) bool {
	return waits != nil && (waits.Letter != 0 || time.Since(since) >= turnWaits)
}

// Waiting returns about how many executions wait for their turn.
func (u *Usher) Waiting() int {
	u.mu.Lock()
	defer u.mu.Unlock()
	return len(u.lines.entries) - len(u.lines.watched)
}

// Ahead returns how many other executions stand in one of an execution's lines, as far as the copy knows.
func (u *Usher) Ahead(of *pb.Line) (others int) {
	u.read(func(all *lines) {
		l := all.byName[of.Name]
		if l == nil {
			return
		}
		if others = l.entries.Len(); all.entries[of.Execution] != nil {
			others--
		}
	})
	return others
}
