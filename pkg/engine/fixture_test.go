package engine_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/credential"
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/nodes"
	"github.com/belay-engine/belay/pkg/pb"
)

var epoch = time.Unix(1_700_000_000, 0)

func compile(t *testing.T, export *sketch.Workflow) *engine.Plan {
	t.Helper()
	w, err := workflow.Read([]byte(export.JSON()))
	if err != nil {
		t.Fatal(err)
	}
	w.ID = "main"
	plan, err := engine.NewTypes(nodes.All()).Compile(w, "version")
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

// begun returns an execution whose trigger, In, has given some items.
func begun(items int) *journal.State {
	state := journal.NewState(credential.NewKeyring())
	state.RecordStart(&pb.Start{Id: 1, Origin: 1, Root: "root", WorkflowId: "main"})
	state.RecordRun(&journal.Run{Node: "In", Outputs: [][]item.Item{slices.Repeat([]item.Item{item.Empty()}, items)}}, 0)
	return state
}

// record adds an item's operations to the first run of a node, one for each word of a text such as "503 ok".
// A word may end in "&" for a call that went alongside the one before, and begin with "GET:" for a read.
func record(state *journal.State, name string, index uint32, outcomes string) {
	deliveries := map[string]fault.Delivery{"503": fault.Answered, "400": fault.Refused, "unsent": fault.Unsent, "timeout": fault.InDoubt}
	for call, word := range strings.Fields(outcomes) {
		op := &pb.Operation{Kind: pb.Operation_KIND_CALL, Slot: &pb.Slot{Node: name, Item: index, Call: uint32(call)}, Try: 1, Execution: 1, Hash: []byte{1}}
		word, op.Alongside = strings.CutSuffix(word, "&")
		if read, isRead := strings.CutPrefix(word, "GET:"); isRead {
			word, op.Effect = read, int32(node.Read)
		}
		if word == "ok" {
			state.RecordOperation(engine.Succeeded(op, nil))
		} else {
			state.RecordOperation(engine.Failed(op, &pb.Error{Delivery: int32(deliveries[word])}))
		}
	}
}

func same[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
