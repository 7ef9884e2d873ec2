package engine

import (
	"cmp"
	"errors"

	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/node"
)

// compiler compiles each node of a workflow once, and sub-nodes before the nodes that they serve.
type compiler struct {
	types    Types
	workflow *workflow.Workflow
	done     map[*workflow.Node]*compilation
}

type compilation struct {
	node *Node
	// refusal is what the node's own type said, and err what stands once AnyType has had the last word.
	refusal, err error
}

func (c *compilation) result() (*Node, error) { return c.node, c.err }

var errCircle = errors.New("it is attached to itself, through other sub-nodes")

func (c compiler) compile(n *workflow.Node) *compilation {
	if known := c.done[n]; known != nil {
		return known
	}
	if n.Disabled {
		return &compilation{node: &Node{Node: n, Program: node.Program{Inputs: max(len(n.Inputs), 1), Outputs: 1, All: passThrough}}}
	}
	compiled := &Node{Node: n}
	work := &compilation{node: compiled, refusal: errCircle}
	c.done[n] = work
	if spec := c.types[n.Type]; spec != nil && n.Type != node.AnyType {
		compiled.Queue = spec.Queue
		compiled.Config, compiled.Program, work.refusal = spec.Build(c.workflow, n, c.subNodes(n)...)
	} else {
		work.refusal = node.Unsupported("node type %s", n.Type)
	}
	work.err = work.refusal
	if fallback := c.types[node.AnyType]; fallback != nil && compiled.Queue == "" {
		if compiled.Config == nil {
			compiled.Config = &node.Config{Node: n, Workflow: c.workflow}
		}
		compiled.Program, work.err = fallback.Adopt(compiled.Config, compiled.Program, work.refusal)
	}
	if compiled.Program.Delegated {
		compiled.Refusal = work.refusal
	}
	if program := &compiled.Program; program.Each == nil && program.All == nil {
		program.All = passThrough
	}
	return work
}

func (c compiler) subNodes(n *workflow.Node) (all []node.SubNode) {
	for _, attached := range n.Attachments {
		if attached.Node.Disabled {
			continue
		}
		work := c.compile(attached.Node)
		sub := node.SubNode{Node: attached.Node, Role: node.Role(attached.Kind), Input: attached.Input, Program: work.node.Program}
		if service := sub.Program.Service; work.err != nil || service == nil || service.Role() != sub.Role {
			sub.Program.Service = nil
			sub.Problem = cmp.Or(work.err, work.refusal, node.Unsupported("%s as %s", sub.Type, sub.Role))
		}
		all = append(all, sub)
	}
	return all
}

func passThrough(c *node.Context) error {
	c.Emit(c.Batch()...)
	return nil
}
