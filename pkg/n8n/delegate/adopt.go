package delegate

import (
	"errors"
	"slices"
	"strings"

	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/node/nodetype"
	"github.com/belay-engine/belay/pkg/store/catalog"
)

func (d *Delegator) adopt(config *node.Config, native node.Program, refusal error) (node.Program, error) {
	w, n := config.Workflow, config.Node
	// Only n8n can give a node with sub-nodes all its items at once, as its notes may ask.
	asksForBatch := len(n.SubNodes) > 0 && !n.IsSubNode() && modeOf(n) == whole
	switch {
	case refusal == nil && !asksForBatch:
		return d.withFallback(w, n, native), nil
	case refusal != nil && !mayRunInN8n(n, refusal):
		return native, refusal
	case n.IsSubNode():
		return d.adoptSubNode(config, native), nil
	case len(n.Inputs) == 0 && nodetype.Has(n, nodetype.Trigger):
		return d.forwarded(w, n)
	}
	h, err := helperFor(w, n)
	if err != nil {
		return native, err
	}
	program := node.Program{Inputs: max(len(n.Inputs), 1), Outputs: h.outputs, Delegated: true, Wakeable: h.awaits}
	if modeOf(n) == whole {
		program.All = d.runner(h, true)
	} else {
		program.Each = d.runner(h, false)
	}
	if h.joins { // no item waits for the outcome of the one before it
		program.Parallel, program.Width = true, 1
	}
	return program, nil
}

// mayRunInN8n leaves n8n to judge an AI node that Belay finds fault with, as it checks those only when they run.
func mayRunInN8n(n *workflow.Node, refusal error) bool {
	_, unsupported := errors.AsType[*node.UnsupportedError](refusal)
	isAI := strings.HasPrefix(n.Type, nodetype.AI) || nodetype.Plain(n) != n
	return (unsupported || isAI) && !nodetype.Has(n, nodetype.ActsOnExecution)
}

// adoptSubNode gives a tool a helper of its own. Any other sub-node is copied, and checked, with the node that it serves.
func (d *Delegator) adoptSubNode(config *node.Config, native node.Program) node.Program {
	program := node.Program{Inputs: 1, Outputs: 1, Delegated: true}
	h, err := newToolHelper(config.Workflow, config.Node)
	if err != nil {
		return program
	}
	if service := serviceOf(config, h, native); service != nil {
		program.Service, program.Each, program.Wakeable = service, d.runner(h, false), h.awaits
	}
	return program
}

// withFallback hands a native node to n8n whenever Belay lacks its credential, or cannot evaluate it.
// That is decided as it runs, because a plan outlives changes to the credentials.
func (d *Delegator) withFallback(w *workflow.Workflow, n *workflow.Node, program node.Program) node.Program {
	if d == nil || !mayFallBack(n, program) {
		return program
	}
	h, err := helperFor(w, n)
	if err != nil {
		return program // the missing credential is then the failure, or is seen by the node that this one serves
	}
	function := &program.All
	if program.Each != nil {
		function = &program.Each
	}
	native, delegated := *function, d.runner(h, program.Each == nil)
	// A node that is its own model, as OpenAI is, would miss its credential only inside a turn, and n8n cannot take a turn alone.
	isOwnModel := program.Service != nil && !n.IsSubNode()
	if len(n.SubNodes) > 0 || isOwnModel {
		choose := d.wholeOrNative(membersOf(w, n), native, delegated)
		*function = func(c *node.Context) error {
			if isOwnModel && c.Request != nil {
				return native(c)
			}
			return choose(c)
		}
		return program
	}
	*function = func(c *node.Context) error {
		if c.Host.Progress() == node.DoneInN8n { // the credential may have come since
			return delegated(c)
		}
		if err := native(c); !needsN8n(err) {
			return err
		}
		return delegated(c)
	}
	return program
}

func needsN8n(credentialErr error) bool {
	return errors.Is(credentialErr, catalog.ErrNotFound) || errors.Is(credentialErr, node.ErrCannotEvaluate)
}

func mayFallBack(n *workflow.Node, native node.Program) bool {
	runs := !n.Disabled && native.Trigger == node.NoTrigger && (native.Each != nil || native.All != nil)
	return runs && len(n.Credentials)+len(n.SubNodes) > 0 && !nodetype.Has(n, nodetype.ActsOnExecution)
}

// wholeOrNative chooses for a node with sub-nodes, before its first operation. An item that has
// had an effect stays where it had it, since the other side would start again from the first turn.
func (d *Delegator) wholeOrNative(members []*workflow.Node, native, inN8n func(*node.Context) error) func(*node.Context) error {
	return func(c *node.Context) error {
		progress := c.Host.Progress()
		if progress == node.DoneByNode || progress == node.DoneInN8n || progress == node.NothingDone && slices.ContainsFunc(members, d.lacksCredential) {
			return inN8n(c)
		}
		return native(c)
	}
}

// membersOf returns a node, and those of its sub-nodes that can go to n8n only with it.
func membersOf(w *workflow.Workflow, root *workflow.Node) []*workflow.Node {
	members := []*workflow.Node{root}
	for i := 0; i < len(members); i++ {
		for _, sub := range members[i].SubNodes {
			_, err := newToolHelper(w, sub)
			if runsAlone := err == nil; !runsAlone && !sub.Disabled && !slices.Contains(members, sub) {
				members = append(members, sub)
			}
		}
	}
	return members
}

func (d *Delegator) lacksCredential(n *workflow.Node) bool {
	if d.catalog == nil { // a test makes its credentials up
		return false
	}
	for credentialType, ref := range n.Credentials {
		data, err := d.catalog.Credential(ref, credentialType)
		if needsN8n(err) || needsN8n(node.CheckExpressions(data)) {
			return true
		}
	}
	return false
}
