package engine

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/pb"
)

// Plan is a workflow version, compiled once and shared by all its executions.
type Plan struct {
	*workflow.Workflow
	VersionID string
	nodes     map[string]*Node
	// takesCalls is true if a node waits for a call to the resume URL or the wake URL.
	takesCalls bool
}

// Node is a compiled node.
type Node struct {
	*workflow.Node
	Config  *node.Config
	Program node.Program
	// Queue is the one that the node's type lives on, if any.
	Queue string
	// Refusal is why Belay does not run a delegated node itself.
	Refusal error

	// variables are those that the node can read, and leadsToStaticData is true if a node after it uses static data.
	variables         variableUse
	leadsToStaticData bool
}

// RetryPolicy is the node's Retry On Fail, or else what its type asks for.
func (n *Node) RetryPolicy() policy.Retry {
	if n.Retry.Enabled() {
		return n.Retry
	}
	return n.Program.Retry
}

// HasTools reports whether an enabled tool is attached to the node.
func (n *Node) HasTools() bool {
	return slices.ContainsFunc(n.Attachments, func(a workflow.Attachment) bool { return node.Role(a.Kind) == node.AsTool && !a.Node.Disabled })
}

// Function returns what is called for each of the node's units.
func (n *Node) Function() func(*node.Context) error {
	if n.Program.Each != nil {
		return n.Program.Each
	}
	return n.Program.All
}

// Problems are all the reasons why a workflow cannot run.
type Problems []error

func (p Problems) Error() string {
	texts := make([]string, len(p))
	for i, problem := range p {
		texts[i] = problem.Error()
	}
	return strings.Join(texts, "; ")
}

// Unsupported reports whether n8n could run the workflow: nothing in it is invalid.
func (p Problems) Unsupported() bool {
	for _, problem := range p {
		if _, ok := errors.AsType[*node.UnsupportedError](problem); !ok {
			return false
		}
	}
	return true
}

// Types are the node types that a process can run, by n8n's name.
type Types map[string]*node.Spec

// NewTypes indexes node specs.
func NewTypes(specs []node.Spec) Types {
	types := make(Types, len(specs))
	for i := range specs {
		types[specs[i].Type] = &specs[i]
	}
	return types
}

// Compile checks every node. Its error is a Problems, and the plan that comes
// with that error tells the workflow's shape and settings but must not be run.
func (t Types) Compile(w *workflow.Workflow, versionID string) (*Plan, error) {
	plan := &Plan{Workflow: w, VersionID: versionID, nodes: make(map[string]*Node, len(w.Nodes))}
	var problems Problems
	nodes := compiler{t, w, map[*workflow.Node]*compilation{}}
	for _, n := range w.Nodes {
		compiled, err := nodes.compile(n).result()
		if err != nil {
			problems = append(problems, fmt.Errorf("node %q: %w", n.Name, err))
			compiled.Program = node.Program{Inputs: max(len(n.Inputs), 1), Outputs: max(len(n.Outputs), 1)}
		}
		compiled.variables = variableUseOf(compiled, w)
		plan.takesCalls = plan.takesCalls || compiled.takesCalls() || compiled.Program.Wakeable
		if w.Node(n.Name) == n {
			plan.nodes[n.Name] = compiled
		}
	}
	plan.markPathsToStaticData()
	if problems != nil {
		return plan, problems
	}
	return plan, nil
}

// Compiled returns the compiled node of that name, or nil.
func (p *Plan) Compiled(name string) *Node { return p.nodes[name] }

// Triggers returns the enabled triggers of a kind, in the file's order.
func (p *Plan) Triggers(kind node.Trigger) []*Node {
	var triggers []*Node
	for _, n := range p.Nodes {
		if compiled := p.nodes[n.Name]; compiled.Node == n && compiled.Program.Trigger == kind {
			triggers = append(triggers, compiled)
		}
	}
	return triggers
}

// HandlesFailures reports whether the workflow holds an Error Trigger.
func (p *Plan) HandlesFailures() bool { return p.Entry(node.OnFailure) != nil }

// Entry returns the first trigger of the first of the kinds that the workflow has, or nil.
func (p *Plan) Entry(kinds ...node.Trigger) *Node {
	for _, kind := range kinds {
		if triggers := p.Triggers(kind); len(triggers) > 0 {
			return triggers[0]
		}
	}
	return nil
}

// Delegated returns the names of the nodes that the user's n8n runs, in the file's order.
func (p *Plan) Delegated() []string {
	var names []string
	for _, n := range p.Nodes {
		if compiled := p.nodes[n.Name]; compiled.Node == n && p.RunsInN8n(n) {
			names = append(names, n.Name)
		}
	}
	return names
}

// RunsInN8n reports whether a node is delegated, by itself or with all the nodes that it serves.
func (p *Plan) RunsInN8n(n *workflow.Node) bool {
	return !n.Disabled && (p.nodes[n.Name].Program.Delegated || !p.IsCalledByBelay(n))
}

// IsCalledByBelay is false for a sub-node that goes to n8n with every node that it serves.
func (p *Plan) IsCalledByBelay(sub *workflow.Node) bool {
	callers := slices.Clone(sub.Serves)
	inN8n := false
	for i := 0; i < len(callers); i++ {
		switch caller := callers[i]; {
		case caller.Disabled:
		case p.nodes[caller.Name].Program.Delegated:
			inN8n = true
		case len(caller.Serves) == 0:
			return true
		default:
			for _, above := range caller.Serves {
				if !slices.Contains(callers, above) {
					callers = append(callers, above)
				}
			}
		}
	}
	return !inN8n
}

// EmptyPlan stands in for a version that cannot be read at all, so that its execution can still end.
func EmptyPlan(start *pb.Start) *Plan {
	return &Plan{Workflow: &workflow.Workflow{ID: start.WorkflowId}, VersionID: start.VersionId}
}
