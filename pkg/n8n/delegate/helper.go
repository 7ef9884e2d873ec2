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
	//go:embed js/peek.js
	peekExpression string
)

// The names of the nodes that Belay adds.
const (
	noteNode     = "Belay note"
	callNode     = "Belay call"
	inputNode    = "Belay input "
	routeNode    = "Belay route"
	batchNode    = "Belay batch"
	gateNode     = "Belay gate"
	peekNode     = "Belay peek"
	peekedNode   = "Belay peeked"
	collectNode  = "Belay collect"
	packedNode   = "Belay packed"
	packNode     = "Belay pack"
	executorNode = "Belay executor"
)

func isReserved(name string) bool {
	added := []string{
		noteNode, callNode, routeNode, batchNode, gateNode, peekNode, peekedNode, collectNode, packedNode, packNode,
		deliverNode, giveUpNode, pauseNode, answerNode, respondNode, executorNode, wakeNode,
	}
	return slices.Contains(added, name) || strings.HasPrefix(name, inputNode)
}

// helper is a delegated node, and the workflow that runs it in n8n.
type helper struct {
	blueprint
	// runs is the node that the call's items go to.
	runs    *workflow.Node
	outputs int
	effect  node.Effect
	// severalWrites is true if an item that fails may have made some writes.
	severalWrites bool
	// joins is true if the calls for several items are joined into one. Such calls go to a second copy, under Continue. Under Stop Workflow,
	// n8n would keep no item's result after a failure, and with an error output it would lose the places of items that name no origin.
	joins, hasBatchCopy bool
	reads               []read
	callees             callees
	// awaits is true if the node sends a question, and n8n then waits for the answer.
	awaits bool
	// copies names the node and its sub-nodes as the user wrote them. A call to other copies is another request.
	copies string
	// tool is set if the node is run through the executor.
	tool *packagedTool
}

// carriesOn reports whether the node's own On Error lets it go on after an item fails. A question fails as a whole.
func (h *helper) carriesOn() bool { return h.runs.OnError != workflow.Stop && !h.awaits }

// helperFor returns the helper of a node, or of a tool that is called by itself.
func helperFor(w *workflow.Workflow, n *workflow.Node) (*helper, error) {
	if n.IsSubNode() {
		return newToolHelper(w, n)
	}
	return newHelper(w, n, n)
}

