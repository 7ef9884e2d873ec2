package delegate

import (
	"regexp"
	"strings"

	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/node/nodetype"
)

var modeNote = regexp.MustCompile(`\bbelay:\s*(batch|each)\b`)

// takesBatch reports whether a node is given all its items in one call.
func takesBatch(n *workflow.Node) bool {
	if len(n.Inputs) > 1 {
		return true
	}
	if note := modeNote.FindStringSubmatch(n.Notes); note != nil {
		return note[1] == "batch"
	}
	return nodetype.Has(n, nodetype.TakesBatch)
}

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
