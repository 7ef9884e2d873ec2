package order

import (
	"container/list"
	"math"
	"slices"
	"time"

	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/streams"
)

// lines is what LINES adds up to. It does no I/O, and is not safe for concurrent use.
type lines struct {
	rules   *policy.File
	byName  map[string]*line
	entries map[uint64]*entry
	// replays are the entries that are not the first of their chain, by origin.
	replays map[uint64][]*entry
	// awaited are the sub-workflows whose parents wait for them.
	awaited map[*entry]awaiting
	// stale are the lines whose front must be worked out again.
	stale map[*line]bool
	// watched are the entries that have a hold or their turn, and changed those that the usher has yet to see.
	watched map[*entry]*watch
	changed []*entry
}

// line is the executions of one key, or of one schedule.
type line struct {
	name, workflowID, workflowName string
	// accepted is the line as the latest ticket has it. It governs once the rule is gone.
	accepted  *pb.Line
	sealedKey []byte
	entries   list.List
	// front holds the first entries, as many as the bound allows, and the replays that run in their places.
	front []*entry
}

// entry is an execution on LINES. One that has left has no seats, and stays only while its hold does.
type entry struct {
	id, origin uint64
	replay     uint32
	listing    string
	joined     uint64
	seats      []seat
	// heldUntil is 0 without a hold. A replay that joins before that sequence number takes the entry's place.
	heldUntil uint64
}

// stillHeld is the heldUntil of a hold that has not been lifted.
const stillHeld = math.MaxUint64

type seat struct {
	line    *line
	element *list.Element
	inFront bool
}

type awaiting struct {
	deadline int64
	by       []uint64
}

// watch is the usher's business with one entry.
type watch struct {
	since, due time.Time
	busy, sent bool
	// dismissal is set for a sub-workflow that is to end without its turn.
	dismissal *pb.Error
}

func newLines() *lines {
	return &lines{
		byName: map[string]*line{}, entries: map[uint64]*entry{}, replays: map[uint64][]*entry{},
		awaited: map[*entry]awaiting{}, stale: map[*line]bool{}, watched: map[*entry]*watch{},
	}
}

func (all *lines) apply(change streams.LineChange) {
	e := all.entries[change.ID]
	if e == nil {
		e = &entry{id: change.ID, origin: change.ID}
		all.entries[e.id] = e
	}
	switch change.Step {
	case streams.Joined:
		all.leave(e) // its marker may have expired unseen
		all.join(e, change.Ticket, change.Sequence)
	case streams.Left:
		all.leave(e)
	case streams.Held:
		e.heldUntil = stillHeld
	case streams.Lifted:
		e.heldUntil = change.Sequence
	case streams.HoldDropped:
		e.heldUntil = 0
	}
	for _, s := range e.seats {
		all.stale[s.line] = true
	}
	switch {
	case e.heldUntil != 0:
		all.notice(e)
	case e.seats == nil:
		delete(all.entries, e.id)
		delete(all.watched, e)
	}
}

func (all *lines) join(e *entry, ticket *pb.Ticket, sequence uint64) {
	summary := ticket.Summary
	e.origin, e.replay, e.listing, e.joined = summary.Origin, summary.Replay, pb.Listing(summary), sequence
	for _, accepted := range ticket.Lines {
		l := all.byName[accepted.Name]
		if l == nil {
			l = &line{name: accepted.Name, workflowID: summary.WorkflowId}
			all.byName[l.name] = l
		}
		l.accepted, l.workflowName, l.sealedKey = accepted, summary.WorkflowName, ticket.SealedKey
		e.seats = append(e.seats, seat{line: l, element: l.entries.PushBack(e)})
	}
	if e.id != e.origin {
		all.replays[e.origin] = append(all.replays[e.origin], e)
	}
	if ticket.Awaited {
		all.awaited[e] = awaiting{ticket.Deadline, ticket.AwaitedBy}
	}
}

func (all *lines) leave(e *entry) {
	for _, s := range e.seats {
		s.line.entries.Remove(s.element)
		all.stale[s.line] = true
	}
	e.seats = nil
	delete(all.awaited, e)
	delete(all.watched, e)
	if e.id == e.origin {
		return
	}
	if all.replays[e.origin] = slices.DeleteFunc(all.replays[e.origin], func(other *entry) bool { return other == e }); len(all.replays[e.origin]) == 0 {
		delete(all.replays, e.origin)
	}
	all.noticeHolds(e.origin)
}

