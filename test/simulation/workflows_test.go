package simulation

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/nodes/ai/agent"
	"github.com/belay-engine/belay/pkg/nodes/core"
	"github.com/belay-engine/belay/pkg/nodes/flow"
	"github.com/belay-engine/belay/pkg/pb"
)

const (
	mainID     = "main"
	revisionID = "main, revised"
	childID    = "child"
	handlerID  = "handler"
)

// types are compiled once, as they hold nothing of a world.
var types = sync.OnceValue(func() engine.Types {
	return engine.NewTypes(slices.Concat(core.Specs(), flow.Specs(), simulatedSpecs(), agent.Specs(), agentSpecs()))
})

// deploy makes a workflow in two versions, a sub-workflow, an error workflow, and in every other world a policy.
func (w *world) deploy() {
	main := w.withUndoBranch(w.randomWorkflow(sketch.New("In", "manualTrigger", 1, `{}`), 5, true)).HandledBy(handlerID).JSON()
	child := w.withUndoBranch(w.randomWorkflow(sketch.Called(), 2, false)).JSON()
	w.plans = map[string]*engine.Plan{}
	w.compile(mainID, mainID, main)
	w.compile(mainID, revisionID, strings.ReplaceAll(main, `"edition":1`, `"edition":2`))
	w.compile(childID, childID, child)
	w.compile(handlerID, handlerID, sketch.Series(sketch.ErrorTrigger(), sketch.New("Alert", "call", 1, `{"calls":1}`).Retrying(2, 1500)).JSON())
	w.policies, w.variables, w.static = nil, item.NewObject(1).SetText("note", "first"), map[string]*pb.StaticData{}
	w.log("main: %s\nchild: %s", main, child)
	if w.random.IntN(2) == 0 {
		w.govern(w.randomLimit())
	}
	if w.hasUndos() {
		w.govern(undoRules)
	}
}

func (w *world) compile(id, versionID, export string) {
	definition, err := workflow.Read([]byte(export))
	if err != nil {
		w.t.Fatal(err)
	}
	definition.ID = id
	if w.plans[versionID], err = types().Compile(definition, versionID); err != nil {
		w.t.Fatal(err)
	}
}

// randomLimit puts the API under a limit. With a single slot, one that a dead worker kept would stop all work.
func (w *world) randomLimit() string {
	return "{name: api, match: {host: api}, " + pick(w.random, "concurrency: 1", "rate: 1/2s", "rate: 5/s, concurrency: 2",
		"breaker: {failures: 1, openFor: 4s, on: any}", "breaker: {failures: 2, openFor: 4s, on: any, whenOpen: wait}") + "},"
}

// govern adds rules, each followed by a comma.
func (w *world) govern(rules string) {
	source := "rules: ["
	if w.policies != nil {
		source = strings.TrimSuffix(w.policies.Source, "]")
	}
	var err error
	if w.policies, err = policy.Read([]byte(source + rules + "]")); err != nil {
		w.t.Fatal(err)
	}
	w.log("%s", rules)
}

func (w *world) randomWorkflow(trigger sketch.Node, most int, nests bool) *sketch.Workflow {
	random := w.random
	type output struct {
		node  string
		index int
	}
	export, outputs := sketch.Series(trigger), []output{{trigger.Name(), 0}}
	for i := range 1 + random.IntN(most) {
		name, from := fmt.Sprint("N", i), outputs[max(random.IntN(len(outputs)), random.IntN(len(outputs)))]
		chain, count := randomNodes(random, name, nests)
		if w.hasAgents && random.IntN(2) == 0 {
			chain, count = withRandomSettings(random, randomAgent(random, export, name, nests))
		}
		export.Branch(from.node, from.index, chain...)
		if other := pick(random, outputs...); other != from && random.IntN(6) == 0 {
			export.Wire(other.node, other.index, name, 0) // the node runs twice
		}
		for index := range count {
			outputs = append(outputs, output{chain[len(chain)-1].Name(), index})
		}
	}
	export.Branch("", 0, randomCall(random, "Tool", false).Retrying(2, pick(random, 100, 1500)))
	if random.IntN(8) == 0 {
		export.Setting("executionTimeout", item.Number(pick(random, 2, 15)))
	}
	return export
}

// randomNodes returns a node, or two that belong together, and how many outputs the last has.
func randomNodes(random *rand.Rand, name string, nests bool) (chain []sketch.Node, outputs int) {
	var n sketch.Node
	switch kind := random.IntN(20); {
	case kind == 0:
		return []sketch.Node{sketch.Wait(name, pick(random, 0.3, 3, 3, 130))}, 1
	case kind == 1:
		return []sketch.Node{sketch.New(name, "fork", 1, `{}`)}, 2
	case kind <= 3:
		limit := pick(random, `false`, `true,"resumeAmount":2,"resumeUnit":"seconds"`)
		approval := sketch.New(name+" approval", "wait", 1.1, `{"resume":"webhook","limitWaitTime":`+limit+`}`)
		ask := sketch.New(name, "ask", 1, `{}`)
		if random.IntN(2) == 0 {
			return []sketch.Node{ask, approval}, 1
		}
		return []sketch.Node{ask, sketch.New(name+" notice", "call", 1, `{"calls":1}`), approval}, 1
	case kind == 4:
		n = sketch.Fail(name, "refused")
	case kind <= 6:
		n = sketch.New(name, "count", 1, fmt.Sprintf(`{"calls":%d}`, random.IntN(2)))
	case kind <= 9:
		n = sketch.New(name, "script", 1, `{"edition":1,"note":"={{ $vars.note }}"}`)
	case kind == 10:
		n = sketch.New(name, "caller", 1, `{}`)
	case kind <= 13 && nests:
		n = sketch.New(name, "executeWorkflow", 1, fmt.Sprintf(`{"workflowId":%q,"mode":%q,"options":{"waitForSubWorkflow":%t}}`,
			childID, pick(random, "once", "each"), random.IntN(3) > 0))
	default:
		n = randomCall(random, name, random.IntN(2) == 0)
	}
	return withRandomSettings(random, n)
}

func withRandomSettings(random *rand.Rand, n sketch.Node) (chain []sketch.Node, outputs int) {
	if random.IntN(2) == 0 {
		n = n.Retrying(pick(random, 2, 3), pick(random, 100, 2500))
	}
	switch random.IntN(4) {
	case 0:
		return []sketch.Node{n.ErrorOutput()}, 2
	case 1:
		n = n.With(`{"onError":"continueRegularOutput"}`)
	}
	return []sketch.Node{n}, 1
}

func randomCall(random *rand.Rand, name string, parallel bool) sketch.Node {
	parameters := fmt.Sprintf(`{"calls":%d,"effect":%d,"parallel":%t,"edition":%d,"note":"={{ $vars.note }}"}`,
		pick(random, 1, 1, 2), pick(random, node.Write, node.Write, node.Idempotent, node.Read), parallel, random.IntN(2))
	return sketch.New(name, "call", 1, parameters).With(`{"credentials":{"api":{"name":"API"}}}`)
}
