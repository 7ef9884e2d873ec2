package delegate

import (
	"regexp"
	"slices"
	"strings"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/node/nodetype"
)

// mode is how a node's items go to n8n.
type mode int

const (
	// together sends the items that are due in one call, and brings back the outcome of each.
	together mode = iota
	// whole sends the whole input as one operation, which succeeds or fails as one.
	whole
	// alone makes a call for each item.
	alone
)

var modeNote = regexp.MustCompile(`\bbelay:\s*(batch|each)\b`)

func modeOf(n *workflow.Node) mode {
	note := modeNote.FindStringSubmatch(n.Notes)
	switch {
	case len(n.Inputs) > 1, note != nil && note[1] == "batch":
		return whole
	case note != nil:
		return alone
	case nodetype.Has(n, nodetype.TakesBatch):
		return whole
	case n.OnError == workflow.Stop && givesErrorsAsData(n):
		return alone
	}
	return together
}

// givesErrorsAsData recognizes HTTP Request with Never Error, whose responses could not be told from
// failures if its items went together. With a batching interval they must, and so they still do.
func givesErrorsAsData(n *workflow.Node) bool {
	options := n.Parameters.Get("options")
	neverErrs := item.Truthy(item.At(options, "response", "response", "neverError"))
	return nodetype.Is(n, "httpRequest") && neverErrs && item.At(options, "batching", "batch") == nil
}

// SendsItemsTogether reports whether a delegated node's items share a call and have each their own outcome.
func SendsItemsTogether(n *workflow.Node) bool { return !n.IsSubNode() && modeOf(n) == together }

// seesCurrentItem reports whether n8n shows a sub-node the item that its node is at, as it does an output parser. Most see the first.
func seesCurrentItem(sub *workflow.Node) bool { return sub.ServesAs(string(node.AsParser)) }

// getsOwnInput reports whether a sub-node's $json is the current item, as it is for an app node that is the tool of an agent from version 3.
func getsOwnInput(sub, root *workflow.Node) bool {
	return root.Type == nodetype.AI+"agent" && root.Version >= 3 && strings.HasSuffix(sub.Type, "Tool")
}

// effectOf takes a node to write, unless it is known not to.
func effectOf(n *workflow.Node) node.Effect {
	if nodetype.OnlyReads(n) || nodetype.Has(n, nodetype.Computes) {
		return node.Read
	}
	return node.Write
}

// makesSeveralWrites reports whether one item can lead a node to any number of writes: through its tools, or through the user's code or commands.
func makesSeveralWrites(n *workflow.Node) bool {
	isTool := func(a workflow.Attachment) bool { return node.Role(a.Kind) == node.AsTool && !a.Node.Disabled }
	runsCommands := nodetype.Is(n, "executeCommand") || nodetype.Is(n, "ssh") && n.Parameters.Text("resource") != "file"
	return slices.ContainsFunc(n.Attachments, isTool) || nodetype.Has(n, nodetype.Script) || runsCommands || n.Type == nodetype.AI+"code"
}