// notice has the usher look at an entry now.
func (all *lines) notice(e *entry) *watch {
	w := all.watched[e]
	if w == nil {
		w = &watch{since: time.Now()}
		all.watched[e] = w
	}
	w.due, all.changed = time.Time{}, append(all.changed, e)
	return w
}

func (all *lines) noticeHolds(origin uint64) {
	for _, e := range all.chain(origin) {
		if e.heldUntil != 0 {
			all.notice(e)
		}
	}
}

// chain returns the entries of an execution and its replays.
func (all *lines) chain(origin uint64) []*entry {
	if first := all.entries[origin]; first != nil {
		return append([]*entry{first}, all.replays[origin]...)
	}
	return all.replays[origin]
}

func (e *entry) seatIn(l *line) *seat {
	for i := range e.seats {
		if e.seats[i].line == l {
			return &e.seats[i]
		}
	}
	return nil
}

// lendsTo reports whether a replay of e's chain runs in e's place in a line.
func (e *entry) lendsTo(replay *entry, l *line) bool {
	return e.joined < replay.joined && replay.joined < e.heldUntil && e.seatIn(l) != nil && replay.seatIn(l) != nil
}

func (all *lines) borrows(e *entry, l *line) bool {
	return e.id != e.origin && slices.ContainsFunc(all.chain(e.origin), func(earlier *entry) bool { return earlier.lendsTo(e, l) })
}

func (all *lines) isLent(e *entry) bool {
	return slices.ContainsFunc(all.replays[e.origin], func(replay *entry) bool {
		return slices.ContainsFunc(e.seats, func(s seat) bool { return e.lendsTo(replay, s.line) })
	})
}

// hasTurn reports whether the entry is at the front of all its lines, as of the latest refresh.
func (e *entry) hasTurn() bool { return e.seats != nil && e.blockedIn() == nil }

// blockedIn returns a line in which the entry waits, or nil.
func (e *entry) blockedIn() *line {
	for _, s := range e.seats {
		if !s.inFront {
			return s.line
		}
	}
	return nil
}

// ruleOf returns the name of the rule that governs a line, and its bound.
func (all *lines) ruleOf(l *line) (name string, concurrency int) {
	if rule := all.rules.Executions(l.workflowID, l.workflowName); rule.Executions != nil && !l.accepted.OfSchedule {
		return rule.Name, rule.Executions.Concurrency
	}
	return l.accepted.Rule, int(l.accepted.Concurrency)
}

// refresh works out the front of each line that has changed, or of all if the rules have.
func (all *lines) refresh(rules *policy.File) {
	if rules != all.rules {
		all.rules = rules
		for _, l := range all.byName {
			all.stale[l] = true
		}
		for e := range all.watched {
			all.notice(e)
		}
	}
	if len(all.stale) == 0 {
		return
	}
	for l := range all.stale {
		all.findFront(l)
	}
	for l := range all.stale {
		for _, e := range l.front {
			if e.hasTurn() && !all.isUnderWay(e) {
				all.notice(e)
			}
		}
	}
	all.stale = map[*line]bool{}
}

func (all *lines) isUnderWay(e *entry) bool {
	w := all.watched[e]
	return w != nil && (w.sent || e.heldUntil != 0)
}

func (all *lines) findFront(l *line) {
	for _, e := range l.front {
		if s := e.seatIn(l); s != nil {
			s.inFront = false
		}
	}
	l.front = l.front[:0]
	_, places := all.ruleOf(l)
	for element := l.entries.Front(); element != nil && places > 0; element = element.Next() {
		if e := element.Value.(*entry); !all.borrows(e, l) {
			all.bringToFront(e, l)
			places--
		}
	}
	if l.entries.Len() == 0 {
		delete(all.byName, l.name)
	}
}

func (all *lines) bringToFront(e *entry, l *line) {
	e.seatIn(l).inFront, l.front = true, append(l.front, e)
	for _, replay := range all.replays[e.origin] {
		if e.lendsTo(replay, l) && !replay.seatIn(l).inFront {
			all.bringToFront(replay, l)
		}
	}
}
