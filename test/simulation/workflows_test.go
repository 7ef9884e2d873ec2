package simulation

import (
	"context"
	"fmt"
	"math/rand/v2"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/nodes/core"
	"github.com/belay-engine/belay/pkg/nodes/flow"
	"github.com/belay-engine/belay/pkg/worker/runner"
)

const (
	mainID    = "main"
	childID   = "child"
	handlerID = "handler"
)

// deploy makes a workflow, a sub-workflow and an error workflow.
func (w *world) deploy(random *rand.Rand) {
	types := engine.NewTypes(append(append(core.Specs(), flow.Specs()...), callSpec(), forkSpec()))
	for id, export := range map[string]*sketch.Workflow{
		mainID:    randomWorkflow(random, sketch.New("In", "manualTrigger", 1, `{}`), 5, true).HandledBy(handlerID),
		childID:   randomWorkflow(random, sketch.Called(), 2, false),
		handlerID: sketch.Chain(sketch.ErrorTrigger(), sketch.New("Alert", "call", 1, `{"calls":1}`).Retrying(2, 1500)),
	} {
		definition, err := workflow.Read([]byte(export.JSON()))
		if err != nil {
			w.t.Fatal(err)
		}
		definition.ID = id
		if w.plans[id], err = types.Compile(definition, id); err != nil {
			w.t.Fatal(err)
		}
	}
	w.log("main: %s\nchild: %s", item.JSON(w.plans[mainID].Source), item.JSON(w.plans[childID].Source))
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func randomWorkflow(random *rand.Rand, trigger sketch.Node, most int, nests bool) *sketch.Workflow {
	type output struct {
		node  string
		index int
	}
	export, outputs := sketch.Chain(trigger), []output{{trigger.Name(), 0}}
	for i := range 1 + random.IntN(most) {
		name, from := fmt.Sprint("N", i), outputs[max(random.IntN(len(outputs)), random.IntN(len(outputs)))]
		n, count := randomNode(random, name, nests)
		export.Branch(from.node, from.index, n)
		if other := pick(random, outputs...); other != from && random.IntN(5) == 0 {
			export.Wire(other.node, other.index, name, 0) // the node runs twice
		}
		for index := range count {
			outputs = append(outputs, output{name, index})
		}
	}
	if random.IntN(8) == 0 {
		export.Setting("executionTimeout", item.Number(pick(random, 2, 15)))
	}
	return export
}

func randomNode(random *rand.Rand, name string, nests bool) (n sketch.Node, outputs int) {
	switch kind := random.IntN(12); {
	case kind == 0:
		return sketch.Wait(name, pick(random, 0.3, 3, 150)), 1
	case kind == 1:
		return sketch.New(name, "fork", 1, `{}`), 2
	case kind == 2:
		n = sketch.Fail(name, "refused")
	case kind <= 4 && nests:
		n = sketch.New(name, "executeWorkflow", 1, fmt.Sprintf(`{"workflowId":%q,"mode":%q,"options":{"waitForSubWorkflow":%t}}`,
			childID, pick(random, "once", "each"), random.IntN(4) > 0))
	default:
		n = sketch.New(name, "call", 1, fmt.Sprintf(`{"calls":%d,"effect":%d,"parallel":%t}`,
			pick(random, 1, 1, 2), pick(random, node.Write, node.Write, node.Idempotent, node.Read), random.IntN(2) == 0))
	}
	if random.IntN(2) == 0 {
		n = n.Retrying(pick(random, 2, 3), pick(random, 100, 2500))
	}
	switch random.IntN(4) {
	case 0:
		return n.ErrorOutput(), 2
	case 1:
		return n.With(`{"onError":"continueRegularOutput"}`), 1
	}
	return n, 1
}

// forkSpec routes items by chance, so a run that is lost and made again differs.
func forkSpec() node.Spec {
	return node.Spec{Type: "n8n-nodes-base.fork", Versions: []float64{1}, Compile: func(*node.Config) (node.Program, error) {
		return node.Program{Outputs: 2, Each: func(c *node.Context) error {
			c.EmitTo(processOf(c.Ctx).world.draw(2), c.Item())
			return nil
		}}, nil
	}}
}

// callSpec calls the simulated API, with the time and a random number in each request.
func callSpec() node.Spec {
	return node.Spec{Type: "n8n-nodes-base.call", Versions: []float64{1}, Compile: func(config *node.Config) (node.Program, error) {
		return node.Program{Parallel: config.Literal("parallel") == "true", Each: call}, nil
	}}
}

func call(c *node.Context) error {
	effect, keys := node.Effect(c.Int("effect")), item.Array{}
	for range c.Int("calls") {
		body := fmt.Sprintf("%s %s %d %d", item.JSON(c.Item().Object().Get("id")), c.ID, c.World.Now().UnixMilli(), c.World.Random())
		sent := request{body: body, effect: effect, repeatable: effect != node.Write || c.Node.Retry.Enabled()}
		keys = append(keys, item.String(c.World.IdempotencyKey()))
		_, err := c.Do(node.Operation{
			Summary: c.Node.Name, Request: [][]byte{[]byte(body)}, Effect: effect, Host: "api:443",
			Send: func(ctx context.Context, key string) ([]byte, error) { return processOf(ctx).send(ctx, key, sent) },
		})
		if err != nil {
			return err
		}
	}
	c.Emit(item.Item{JSON: item.NewObject(2).Set("id", c.Item().Object().Get("id")).Set("done", keys)})
	return nil
}

// catalog holds the three workflows. The methods that they never need are left out.
type catalog struct {
	runner.Catalog
	plans map[string]*engine.Plan
}

func (catalog) Revision() uint64                    { return 0 }
func (catalog) PublicURL() string                   { return "" }
func (catalog) ConsoleURL() string                  { return "" }
func (catalog) Variables() *item.Object             { return nil }
func (catalog) Await(context.Context, uint64) error { return nil }

func (c catalog) Plan(_ context.Context, id string) (*engine.Plan, error) { return c.plans[id], nil }
func (c catalog) Runnable(_ context.Context, id string) (*engine.Plan, error) {
	return c.plans[id], nil
}
