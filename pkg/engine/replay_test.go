package engine_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/pb"
)

// carried describes each operation of a replay: its state, "?" for doubt, and "+" for a new key.
func carried(state *journal.State) string {
	var words []string
	for _, op := range state.Operations() {
		word := map[pb.Operation_State]string{pb.Operation_STATE_SUCCEEDED: "ok", pb.Operation_STATE_FAILED: "failed"}[op.State]
		if op.InDoubt {
			word += "?"
		}
		words = append(words, cmp.Or(word, "empty")+strings.Repeat("+", int(op.Generation)))
	}
	return strings.Join(words, " ")
}

func replay(t *testing.T, r engine.Replay, state *journal.State, status pb.Status, words map[int]bool) (repeats int) {
	t.Helper()
	for _, op := range engine.LooseEnds(r.Before, state) {
		state.RecordOperation(op)
	}
	state.RecordEnd(&pb.End{Status: status})
	settled := map[string]bool{}
	for index, done := range words {
		settled[state.Key(state.Operations()[index])] = done
	}
	r.After = cmp.Or(r.After, r.Before)
	r.Start = engine.ReplayStart(state.Start, r.After, &pb.Replay{Settled: settled}, epoch)
	repeated, err := r.Begin(state)
	if err != nil {
		t.Fatal(err)
	}
	return len(repeated)
}

func failAt(state *journal.State, name string) {
	state.RecordTry(&pb.Attempt{Slot: &pb.Slot{Node: name}, Try: 1, Error: &pb.Error{}})
	state.RecordRun(&journal.Run{Node: name, Sources: []journal.Source{{}}, Error: &fault.Error{}}, 0)
}

func TestWhatAReplayKeepsOfTheFailedNode(t *testing.T) {
	plan := compile(t, sketch.Series(sketch.NoOp("In"), sketch.Code("Pay", "")))
	for _, test := range []struct {
		outcomes, from string
		words          map[int]bool
		want           string
		repeats        int
	}{
		{outcomes: "ok 503", want: "ok failed"},
		{outcomes: "ok 400", want: "ok empty+"},
		{outcomes: "400 ok 503", want: "failed ok failed"},
		{outcomes: "timeout", want: "failed?"},
		{outcomes: "timeout", words: map[int]bool{0: true}, want: "ok"},
		{outcomes: "timeout", words: map[int]bool{0: false}, want: "failed"},
		{outcomes: "timeout ok 503", words: map[int]bool{0: true}, want: "failed ok failed"},
		{outcomes: "timeout timeout", words: map[int]bool{0: true, 1: false}, want: "ok failed"},
		{outcomes: "GET:ok ok 400 unsent", from: "Pay", want: "empty empty+ empty+ empty", repeats: 1},
		{outcomes: "timeout", from: "Pay", want: "empty+", repeats: 1},
	} {
		state := begun(1)
		record(state, "Pay", 0, test.outcomes)
		failAt(state, "Pay")
		same(t, fmt.Sprint(test), replay(t, engine.Replay{Before: plan, From: test.from}, state, failed, test.words), test.repeats)
		same(t, fmt.Sprint(test), carried(state), test.want)
	}
}

func TestAFinishedItemKeepsItsOutcomeUnlessItsNodeHasChanged(t *testing.T) {
	version := func(url string) *engine.Plan {
		return compile(t, sketch.Series(sketch.NoOp("In"), sketch.Request("Pay", "POST", url)))
	}
	before := version("http://shop.example")
	for name, test := range map[string]struct {
		replay engine.Replay
		kept   bool
	}{
		"the same version":         {engine.Replay{Before: before}, true},
		"the same node in another": {engine.Replay{Before: before, After: version("http://shop.example")}, true},
		"a changed node":           {engine.Replay{Before: before, After: version("http://other.example")}, false},
		"going back past it":       {engine.Replay{Before: before, From: "Pay"}, false},
	} {
		state, slot := begun(2), journal.Slot{Node: "Pay", Item: 1}
		record(state, "Pay", 0, "503")
		record(state, "Pay", 1, "ok")
		state.RecordOutcome(slot, nil)
		failAt(state, "Pay")
		replay(t, test.replay, state, failed, nil)
		_, kept := state.Outcome(slot)
		same(t, name, kept, test.kept)
	}
}

func TestAHandledDoubtIsSentAgainUnlessAWriteStandsInForIt(t *testing.T) {
	plan := compile(t, sketch.Series(sketch.NoOp("In"), sketch.Request("Pay", "POST", "http://shop.example").ErrorOutput()).
		Branch("Pay", 1, sketch.Request("Backup", "POST", "http://backup.example")))
	for backup, redos := range map[string]int{"ok": 0, "GET:ok": 1, "503": 1} {
		state := begun(1)
		record(state, "Pay", 0, "timeout")
		state.RecordRun(&journal.Run{Node: "Pay", Sources: []journal.Source{{}}, Outputs: [][]item.Item{nil, {item.Empty()}}}, 0)
		record(state, "Backup", 0, backup)
		state.RecordRun(&journal.Run{Node: "Backup", Sources: []journal.Source{{Run: 1, Output: 1}}}, 0)
		replay(t, engine.Replay{Before: plan}, state, succeeded, map[int]bool{0: false})
		same(t, backup, len(state.Start.Replay.Ready), redos)
		same(t, backup+" leaves a doubt", state.Operations()[0].InDoubt, false)
	}
}

func TestWhichLinkAReplayAnswersAt(t *testing.T) {
	plan := compile(t, sketch.Series(sketch.NoOp("In"), sketch.NoOp("Ask"), sketch.NoOp("Notify")))
	for from, number := range map[string]uint32{"": 0, "Notify": 0, "Ask": 1} {
		state := begun(1)
		state.RecordRun(&journal.Run{Node: "Ask", Sources: []journal.Source{{}}, Outputs: [][]item.Item{{item.Empty()}}, Link: state.Link}, 0)
		failAt(state, "Notify")
		replay(t, engine.Replay{Before: plan, From: from}, state, failed, nil)
		same(t, "the id, from "+from, state.Link.Id, 1)
		same(t, "the number, from "+from, state.Link.Number, number)
	}
}
