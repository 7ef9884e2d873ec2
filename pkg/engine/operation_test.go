package engine_test

import (
	"fmt"
	"testing"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/pb"
)

func TestDecide(t *testing.T) {
	ask := func(effect node.Effect, request string, try uint32, retries bool) *pb.Operation {
		return &pb.Operation{Kind: pb.Operation_KIND_CALL, Hash: []byte(request), Effect: int32(effect), Try: try, Execution: 1, Repeatable: retries || effect != node.Write}
	}
	write := func(request string, try uint32) *pb.Operation { return ask(node.Write, request, try, false) }
	first := &pb.Start{Id: 1}
	replay := func(onChange pb.OnChange) *pb.Start { return &pb.Start{Id: 2, Replay: &pb.Replay{OnChange: onChange}} }
	lost := func(op *pb.Operation) *pb.Operation {
		return engine.Request{Wanted: op, Start: first}.Decide().Operation
	}
	done := engine.Succeeded(lost(write("a", 1)), nil)
	failed := func(delivery fault.Delivery) *pb.Operation {
		return engine.Failed(lost(write("a", 1)), &pb.Error{Delivery: int32(delivery)})
	}
	again := engine.Request{Recorded: failed(fault.Refused), Wanted: write("a", 2), Start: first}.Decide()
	unsentAfterRefusal := engine.Failed(again.Operation, &pb.Error{Delivery: int32(fault.Unsent)})

	for name, test := range map[string]struct {
		recorded, wanted *pb.Operation
		start            *pb.Start
		action           engine.Action
		code             fault.Code
		generation       uint32
	}{
		"a new write is sent":                       {nil, write("a", 1), first, engine.Send, "", 0},
		"a success is reused in a later try":        {done, write("a", 2), first, engine.Reuse, "", 0},
		"a failure is reused within its try":        {failed(fault.Answered), write("a", 1), first, engine.Reuse, "", 0},
		"a failure is sent again in the next":       {failed(fault.Answered), write("a", 2), first, engine.Send, "", 0},
		"a lost write is not sent again":            {lost(write("a", 1)), write("a", 1), first, engine.Refuse, fault.OutcomeUnknown, 0},
		"unless Retry On Fail allows it":            {lost(write("a", 1)), ask(node.Write, "a", 1, true), first, engine.Resend, "", 0},
		"or it is safe":                             {lost(ask(node.Idempotent, "a", 1, false)), ask(node.Idempotent, "a", 1, false), first, engine.Resend, "", 0},
		"a replay leaves a write in doubt alone":    {failed(fault.InDoubt), write("a", 2), replay(0), engine.Refuse, fault.OutcomeUnknown, 0},
		"code that asks for another write is doubt": {done, write("b", 1), first, engine.Diverge, fault.OutcomeUnknown, 0},
		"another read is just sent":                 {engine.Succeeded(ask(node.Read, "a", 1, false), nil), ask(node.Read, "b", 1, false), first, engine.Send, "", 0},
		"one key never carries two requests":        {failed(fault.Answered), write("b", 2), first, engine.Send, "", 1},
		"unless the first never left":               {failed(fault.Unsent), write("b", 2), first, engine.Send, "", 0},
		"a refusal counts after an unsent try too":  {unsentAfterRefusal, write("b", 3), first, engine.Send, "", 1},
		"a changed request needs confirming":        {done, write("b", 1), replay(0), engine.Diverge, fault.RequestChanged, 0},
		"and then gets a new key":                   {done, write("b", 1), replay(pb.OnChange_ON_CHANGE_REPEAT), engine.Send, "", 1},
		"or is skipped":                             {done, write("b", 1), replay(pb.OnChange_ON_CHANGE_SKIP), engine.Skip, "", 0},
		"but not if it is in doubt":                 {failed(fault.InDoubt), write("b", 2), replay(pb.OnChange_ON_CHANGE_SKIP), engine.Diverge, fault.RequestChanged, 0},
	} {
		verdict := engine.Request{Recorded: test.recorded, Wanted: test.wanted, Start: test.start}.Decide()
		var code fault.Code
		if verdict.Refusal != nil {
			code = verdict.Refusal.Code
		}
		if verdict.Action != test.action || code != test.code || verdict.Operation.GetGeneration() != test.generation {
			t.Errorf("%s: got action %d, code %q, generation %d", name, verdict.Action, code, verdict.Operation.GetGeneration())
		}
	}
}

func TestAFinalFailureStaysAsItWas(t *testing.T) {
	caught := engine.Failed(&pb.Operation{Hash: []byte("a"), Try: 1, Execution: 1}, &pb.Error{})
	for request, want := range map[string]engine.Action{"a": engine.Reuse, "b": engine.Diverge} {
		wanted := &pb.Operation{Hash: []byte(request), Try: 2}
		same(t, request, engine.Request{Recorded: caught, Wanted: wanted, Final: true, Start: &pb.Start{Id: 1}}.Decide().Action, want)
	}
}

// Journals hold these numbers, so they can never change.
func TestStoredNumbers(t *testing.T) {
	same(t, "effects", fmt.Sprint(node.Write, node.Idempotent, node.Read), "0 1 2")
	same(t, "deliveries", fmt.Sprint(fault.Answered, fault.Unsent, fault.Refused, fault.InDoubt), "0 1 2 3")
}
