package engine_test

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/pb"
)

// randomPlan has two inputs and two outputs on each node, wired anyhow: circles, joins and dead ends included.
func randomPlan(t *rapid.T) *engine.Plan {
	export, count := sketch.Series(), rapid.IntRange(2, 7).Draw(t, "nodes")
	for i := range count {
		n := sketch.New(fmt.Sprint(i), "any", 1, `{}`)
		export.Branch("", 0, rapid.SampledFrom([]sketch.Node{n, n.ErrorOutput(), n.With(`{"alwaysOutputData":true}`).ErrorOutput()}).Draw(t, "node"))
	}
	below := func(limit int) int { return rapid.IntRange(0, limit-1).Draw(t, "index") }
	export.Wire("0", 0, "1", 0)
	for range below(12) {
		export.Wire(fmt.Sprint(below(count)), below(3), fmt.Sprint(1+below(count-1)), below(2))
	}
	export.Setting("executionOrder", item.String(rapid.SampledFrom([]string{"v0", "v1"}).Draw(t, "order")))
	w, err := workflow.Read([]byte(export.JSON()))
	if err != nil {
		t.Fatal(err)
	}
	plan, err := engine.NewTypes([]node.Spec{{Type: "n8n-nodes-base.any", Versions: []float64{1}, Compile: func(*node.Config) (node.Program, error) {
		return node.Program{Inputs: 2, Outputs: 2}, nil
	}}}).Compile(w, "")
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

// anyWorkerDecidesAlike runs a random graph with random results. After each
// run, a worker that reads the journal afresh must find the same next step,
// and no failed item may have left by a success output.
func anyWorkerDecidesAlike(t *rapid.T) {
	plan, state := randomPlan(t), journal.NewState(nil)
	state.RecordStart(&pb.Start{Id: 1})
	state.RecordRun(&journal.Run{Node: "0", Outputs: [][]item.Item{{item.Empty(), item.Empty()}}}, 0)
	agenda, _ := engine.NewAgenda(plan, state)
	var written []byte
	for range 30 {
		written = append(written, state.Drain()...)
		loaded, err := journal.Load(written, nil)
		if err != nil {
			t.Fatal(err)
		}
		fresh, _ := engine.NewAgenda(plan, loaded)
		step, other := agenda.Next(), fresh.Next()
		if (step == nil) != (other == nil) || step != nil && (step.Node != other.Node || !slices.Equal(step.Sources, other.Sources)) {
			t.Fatalf("one worker would run %+v, and another %+v", step, other)
		}
		if step == nil {
			return
		}
		results, failures := randomResults(t, state.Runs, step)
		run := &journal.Run{Node: step.Node.Name, Sources: step.Sources}
		if step.Node.Route(run, results, state.Runs); run.Error != nil {
			if step.Node.OnError != workflow.Stop || failures == 0 {
				t.Fatalf("node %s stopped the execution after %d failures", run.Node, failures)
			}
			return
		}
		if passed := len(run.Outputs[0]) + len(run.Outputs[1]); run.Handled != failures || failures > 0 && (passed != len(results)-failures || len(run.Outputs[2]) != failures) {
			t.Fatalf("%d of %d items failed, and the outputs are %v", failures, len(results), run.Outputs)
		}
		state.RecordRun(run, 0)
	}
}

func randomResults(t *rapid.T, runs *journal.Runs, step *engine.Step) (results []engine.Result, failures int) {
	for _, source := range step.Sources {
		for _, input := range runs.InputRange(source, 0, 2) {
			result := engine.Result{Inputs: []item.Item{input}, Outputs: make([][]item.Item, 2)}
			if output := rapid.IntRange(0, 6).Draw(t, "result"); output < 6 {
				result.Outputs[output%2] = []item.Item{input.With(item.NewObject(0))}
			} else {
				result.Err, failures = fault.New(fault.NodeFailed, "no"), failures+1
			}
			results = append(results, result)
		}
	}
	return results, failures
}

func TestAnyWorkerDecidesAlike(t *testing.T) { rapid.Check(t, anyWorkerDecidesAlike) }

func FuzzAnyWorkerDecidesAlike(f *testing.F) { f.Fuzz(rapid.MakeFuzz(anyWorkerDecidesAlike)) }
