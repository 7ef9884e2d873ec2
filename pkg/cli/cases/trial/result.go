package trial

import (
	"bytes"
	"iter"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/belay-engine/belay/pkg/cli/cases/casefile"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/pb"
)

// Result is what happened in a test run.
type Result struct {
	// Executions are in the order in which they began, so the first is the case's own. There are none if its webhook refused the call.
	// A sub-workflow that was tried again is there once, as it last stood.
	Executions []*Execution
	Calls      []*Call
	// Response is nil unless a webhook was called. Resumed holds the answers to the calls to resume URLs.
	// One that its caller gave up on has the status 0.
	Response *node.Response
	Resumed  []node.Response
	// Unused are the calls to resume URLs for which nothing waited.
	Unused []casefile.Resume
	// Unasked are the approvals that no call waited for.
	Unasked []casefile.Approval
	// Ungiven holds what no call got of the case's own answers.
	Ungiven []casefile.Script
	// Strangers are the hosts of the case that no call went to, and that nothing in its workflows or its data names.
	Strangers []casefile.Name
	// Loops is true if a fault led to more than MostRounds of a loop, where the test run was cut off.
	Loops bool
	// DeadLetters counts those that are left for an operator.
	DeadLetters int
}

// Execution is one execution, as it last parked or ended.
type Execution struct {
	Summary *pb.Summary
	State   *journal.State
}

// Place is a node of a workflow, by their names.
type Place struct{ Workflow, Node string }

// Is reports whether a case means this node by a name, which may start with its workflow's and a slash.
func (p Place) Is(name string) bool { return name == p.Node || name == p.Workflow+"/"+p.Node }

// Call is one request that left, or tried to.
type Call struct {
	Place
	Slot journal.Slot
	// Operation names the operation that it belongs to, and Chain its execution. Both hold through retries, and from one test run to the next.
	Operation, Chain string
	// Via is the node that ran its sub-workflow, if it is in one.
	Via           string
	Summary, Host string
	Effect        node.Effect
	// Key is the operation's idempotency key, and CarriesKey is true if the request holds it.
	Key        string
	CarriesKey bool
	// After is the time since the start of the test run.
	After time.Duration
	// Method and URL are set for HTTP. Body is otherwise a description of the request.
	Method string
	URL    *url.URL
	Header http.Header
	Body   []byte

	Answer casefile.Answer
	// Injected is true if the answer was a fault's, and Assumed if the case had none and it got a plain success.
	Injected, Assumed bool
	// TriesAgain is true if the workflow made it as a new try of the call that a fault struck.
	TriesAgain bool
	// IsTurn is true if a model made it.
	IsTurn bool
	// Succeeded is true if Belay took the operation for done.
	Succeeded bool
	// IsAlert is true if it is meant for a person, InErrorWorkflow if an error workflow made it, and InUndo if an undo did.
	IsAlert, InErrorWorkflow, InUndo bool
}

// IsFor reports whether a case means this call by the name of a node or of a host.
func (c *Call) IsFor(name string) bool { return c.Is(name) || c.goesTo(name) }

func (c *Call) goesTo(pattern string) bool {
	return pattern == "*" || policy.MatchesHost([]string{strings.ToLower(pattern)}, c.Host)
}

// Query returns that of its URL, if it has one.
func (c *Call) Query() string {
	if c.URL == nil {
		return ""
	}
	return c.URL.RawQuery
}

// Repeats reports whether it is an earlier call's request, sent again by a later run of that node.
func (c *Call) Repeats(earlier *Call) bool {
	byLoop := c.Chain == earlier.Chain && c.Place == earlier.Place && c.Slot.Run != earlier.Slot.Run
	return byLoop && c.Summary == earlier.Summary && c.Query() == earlier.Query() && bytes.Equal(c.Body, earlier.Body)
}

// Arrived reports whether the other side took the request.
func (c *Call) Arrived() bool { return c.Answer.Trouble != casefile.Unreachable }

// MayHaveActed reports whether it arrived, and the answer was lost.
func (c *Call) MayHaveActed() bool { return c.Arrived() && c.Answer.Trouble != "" }

// Alerts returns the calls that reached a person.
func (r *Result) Alerts() (alerts []*Call) {
	for _, call := range r.Calls {
		if call.IsAlert && call.Succeeded {
			alerts = append(alerts, call)
		}
	}
	return alerts
}

// Outcome says how the case's own execution stands.
func (r *Result) Outcome() string {
	switch {
	case r.Executions == nil:
		return "refused"
	case r.Executions[0].State.End == nil:
		return "waiting"
	}
	return r.Executions[0].Summary.Status.Name()
}

// InDoubt returns the node of each write that is left in doubt.
func (r *Result) InDoubt() (nodes []Place) {
	for _, execution := range r.Executions {
		for _, op := range execution.State.Operations() {
			if op.InDoubt && op.Kind == pb.Operation_KIND_CALL {
				callers := append([]string{op.Slot.Node}, journal.SlotOf(op.Slot).SubNodes()...)
				nodes = append(nodes, Place{execution.Summary.WorkflowName, callers[len(callers)-1]})
			}
		}
	}
	return nodes
}

// ToldModel reports whether a call was a tool's, and its failure went to the model.
func (r *Result) ToldModel(call *Call) bool {
	caller, _ := call.Slot.Caller()
	return !call.IsTurn && slices.ContainsFunc(r.Executions, func(execution *Execution) bool {
		return execution.State.Start.Root == call.Chain && execution.State.Operation(caller).GetHandled()
	})
}

// NodesRun lists the nodes that ran, error workflows and undos aside.
func (r *Result) NodesRun() iter.Seq[Place] {
	return func(yield func(Place) bool) {
		for _, execution := range r.Executions {
			for _, run := range execution.State.Runs.All() {
				start := execution.State.Start
				if isWork := start.HandlerDepth == 0 && !start.ServesUndo && run.Undo == 0; isWork && !yield(Place{execution.Summary.WorkflowName, run.Node}) {
					return
				}
			}
		}
	}
}