// newHelper returns a helper that runs n, and is named for one of the user's nodes. The two differ only for a tool.
func newHelper(w *workflow.Workflow, own, n *workflow.Node) (*helper, error) {
	family, err := familyOf(w, n)
	if err != nil {
		return nil, err
	}
	h := &helper{runs: n, outputs: nodetype.Outputs(n), effect: effectOf(n), severalWrites: makesSeveralWrites(n)}
	h.callees, h.awaits = calleesOf(own, family), nodetype.Has(n, nodetype.AwaitsAnswer)
	h.joins = own == n && SendsItemsTogether(n)
	h.hasBatchCopy = h.joins && !nodetype.Has(n, nodetype.Computes)
	c, written := newCanvas(w), []string{}
	// The outcome of a call must outlast its connection. Belay deletes the record of a success once it has that.
	c.settings.SetText("saveDataSuccessExecution", "all")
	r := reads{givesArguments: own != n && n.Name != executorNode}
	r.copied = func(name string) bool {
		return slices.ContainsFunc(family, func(member *workflow.Node) bool { return member.Name == name })
	}
	for i, member := range family {
		// In n8n a sub-node sees the first item, which a call for another item does not hold.
		r.ofFirst = member != n && (own != n || modeOf(n) == alone) && !seesCurrentItem(member)
		r.inputOfFirst = r.ofFirst && !getsOwnInput(member, n)
		runs := withSharedStore(w, member)
		copied := c.copyNode(runs, r.rewrite("", runs.Parameters), 2+max(i-1, 0), min(i, 1))
		written = append(written, member.Type, item.JSON(member.Parameters))
		switch {
		case member.Disabled:
			copied.Set("disabled", item.Bool(true))
		case member != n:
			keepSubNodeSettings(copied, member)
		case h.carriesOn():
			// Under Continue too, since only the error output tells failed items from others.
			copied.SetText("onError", string(workflow.ErrorOutput))
		}
		if member == n && h.hasBatchCopy {
			c.place(copied.Clone().SetText("name", batchNode).SetText("onError", string(workflow.Continue)), 2, -1)
		}
	}
	if r.refusal != nil {
		return nil, r.refusal
	}
	c.copyAttachments(w, r.copied)
	if n.Name == executorNode {
		c.attachTool(own.Name, n.Name)
	}
	if h.hasBatchCopy {
		c.shareAttachments(n.Name, batchNode)
	}
	h.surround(c)
	h.blueprint, h.reads, h.copies = newBlueprint(helperRole, w, own, c), r.list, digest(written...)
	h.remembers = slices.ContainsFunc(family, nodetype.IsSimpleMemory)
	return h, nil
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
func familyOf(w *workflow.Workflow, root *workflow.Node) ([]*workflow.Node, error) {
	family := []*workflow.Node{root}
	for i := 0; i < len(family); i++ {
		for _, sub := range family[i].SubNodes {
			if !slices.Contains(family, sub) {
				family = append(family, sub)
			}
		}
	}
	for _, n := range family {
		switch {
		case n.Disabled:
			continue
		case nodetype.Has(n, nodetype.WaitsForPerson), n != root && nodetype.Has(n, nodetype.AwaitsAnswer):
			return nil, node.Unsupported("delegating %q (%s), which waits for a person,", n.Name, n.Type)
		case isReserved(n.Name) && n.Type != executorType:
			return nil, node.Unsupported("the name %q for a delegated node", n.Name)
		}
		if err := checkMemory(w, family, n); err != nil {
			return nil, err
		}
	}
	return family, nil
}

// surround adds what takes the call, feeds the node and answers. n8n runs
// branches from top to bottom, so the answer comes last, even if the node gave nothing.
func (h *helper) surround(c *canvas) {
	n := h.runs
	// A Respond node answers before n8n has saved the execution. A question is answered when n8n begins to wait.
	call := object("httpMethod", "POST", "authentication", "headerAuth", "responseMode", "responseNode")
	if h.awaits {
		call.SetText("responseMode", "lastNode")
	}
	c.add(callNode, "webhook", 2, call, 0, 0)
	inputs := max(len(n.Inputs), 1)
	from, output := callNode, 0
	if h.hasBatchCopy {
		c.branch(routeNode, "={{ $json.body."+severalField+" === true }}", 1, -1)
		c.script(inputNode+"batch", batchInputScript(), 1, -2)
		c.wireInSeries(callNode, routeNode, inputNode+"batch", batchNode)
		from, output = routeNode, 1
	}
	for input := range inputs {
		if input < len(n.Inputs) && n.Inputs[input] == nil {
			continue
		}
		name := inputNode + strconv.Itoa(input+1)
		c.script(name, inputScript(input), 1, input)
		c.wire(from, output, name, 0)
		c.wire(name, 0, n.Name, input)
	}
	bottom := inputs + 1
	if inputs == 1 {
		c.wireInSeries(callNode, peekNode)
	} else {
		// A node with an empty input runs once nothing else can, so the answer must wait for it.
		c.add(gateNode, "merge", 3, object(), 1, bottom)
		c.wire(callNode, 0, gateNode, 1)
		c.wireInSeries(n.Name, gateNode, peekNode)
	}
	h.addAnswer(c, bottom)
}

// addAnswer adds three ways to the answer. Each is tried if the cheaper one before it has given none.
func (h *helper) addAnswer(c *canvas, row int) {
	const hasAnswer = "={{ Array.isArray($json.items) }}"
	fill := strings.NewReplacer("NODE", item.JSON(item.String(h.runs.Name)), "HAS_ERROR_OUTPUT", strconv.FormatBool(h.carriesOn()))
	collect := fill.Replace(collectScript)
	peek := c.assign(peekNode, "items", "={{ "+strings.Replace(peekExpression, "COLLECT", collect, 1)+" }}", 2, row)
	// Behind the gate it gets all of the node's items, and would make the whole answer for each.
	peek.Set("executeOnce", item.Bool(true)).SetText("onError", string(workflow.Continue))
	c.branch(peekedNode, hasAnswer, 3, row)
	c.script(collectNode, collect, 4, row+1)
	c.branch(packedNode, hasAnswer, 5, row+1)
	c.script(packNode, packScript, 6, row+2)
	c.wireInSeries(peekNode, peekedNode)
	c.wire(peekedNode, 1, collectNode, 0)
	c.wireInSeries(collectNode, packedNode)
	c.wire(packedNode, 1, packNode, 0)
	end := respondNode
	if h.awaits {
		end = wakeNode
		addWake(c, 7, row)
	} else {
		c.add(respondNode, "respondToWebhook", 1.1, object("respondWith", "firstIncomingItem"), 7, row)
	}
	for _, name := range answerNodes() {
		c.wireInSeries(name, end)
	}
}

// answerNodes are those whose first output is the answer, if they give any.
func answerNodes() []string { return []string{packNode, packedNode, peekedNode} }

// batchInputScript marks each item, so that js/collect.js knows it again even if the node has changed its content.
func batchInputScript() string { return inputScript(0) + ".map((it, index) => ({ ...it, index }))" }

// inputScript gives an input's items, which may have come as text.
func inputScript(input int) string {
	return fmt.Sprintf("const sent = $input.first().json.body.inputs[%d];\nreturn (typeof sent === 'string' ? JSON.parse(sent) : sent)", input)
}
