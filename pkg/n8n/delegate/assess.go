package delegate

import (
	"errors"
	"slices"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/node"
)

// Assessment is how a workflow would run with an n8n to delegate to. With nothing in it, it runs natively.
type Assessment struct {
	// Delegated are the nodes that n8n would run, without the sub-nodes that go with them.
	Delegated []Part
	// Forwarded are the triggers that would stay in n8n. Publishing them needs ForwardSetting.
	Forwarded []Part
	// Problems is why it cannot run even so, or nil.
	Problems engine.Problems
}

// Part is a node that Belay cannot run itself, and why.
type Part struct {
	Node *workflow.Node
	Why  error
}

// Assess says how a workflow would run, and calls nothing. It cannot know which
// credentials Belay will hold: a native node that lacks its own is delegated too.
func Assess(specs []node.Spec, w *workflow.Workflow) Assessment {
	var a Assessment
	plan, err := engine.NewTypes(append(slices.Clip(specs), Offline())).Compile(w, "")
	a.Problems, _ = errors.AsType[engine.Problems](err)
	for _, name := range plan.Delegated() {
		switch n := plan.Compiled(name); {
		case n.Program.Trigger != node.NoTrigger:
			a.Forwarded = append(a.Forwarded, Part{n.Node, n.Refusal})
		case IsCalled(plan, n):
			a.Delegated = append(a.Delegated, Part{n.Node, n.Refusal})
		}
	}
	return a
}

// IsCalled reports whether Belay calls n8n for a node. It does not for a sub-node that goes with another, or for a node that gets no items.
func IsCalled(plan *engine.Plan, n *engine.Node) bool {
	isToolOfNative := n.Program.Service != nil && len(n.Serves) > 0 && plan.IsCalledByBelay(n.Node)
	return n.Program.Delegated && (len(n.Inputs) > 0 || isToolOfNative)
}
