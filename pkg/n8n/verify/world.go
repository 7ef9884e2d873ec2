package verify

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/netip"
	"regexp"
	"slices"
	"time"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/expr"
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/node/nodetype"
)

// What a difference can depend on.
const (
	theClock     = "the clock"
	chance       = "chance"
	staticData   = "static data"
	identity     = "the execution's own address or key"
	variables    = "$vars or $env"
	storedFile   = "a file whose content n8n's API does not give"
	errorWording = "the wording of an error"
)

var (
	errRefused    = errors.New("nothing is sent while verifying")
	readsVariable = regexp.MustCompile(`\$(?:vars|env)\b`)
	readsFile     = regexp.MustCompile(`(?i)binary`)
)

// world is the Host and the World of one node's run.
type world struct {
	*rerun
	now time.Time
	// read names what the node has read that the record does not hold.
	read []string
	// stop ends the run, so that a script cannot catch a refusal and try again.
	stop context.CancelCauseFunc
}

// run calls the node for each of its units. It returns nil if the node asked for the outside world.
func (w *world) run(ctx context.Context, step *engine.Step) *journal.Run {
	ctx, w.stop = context.WithCancelCause(ctx)
	defer w.stop(nil)
	defer w.scope.Session.Close()
	n, runs := step.Node, w.scope.Runs
	run := &journal.Run{Node: n.Name, Sources: step.Sources, Started: w.now}
	scope := expr.Scope{
		Execution: &w.scope, Ctx: ctx, Node: n.Node, RunIndex: len(runs.Of(n.Name)), World: w,
		Inputs: make([][]item.Item, max(len(step.Sources), n.Program.Inputs)), Sources: step.Sources,
	}
	for i, source := range step.Sources {
		scope.Inputs[i] = runs.Input(source)
	}
	w.noteUnknowns(&scope)

	var results []engine.Result
	for index, inputs := range units(n, &scope) {
		scope.Index = index
		c := &node.Context{Scope: scope, Config: n.Config, Host: w, Started: run.Started}
		result := engine.Result{Inputs: inputs, Err: call(n, c)}
		if ctx.Err() != nil {
			return nil
		}
		if result.Outputs = c.Outputs; result.Err == nil && c.Note != nil {
			run.Note = c.Note
		}
		if results = append(results, result); result.Err != nil && n.Stops(result.Err) {
			break
		}
	}
	n.Route(run, results, runs)
	return run
}

// units returns the items that each call of the node's function works on.
func units(n *engine.Node, scope *expr.Scope) [][]item.Item {
	switch items := scope.Items(); {
	case n.ExecuteOnce && len(items) > 0:
		return [][]item.Item{items[:1]}
	case n.Program.Each != nil:
		return slices.Collect(slices.Chunk(items, 1))
	}
	return [][]item.Item{slices.Concat(scope.Inputs...)}
}

func call(n *engine.Node, c *node.Context) (failure *fault.Error) {
	defer func() {
		if cause := recover(); cause != nil {
			failure = fault.Fatal(fault.Internal, "internal error in %s: %v", n.Type, cause)
		}
	}()
	function := n.Program.All
	if n.Program.Each != nil {
		function = n.Program.Each
	}
	if c.Fail(function(c)); c.Err() != nil {
		return fault.From(c.Err())
	}
	return nil
}

// noteUnknowns covers what a node reads without going through World.
func (w *world) noteUnknowns(scope *expr.Scope) {
	parameters := item.JSON(scope.Node.Parameters)
	if readsVariable.MatchString(parameters) {
		w.note(variables)
	}
	if !readsFile.MatchString(parameters) && !nodetype.Has(scope.Node, nodetype.ReadsFile) {
		return
	}
	for _, it := range slices.Concat(scope.Inputs...) {
		if slices.ContainsFunc(it.Files, lacksContent) {
			w.note(storedFile)
		}
	}
}

func (w *world) note(what string) {
	if !slices.Contains(w.read, what) {
		w.read = append(w.read, what)
	}
}

// Now starts where n8n's clock stood, so that dates agree, and moves on, so that a script which watches it ends.
func (w *world) Now() time.Time {
	w.note(theClock)
	now := w.now
	w.Skip(time.Millisecond)
	return now
}

func (w *world) Skip(d time.Duration) { w.now = w.now.Add(d) }

func (w *world) Random() uint64 {
	w.note(chance)
	return rand.Uint64()
}

func (w *world) IdempotencyKey() string {
	w.note(identity)
	return ""
}

func (w *world) ResumeURL() string { return w.IdempotencyKey() }

func (w *world) StaticData() (*item.Object, error) {
	w.note(staticData)
	return w.staticData, nil
}

func (w *world) SetStaticData(data *item.Object) { w.staticData = data }
func (w *world) CustomData() *item.Object        { return w.customData }
func (w *world) SetCustomData(key, value string) {
	w.customData = w.customData.Clone().SetText(key, value)
}
func (*world) Log(string) {}

func (w *world) refuse() error {
	w.stop(errRefused)
	return errRefused
}

// Wait ends at once, unless it is for a call, whose items only the record has.
func (w *world) Wait(wait node.Wait) ([]item.Item, error) {
	if wait.ForCall {
		return nil, w.refuse()
	}
	return nil, nil
}

func (w *world) Do(node.Operation) ([]byte, error)        { return nil, w.refuse() }
func (w *world) RunChild(node.Child) ([]item.Item, error) { return nil, w.refuse() }
func (w *world) Credential(string) (*item.Object, error)  { return nil, w.refuse() }

func (w *world) UpdateCredential(string, func(*item.Object) (*item.Object, error)) error {
	return w.refuse()
}

func (w *world) Remember(string, func([]byte) ([]byte, error)) error { return w.refuse() }

func (*world) Respond(node.Response)    {}
func (*world) Conceal(...string)        {}
func (*world) Stores() []netip.AddrPort { return nil }
