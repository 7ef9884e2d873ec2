package engine_test

import (
	"fmt"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/pb"
)

func TestWhichErrorWorkflow(t *testing.T) {
	plain := compile(t, sketch.Series(sketch.NoOp("In")))
	naming := compile(t, sketch.Series(sketch.NoOp("In")).HandledBy("named"))
	own := compile(t, sketch.Series(sketch.ErrorTrigger()))
	for name, test := range map[string]struct {
		plan  *engine.Plan
		start *pb.Start
		want  engine.ErrorWorkflow
	}{
		"the installation's":         {plain, &pb.Start{}, engine.ErrorWorkflow{WorkflowID: "fallback"}},
		"the one that it names":      {naming, &pb.Start{}, engine.ErrorWorkflow{WorkflowID: "named"}},
		"its own Error Trigger":      {own, &pb.Start{}, engine.ErrorWorkflow{WorkflowID: "main", Own: true}},
		"a handler not itself":       {own, &pb.Start{Handles: 7, HandlerDepth: 1}, engine.ErrorWorkflow{}},
		"but another":                {naming, &pb.Start{Handles: 7, HandlerDepth: 1}, engine.ErrorWorkflow{WorkflowID: "named"}},
		"and no third":               {naming, &pb.Start{Handles: 7, HandlerDepth: 2}, engine.ErrorWorkflow{}},
		"a manual run none":          {naming, &pb.Start{Manual: true}, engine.ErrorWorkflow{}},
		"unless it asks":             {naming, &pb.Start{Manual: true, Alert: true}, engine.ErrorWorkflow{WorkflowID: "named"}},
		"an awaited child none":      {naming, &pb.Start{Parent: &pb.Parent{Slot: &pb.Slot{}}}, engine.ErrorWorkflow{}},
		"a child that nobody awaits": {naming, &pb.Start{Parent: &pb.Parent{}}, engine.ErrorWorkflow{WorkflowID: "named"}},
	} {
		test.start.WorkflowId = "main"
		same(t, name, engine.ErrorWorkflowOf(test.plan, test.start, "fallback"), test.want)
	}
}

const (
	succeeded = pb.Status_STATUS_SUCCESS
	failed    = pb.Status_STATUS_ERROR
	canceled  = pb.Status_STATUS_CANCELED
)

func TestWhetherThereIsADeadLetter(t *testing.T) {
	top, awaited := &pb.Start{}, &pb.Start{Parent: &pb.Parent{Slot: &pb.Slot{}}}
	for name, test := range map[string]struct {
		start    *pb.Start
		summary  *pb.Summary
		reported bool
	}{
		"a success":                    {top, &pb.Summary{Status: succeeded}, false},
		"a failure":                    {top, &pb.Summary{Status: failed}, true},
		"a success with a doubt":       {top, &pb.Summary{Status: succeeded, InDoubt: 1}, true},
		"a success with kept items":    {top, &pb.Summary{Status: succeeded, Kept: 1}, true},
		"a plain stop":                 {top, &pb.Summary{Status: canceled, ErrorCode: "canceled"}, false},
		"a stop that cut a write":      {top, &pb.Summary{Status: canceled, ErrorCode: "canceled", InDoubt: 1}, true},
		"a stop with a letter":         {top, &pb.Summary{Status: canceled, ErrorCode: "halted"}, true},
		"a replay that closes its own": {top, &pb.Summary{Status: succeeded, Replay: 1}, true},
		"a manual run":                 {&pb.Start{Manual: true}, &pb.Summary{Status: failed}, false},
		"an awaited child's failure":   {awaited, &pb.Summary{Status: failed}, false},
		"its lost progress":            {awaited, &pb.Summary{Status: failed, ErrorCode: "state_lost"}, true},
		"a doubt that it handled":      {awaited, &pb.Summary{Status: succeeded, InDoubt: 1}, true},
	} {
		same(t, name, engine.IsReported(test.start, test.summary), test.reported)
	}
}

func TestWhatAnEndDoesToItsLetter(t *testing.T) {
	replaying := &pb.Summary{Replay: 1, LetterState: pb.LetterState_LETTER_STATE_REPLAYING}
	discarded := &pb.Summary{Replay: 1, LetterState: pb.LetterState_LETTER_STATE_DISCARDED}
	for name, test := range map[string]struct {
		letter, ended *pb.Summary
		want          string
	}{
		"a first failure":            {nil, &pb.Summary{Status: failed}, "open"},
		"a replay that succeeds":     {replaying, &pb.Summary{Status: succeeded, Replay: 2}, "resolved"},
		"one that fails":             {replaying, &pb.Summary{Status: failed, Replay: 2}, "open"},
		"one that is stopped":        {replaying, &pb.Summary{Status: canceled, Replay: 2}, "open"},
		"stopped, with none open":    {discarded, &pb.Summary{Status: canceled, Replay: 2}, "resolved"},
		"an end that comes again":    {discarded, &pb.Summary{Status: failed, Replay: 1}, "unchanged"},
		"an end that comes late":     {replaying, &pb.Summary{Status: failed}, "unchanged"},
		"a manual run with an alert": {nil, &pb.Summary{Status: failed, Mode: journal.ModeManual}, "unchanged"},
	} {
		got := "unchanged"
		if state, changes := engine.LetterAfter(test.letter, test.ended); changes {
			got = state.Name()
		}
		same(t, name, got, test.want)
	}
}

func TestWhichRunsFreeTheirKey(t *testing.T) {
	for _, test := range []struct {
		outcomes string
		answer   int
		frees    bool
	}{{"", 401, true}, {"GET:ok 400", 422, true}, {"ok", 401, false}, {"timeout", 401, false}, {"", 200, false}, {"", 500, false}} {
		state := begun(1)
		record(state, "Pay", 0, test.outcomes)
		same(t, fmt.Sprint(test), engine.FreesKey(state, test.answer), test.frees)
	}
}
