package order

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/streams"
)

// play applies steps such as "join 1 a", "join 11 a,b", "hold 1" and "await 3 b 1". An id above 10 is a replay
// of the execution with its last digit. The name of a line is its concurrency's number of letters long.
func play(t *testing.T, script string) *lines {
	all := newLines()
	for i, step := range strings.Split(script, "; ") {
		var verb, names string
		var id, parent uint64
		if read, _ := fmt.Sscan(step, &verb, &id, &names, &parent); read < 2 {
			t.Fatalf("%q is no step", step)
		}
		steps := map[string]streams.LineStep{"leave": streams.Left, "hold": streams.Held, "lift": streams.Lifted, "drop": streams.HoldDropped}
		ticket := &pb.Ticket{Summary: &pb.Summary{Id: id, Origin: id % 10}, Awaited: parent != 0, AwaitedBy: []uint64{parent}}
		for name := range strings.SplitSeq(names, ",") {
			ticket.Lines = append(ticket.Lines, &pb.Line{Name: name, Concurrency: uint32(len(name))})
		}
		all.apply(streams.LineChange{ID: id, Step: steps[verb], Ticket: ticket, Sequence: uint64(i + 1)})
		all.refresh(nil)
	}
	return all
}

func (all *lines) ids(where func(*entry) bool) string {
	return fmt.Sprint(slices.DeleteFunc(slices.Sorted(maps.Keys(all.entries)), func(id uint64) bool { return !where(all.entries[id]) }))
}

func TestWhoHasTheTurn(t *testing.T) {
	for name, c := range map[string]struct{ script, want string }{
		"the first of each line":              {"join 1 a; join 2 a; join 3 b", "[1 3]"},
		"the next, whatever its id":           {"join 3 a; join 2 a; join 1 a; leave 3", "[2]"},
		"as many as the bound":                {"join 1 aa; join 2 aa; join 3 aa; join 4 aa; leave 2", "[1 3]"},
		"none for one that left out of turn":  {"join 1 a; join 2 a; join 3 a; leave 2", "[1]"},
		"only at the front of both its lines": {"join 1 aa,s; join 2 aa,s; join 3 aa", "[1]"},
		"none behind a hold":                  {"join 1 a; join 2 a; hold 1", "[]"},
		"a replay in the held place":          {"join 1 a; join 2 a; hold 1; join 11 a", "[11]"},
		"a replay that came before the hold":  {"join 1 a; join 2 a; join 11 a; hold 1", "[11]"},
		"a replay from before the lifting":    {"join 1 a; join 2 a; hold 1; join 11 a; lift 1", "[11]"},
		"no replay from after the lifting":    {"join 1 a; join 2 a; hold 1; lift 1; join 11 a; leave 1", "[2]"},
		"a replay of a held replay":           {"join 1 a; join 2 a; hold 1; join 11 a; lift 1; hold 11; join 21 a", "[21]"},
		"no replay of a hold further back":    {"join 1 a; join 2 a; hold 2; join 12 a", "[1]"},
		"no replay under another key":         {"join 1 a; join 2 b; hold 1; join 11 b", "[2]"},
		"a replay that takes no second place": {"join 1 aa; hold 1; join 11 aa; join 2 aa; join 3 aa", "[2 11]"},
	} {
		if got := play(t, c.script).ids(func(e *entry) bool { return e.hasTurn() && e.heldUntil == 0 }); got != c.want {
			t.Errorf("%s: %s have the turn, want %s", name, got, c.want)
		}
	}
}

func TestNothingIsKeptOfThoseThatHaveLeft(t *testing.T) {
	all := play(t, "join 1 a,s; await 2 a 9; hold 1; join 11 a; lift 1; leave 11; leave 1; drop 1; leave 2; leave 7")
	if kept := len(all.byName) + len(all.entries) + len(all.replays) + len(all.awaited) + len(all.watched); kept != 0 {
		t.Errorf("%+v", all)
	}
}

func TestOneSubWorkflowOfEachCircleIsDismissed(t *testing.T) {
	for name, c := range map[string]struct{ script, want string }{
		"a plain wait":                 {"join 1 a; join 2 b; await 3 b 1", "[]"},
		"a circle":                     {"join 1 a; join 2 b; await 3 b 1; await 4 a 2", "[4]"},
		"one that stands behind it":    {"join 1 a; join 2 b; await 3 b 1; await 4 a 2; join 5 c; await 6 a 5", "[3]"},
		"a place that will come free":  {"join 1 a; join 2 bb; join 5 bb; await 3 bb 1; await 4 a 2", "[]"},
		"a hold, which a person lifts": {"join 1 a; join 2 b; hold 2; await 3 b 1", "[]"},
		"a replay in a held place":     {"join 1 a; join 2 b; hold 1; join 11 a; await 3 b 11; await 4 a 2", "[4]"},
		"one of a caller's many":       {"join 1 a; join 2 b; join 5 c; await 3 b 1; await 4 a 2; await 6 c 1; await 7 c 1; await 8 c 1; await 9 c 1", "[4]"},
		"two circles":                  {"join 1 a; join 2 b; await 3 b 1; await 4 a 2; join 5 c; join 6 d; await 7 d 5; await 8 c 6", "[4 8]"},
	} {
		all := play(t, c.script)
		all.dismissHopeless(time.Now())
		all.dismissHopeless(time.Now()) // a later round spares the others
		if got := all.ids(func(e *entry) bool { return all.watched[e] != nil && all.watched[e].dismissal != nil }); got != c.want {
			t.Errorf("%s: %s are dismissed, want %s", name, got, c.want)
		}
	}
}
