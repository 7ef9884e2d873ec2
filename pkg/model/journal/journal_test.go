package journal_test

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/belay-engine/belay/pkg/model/credential"
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/pb"
)

func begin() *journal.State {
	state := journal.NewState(credential.NewKeyring())
	state.RecordStart(&pb.Start{Id: 1, Root: "root"})
	return state
}

func add(state *journal.State, node string, items ...item.Item) []item.Item {
	run := &journal.Run{Node: node, Started: time.Unix(1, 0), Outputs: [][]item.Item{items}}
	state.RecordRun(run, 0)
	return state.Runs.Input(journal.Source{Run: run.Seq})
}

func text(value string) item.Item { return item.Item{JSON: item.NewObject(1).SetText("v", value)} }

func TestAJournalLoadsAsItWasRecordedAndShowsNoSecret(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		state, secret := begin(), "secret"+rapid.StringMatching(`[a-z"\\\n é]{4,12}`).Draw(t, "secret")
		state.RecordSecrets(secret)
		var written []byte
		inputs := add(state, "First", text(secret), text("Bearer "+secret+"!"))
		for i := range rapid.IntRange(1, 6).Draw(t, "runs") {
			outputs := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) item.Item {
				it := rapid.SampledFrom(inputs).Draw(t, "parent")
				switch rapid.IntRange(0, 2).Draw(t, "change") {
				case 0:
					it.JSON = item.NewObject(2).SetText(secret, rapid.String().Draw(t, "text")).Set("was", it.JSON)
				case 1:
					it.Files = it.Files.With(item.File{Property: fmt.Sprint("file", i%2), Data: []byte{byte(i)}, Meta: item.NewObject(0)})
				}
				return it
			}), 1, 4).Draw(t, "outputs")
			if inputs = add(state, fmt.Sprint("Node", i%3), outputs...); rapid.Bool().Draw(t, "commit") {
				written = append(written, state.Drain()...)
			}
		}
		state.RecordEnd(&pb.End{Error: state.Mask.EncodeError(fault.New(fault.NodeFailed, "refused %s", secret))})
		written = append(written, state.Drain()...)

		if bytes.Contains(written, []byte("secret")) {
			t.Fatalf("the journal shows the secret: %q", written)
		}
		loaded, err := journal.Load(written, state.Keyring())
		if err != nil {
			t.Fatal(err)
		}
		if message := loaded.Mask.DecodeError(loaded.End.Error).Message; message != "refused "+secret {
			t.Fatalf("the error reads %q", message)
		}
		for seq, run := range state.Runs.All() {
			for i, want := range run.Outputs[0] {
				got := loaded.Runs.All()[seq].Outputs[0][i]
				if item.JSON(got.JSON) != item.JSON(want.JSON) || !reflect.DeepEqual(got.From, want.From) || !sameFiles(got.Files, want.Files) {
					t.Fatalf("run %d, item %d: got %+v, want %+v", seq, i, got, want)
				}
			}
		}
	})
}

func sameFiles(a, b item.Files) bool {
	return slices.EqualFunc(a, b, func(x, y item.File) bool { return x.Property == y.Property && bytes.Equal(x.Data, y.Data) })
}

func TestItemsThatPassThroughAreNotStoredAgain(t *testing.T) {
	state := begin()
	large := text(strings.Repeat("x", 10_000))
	large.Files = item.Files{{Property: "data", Data: make([]byte, 10_000)}}
	inputs := add(state, "First", large)
	state.Drain()
	add(state, "Second", inputs...)
	if size := len(state.Drain()); size > 100 {
		t.Errorf("passing an item on took %d bytes", size)
	}
}

func TestAnEntryFromALaterReleaseIsRefused(t *testing.T) {
	written := append(begin().Drain(), pb.Encode(&pb.Journal{Entries: []*pb.Entry{{}}})...)
	if _, err := journal.Load(written, nil); !errors.Is(err, journal.ErrNewerFormat) {
		t.Errorf("got %v", err)
	}
}

func TestAncestors(t *testing.T) {
	state := begin()
	rows := add(state, "Rows", text("a"), text("b"))
	last := rows[1:]
	for range 100 {
		last = add(state, "Pass", last...)
	}
	joined := add(state, "Join", item.Item{JSON: item.Null{}, From: item.FromAll(last[0], rows[1])}, item.Item{JSON: item.Null{}, From: item.FromAll(rows...)}, item.Empty())
	for range 2 { // the second round finds what the first has kept
		for _, descendant := range []item.Item{last[0], joined[0]} {
			if ref, err := state.Runs.Ancestor(descendant, "Rows"); err != nil || state.Runs.At(ref).Object().Text("v") != "b" {
				t.Errorf("got %v, %v", ref, err)
			}
		}
		for i, says := range map[int]string{1: "several", 2: "does not descend"} {
			if _, err := state.Runs.Ancestor(joined[i], "Rows"); err == nil || !strings.Contains(err.Error(), says) {
				t.Errorf("item %d: got %v", i, err)
			}
		}
	}
}

// Stored journals and third parties hold keys and ids that were derived this way.
func TestDerivationsDoNotChange(t *testing.T) {
	got := fmt.Sprint(journal.Key("root", journal.Slot{Node: "Charge", Run: 1, Item: 2, Call: 3}, 4), " ",
		journal.ErrorWorkflowID(7, 1000), journal.ReplayID(7, 1), journal.ChildID("key", 7, 1), journal.TickID("workflow", "Tick", 1000))
	if want := "10fe4514-a773-4cf5-8b60-4293eba00598 5488503978519993939 6179145436455671525 6984370850699347976 8882869530934846814"; got != want {
		t.Errorf("got %s", got)
	}
}

func FuzzLoad(f *testing.F) {
	state := begin()
	add(state, "Second", add(state, "First", text("a"))...)
	f.Add(state.Drain())
	f.Fuzz(func(t *testing.T, written []byte) {
		if loaded, err := journal.Load(written, nil); err == nil && loaded.Summary("") == nil {
			t.Error("a journal that loads has no summary")
		}
	})
}

func TestEveryChildOfItemsThatRanSideBySideIsAwaited(t *testing.T) {
	state := begin()
	record := func(index uint32, reached pb.Operation_State) {
		state.RecordOperation(&pb.Operation{Slot: &pb.Slot{Node: "Agent", Item: index}, Kind: pb.Operation_KIND_CHILD, State: reached})
	}
	for _, index := range []uint32{1, 0, 2} {
		record(index, pb.Operation_STATE_WAITING)
	}
	var order []uint32
	for slot := state.Awaited(); slot != nil; slot = state.Awaited() {
		order = append(order, slot.Item)
		record(slot.Item, pb.Operation_STATE_SUCCEEDED)
	}
	if !slices.Equal(order, []uint32{0, 1, 2}) {
		t.Errorf("the children of the items %v were awaited", order)
	}
}
