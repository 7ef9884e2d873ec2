package delegate

import (
	_ "embed"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/node/nodetype"
)

var (
	//go:embed js/collect.js
	collectScript string
	//go:embed js/pack.js
	packScript string
)

// The names of the nodes that Belay adds.
const (
	noteNode     = "Belay note"
	callNode     = "Belay call"
	inputNode    = "Belay input "
	gateNode     = "Belay gate"
	collectNode  = "Belay collect"
	packNode     = "Belay pack"
	executorNode = "Belay executor"
)

func isReserved(name string) bool {
	added := []string{noteNode, callNode, gateNode, collectNode, packNode, deliverNode, giveUpNode, pauseNode, executorNode}
	return slices.Contains(added, name) || strings.HasPrefix(name, inputNode)
}

// helper is a delegated node, and the workflow that runs it in n8n.
type helper struct {
	blueprint
	// runs is the node that the call's items go to.
	runs    *workflow.Node
	outputs int
	effect  node.Effect
	reads   []read
	// copies names the node and its sub-nodes as the user wrote them. A call to other copies is another request.
	copies string
	// tool is set if the node is run through the executor.
	tool *packagedTool
}

// helperFor returns the helper of a node, or of a tool that is called by itself.
func helperFor(w *workflow.Workflow, n *workflow.Node) (*helper, error) {
	if n.IsSubNode() {
		return newToolHelper(w, n)
	}
	return newHelper(w, n, n)
}

// newHelper returns a helper that runs n, and is named for one of the user's nodes. The two differ only for a tool.
func newHelper(w *workflow.Workflow, own, n *workflow.Node) (*helper, error) {
	family, err := familyOf(n)
	if err != nil {
		return nil, err
	}
	c, written := newCanvas(w), []string{}
	r := reads{givesArguments: own != n && n.Name != executorNode}
	r.copied = func(name string) bool {
		return slices.ContainsFunc(family, func(member *workflow.Node) bool { return member.Name == name })
	}
	for i, member := range family {
		// In n8n a sub-node sees the first item, which a call for another item does not hold.
		r.ofFirst = member != n && !takesBatch(n)
		r.inputOfFirst = r.ofFirst && !getsOwnInput(member, n)
		copied := c.copyNode(member, r.rewrite("", member.Parameters), 2+max(i-1, 0), min(i, 1))
		written = append(written, member.Type, item.JSON(member.Parameters))
		switch {
		case member.Disabled:
			copied.Set("disabled", item.Bool(true))
		case member != n:
			keepSubNodeSettings(copied, member)
		case n.OnError != workflow.Stop:
			// Under Continue too, since only the error output tells failed items from others.
			copied.SetText("onError", string(workflow.ErrorOutput))
		}
	}
	if r.refusal != nil {
		return nil, r.refusal
	}
	c.copyAttachments(w, r.copied)
	if n.Name == executorNode {
		c.attachTool(own.Name, n.Name)
	}
	surround(c, n)
	return &helper{
		blueprint: newBlueprint(helperRole, w, own, c), runs: n, outputs: nodetype.Outputs(n), effect: effectOf(n), reads: r.list, copies: digest(written...),
	}, nil
}

// keepSubNodeSettings keeps what only n8n can apply.
func keepSubNodeSettings(copied *item.Object, n *workflow.Node) {
	// Told to stop, a tool fails an Agent of version 3, which otherwise hands the error to its model.
	if n.NamesOnError || n.OnError != workflow.Stop {
		copied.SetText("onError", string(n.OnError))
	}
	if n.Retry.Enabled() {
		copied.Set("retryOnFail", item.Bool(true)).Set("maxTries", item.Number(n.Retry.Tries)).Set("waitBetweenTries", item.Number(n.Retry.Wait.Milliseconds()))
	}
}

// familyOf returns a node and all its sub-nodes, or why they cannot run apart from the workflow.
func familyOf(root *workflow.Node) ([]*workflow.Node, error) {
	family := []*workflow.Node{root}
	for i := 0; i < len(family); i++ {
		for _, sub := range family[i].SubNodes {
			if !slices.Contains(family, sub) {
				family = append(family, sub)
			}
		}
	}
	outside := func(n *workflow.Node) bool { return !n.Disabled && !slices.Contains(family, n) }
	for _, n := range family {
		switch {
		case n.Disabled:
		case nodetype.Has(n, nodetype.WaitsForPerson):
			return nil, node.Unsupported("delegating %q (%s), which waits for a person,", n.Name, n.Type)
		case n.Type == nodetype.AI+"memoryBufferWindow" && slices.ContainsFunc(n.Serves, outside):
			return nil, node.Unsupported("sharing %q, a Simple Memory, between delegated nodes", n.Name)
		case isReserved(n.Name) && n.Type != executorType:
			return nil, node.Unsupported("the name %q for a delegated node", n.Name)
		}
	}
	return family, nil
}

// surround adds what takes the call, feeds the node and answers. n8n runs
// branches from top to bottom, so the answer comes last, even if the node gave nothing.
func surround(c *canvas, n *workflow.Node) {
	call := object("httpMethod", "POST", "authentication", "headerAuth", "responseMode", "lastNode")
	c.add(callNode, "webhook", 2, call, 0, 0)
	inputs := max(len(n.Inputs), 1)
	for input := range inputs {
		if input < len(n.Inputs) && n.Inputs[input] == nil {
			continue
		}
		name := inputNode + strconv.Itoa(input+1)
		c.script(name, fmt.Sprintf("return $input.first().json.body.inputs[%d];", input), 1, input)
		c.wire(callNode, 0, name, 0)
		c.wire(name, 0, n.Name, input)
	}
	bottom := inputs + 1
	if inputs == 1 {
		c.chain(callNode, collectNode)
	} else {
		// A node with an empty input runs once nothing else can, so the answer must wait for it.
		c.add(gateNode, "merge", 3, object(), 1, bottom)
		c.wire(callNode, 0, gateNode, 1)
		c.chain(n.Name, gateNode, collectNode)
	}
	fill := strings.NewReplacer("NODE", item.JSON(item.String(n.Name)), "HAS_ERROR_OUTPUT", strconv.FormatBool(n.OnError != workflow.Stop))
	c.script(collectNode, fill.Replace(collectScript), 2, bottom)
	c.script(packNode, packScript, 3, bottom)
	c.chain(collectNode, packNode)
}
