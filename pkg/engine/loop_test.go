package engine_test

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/expr"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/nodes/flow"
	"github.com/belay-engine/belay/pkg/pb"
)

// looping runs real loops among nodes of the type "any", whose items go where the test says.
type looping struct {
	t     rapid.TB
	plan  *engine.Plan
	state *journal.State
}

func loopNode(name string, version float64, size int) sketch.Node {
	return sketch.New(name, "splitInBatches", version, fmt.Sprintf(`{"batchSize":%d}`, size))
}

func anyNode(name string) sketch.Node { return sketch.New(name, "any", 1, `{}`) }

// startLooping gives the first node, In, so many numbered items.
func startLooping(t rapid.TB, export *sketch.Workflow, count int) looping {
	w, err := workflow.Read([]byte(export.JSON()))
	if err != nil {
		t.Fatal(err)
	}
	anySpec := node.Spec{Type: "n8n-nodes-base.any", Versions: []float64{1}, Compile: func(*node.Config) (node.Program, error) {
		return node.Program{Inputs: 2, Outputs: 2}, nil
	}}
	plan, err := engine.NewTypes(append(flow.Specs(), anySpec)).Compile(w, "")
	if err != nil {
		t.Fatal(err)
	}
	items := make([]item.Item, count)
	for i := range items {
		items[i].JSON = item.NewObject(1).Set("n", item.Number(i))
	}
	state := journal.NewState(nil)
	state.RecordStart(&pb.Start{Id: 1})
	state.RecordRun(&journal.Run{Node: "In", Outputs: [][]item.Item{items}}, 0)
	return looping{t, plan, state}
}

// run carries a step out. An item whose output is negative is dropped.
func (l looping) run(step *engine.Step, outputOf func() int) *journal.Run {
	runs := l.state.Runs
	c := &node.Context{Config: step.Node.Config, Afresh: step.Afresh, Scope: expr.Scope{
		Execution: &expr.Execution{Runs: runs}, Ctx: context.Background(), Node: step.Node.Node, Sources: step.Sources,
	}}
	for _, source := range step.Sources {
		c.Inputs = append(c.Inputs, runs.Input(source))
	}
	if step.Node.Type != "n8n-nodes-base.any" {
		if err := step.Node.Program.All(c); err != nil {
			l.t.Fatal(err)
		}
	} else {
		for _, it := range slices.Concat(c.Inputs...) {
			if output := outputOf(); output >= 0 && (len(c.Outputs) == 0 || len(c.Outputs[0]) < 8) {
				c.EmitTo(output, it)
			}
		}
	}
	run := &journal.Run{Node: step.Node.Name, Sources: step.Sources, Note: c.Note}
	step.Node.Route(run, []engine.Result{{Outputs: c.Outputs}}, runs)
	return run
}

func describeStep(step *engine.Step) string {
	if step == nil {
		return "nothing"
	}
	return fmt.Sprint(step.Node.Name, step.Sources, step.Afresh)
}

func anyOrder(t *rapid.T) item.Value {
	return item.String(rapid.SampledFrom([]string{"v0", "v1"}).Draw(t, "order"))
}

func TestAnyWorkerTurnsLoopsAlike(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		export, names := sketch.Series(anyNode("In"), loopNode("0", 3, 1)), []string{"0"}
		for i := range rapid.IntRange(1, 5).Draw(t, "nodes") {
			name := fmt.Sprint(i + 1)
			export.Branch("", 0, rapid.SampledFrom([]sketch.Node{anyNode(name), anyNode(name), loopNode(name, 3, 2), loopNode(name, 1, 1)}).Draw(t, "node"))
			names = append(names, name)
		}
		export.Wire("0", 1, "1", 0)
		for range rapid.IntRange(2, 12).Draw(t, "wires") {
			from, to := rapid.SampledFrom(names).Draw(t, "from"), rapid.SampledFrom(names).Draw(t, "to")
			export.Wire(from, rapid.IntRange(0, 1).Draw(t, "output"), to, rapid.SampledFrom([]int{0, 0, 0, 1}).Draw(t, "input"))
		}
		l := startLooping(t, export.Setting("executionOrder", anyOrder(t)), 4)
		agenda, _ := engine.NewAgenda(l.plan, l.state)
		for range 40 {
			step := agenda.Next()
			fresh, _ := engine.NewAgenda(l.plan, l.state)
			if here, there := describeStep(step), describeStep(fresh.Next()); here != there {
				t.Fatalf("one worker would run %s, and another %s", here, there)
			}
			if step == nil {
				return
			}
			l.state.RecordRun(l.run(step, func() int { return rapid.IntRange(-1, 1).Draw(t, "result") }), 0)
		}
	})
}

// The body is any tangle without a circle of its own, in which every wire leads back.
func TestALoopHandsOutEveryItemAndIsDoneOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		export := sketch.Series(anyNode("In"), loopNode("Loop", 3, rapid.IntRange(1, 3).Draw(t, "size")), anyNode("Done"))
		count := rapid.IntRange(1, 5).Draw(t, "nodes")
		for i := range count {
			name := fmt.Sprint(i)
			export.Branch("", 0, anyNode(name))
			for wire := range rapid.IntRange(1, 3).Draw(t, "wires") {
				if to := rapid.IntRange(i+1, count).Draw(t, "to"); to == count {
					export.Wire(name, wire%2, "Loop", 0)
				} else {
					export.Wire(name, wire%2, fmt.Sprint(to), rapid.IntRange(0, 1).Draw(t, "input"))
				}
			}
		}
		l := startLooping(t, export.Wire("Loop", 1, "0", 0), 5)
		agenda, _ := engine.NewAgenda(l.plan, l.state)
		var handedOut, cameBack, done, timesDone int
		for step := agenda.Next(); step != nil; step = agenda.Next() {
			run := l.run(step, func() int { return rapid.IntRange(-1, 1).Draw(t, "result") })
			l.state.RecordRun(run, 0)
			if run.Node == "Loop" {
				handedOut, done = handedOut+len(run.Outputs[1]), done+len(run.Outputs[0])
			}
			if cursor, _ := run.Cursor(); cursor.Done {
				timesDone++
			}
			for output, wires := range step.Node.Outputs {
				for _, wire := range wires {
					if wire.Node.Name == "Loop" {
						cameBack += len(run.Outputs[output])
					}
				}
			}
		}
		if handedOut != 5 || timesDone != 1 || done != cameBack {
			t.Fatalf("%d of 5 items were handed out, and done ran %d times with %d of the %d that came back", handedOut, timesDone, done, cameBack)
		}
	})
}

// An execution that was stored in format 1 may be in the middle of a node that came after the loop.
func TestAPassOfFormat1ThatRanOutStaysEnded(t *testing.T) {
	export := sketch.Series(anyNode("In"), loopNode("Loop", 3, 1)).Branch("Loop", 1, anyNode("Work")).Wire("Work", 0, "Loop", 0)
	l := startLooping(t, export.Branch("In", 0, anyNode("After")), 3)
	agenda, _ := engine.NewAgenda(l.plan, l.state)
	first := l.run(agenda.Next(), nil)
	note, _ := item.Parse(`{"currentRunIndex":0,"maxRunIndex":3,"firstRun":0,"offset":1,"noItemsLeft":false,"done":false}`)
	first.Note = item.AsObject(note)
	l.state.RecordRun(first, 0)
	l.state.RecordRun(l.run(agenda.Next(), func() int { return -1 }), 0)
	if next := agenda.Next(); next.Node.Name != "After" {
		t.Errorf("the next step is %s", describeStep(next))
	}
}
