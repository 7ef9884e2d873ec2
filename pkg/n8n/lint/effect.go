package lint

import (
	"strings"

	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/node/nodetype"
)

// effect is what a node does to the outside world.
type effect int

const (
	local effect = iota
	// unknown is a call of which the export does not tell whether it is safe to repeat.
	unknown
	reads
	// overwrites changes something, and is safe to repeat.
	overwrites
	writes
)

var (
	writeOperation = pattern(`^(create|insert|append|post|send|add|upload|publish|reply|invite)([A-Z].*)?$`)
	readingSQL     = pattern(`(?i)^=?\s*(select|with|show)\b`)
	writingSQL     = pattern(`(?i)\b(insert|update|delete|merge|into|call)\b`)
	insertingSQL   = pattern(`(?i)\binsert\s+into\b`)
	upsertingSQL   = pattern(`(?i)\bon\s+(conflict|duplicate)\b`)
)

func effectOf(n *workflow.Node) effect {
	switch operation := nodetype.Operation(n); {
	case nodetype.Is(n, "httpRequest"), n.Type == nodetype.AI+"toolHttpRequest":
		return methodEffect(nodetype.Method(n))
	case nodetype.Has(n, nodetype.Fetches):
		return reads
	case nodetype.Has(n, nodetype.Trigger|nodetype.KeepsCredential), len(n.Inputs) == 0 && nodetype.Plain(n) == n:
		return local
	case attached(n, node.AsTool) != nil: // whether a retry repeats its tools depends on where it runs
		return unknown
	case attached(n, node.AsModel) != nil:
		return reads
	case len(n.Credentials) == 0 && !nodetype.Has(n, nodetype.Store|nodetype.Messenger):
		return local
	case nodetype.Has(n, nodetype.Database) && operation == "executeQuery":
		return queryEffect(n.Parameters.Text("query"))
	case nodetype.IsReadOperation(operation):
		return reads
	case operation == "upsert" || operation == "appendOrUpdate" || operation == "createOrUpdate":
		return overwrites
	case writeOperation().MatchString(operation):
		return writes
	}
	return unknown
}

// attached returns the first enabled sub-node of a role, or nil.
func attached(n *workflow.Node, role node.Role) *workflow.Node {
	for _, a := range n.Attachments {
		if node.Role(a.Kind) == role && !a.Node.Disabled {
			return a.Node
		}
	}
	return nil
}

func methodEffect(method string) effect {
	switch strings.ToUpper(method) {
	case "GET", "HEAD", "OPTIONS":
		return reads
	case "PUT", "DELETE":
		return overwrites
	case "POST", "PATCH":
		return writes
	}
	return unknown
}

func queryEffect(query string) effect {
	switch {
	case readingSQL().MatchString(query) && !writingSQL().MatchString(query):
		return reads
	case insertingSQL().MatchString(query) && !upsertingSQL().MatchString(query):
		return writes
	}
	return unknown
}
