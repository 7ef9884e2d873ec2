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
	// Delegated are the nodes that n8n would run, without their sub-nodes.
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
	spec := Offline()
	adopt := spec.Adopt
	spec.Adopt = func(config *node.Config, native node.Program, refusal error) (node.Program, error) {
		program, err := adopt(config, native, refusal)
		switch part := (Part{config.Node, refusal}); {
		case err != nil || !program.Delegated:
		case program.Trigger != node.NoTrigger:
			a.Forwarded = append(a.Forwarded, part)
		case len(config.Node.Inputs) > 0:
			a.Delegated = append(a.Delegated, part)
		}
		return program, err
	}
	_, err := engine.NewTypes(append(slices.Clip(specs), spec)).Compile(w, "")
	a.Problems, _ = errors.AsType[engine.Problems](err)
	return a
}
