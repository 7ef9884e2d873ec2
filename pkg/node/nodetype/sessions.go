package nodetype

import (
	"cmp"
	"strings"

	"github.com/belay-engine/belay/pkg/model/workflow"
)

// The versions of Simple Memory from which its key has another default, may be taken from the item, and then holds the node's name.
const (
	SessionFromItemSince = 1.1
	SessionChoiceSince   = 1.2
	SessionScopedSince   = 1.4
)

// IsSimpleMemory reports whether a node keeps conversations in the memory of whoever runs it.
func IsSimpleMemory(n *workflow.Node) bool {
	return n.Type == AI+"memoryBufferWindow" && !n.Disabled && len(n.Serves) > 0
}

// MayShareSession is false for two Simple Memories only if the text around their keys' expressions keeps them apart.
func MayShareSession(a, b *workflow.Node) bool {
	aKey, bKey := sessionKey(a), sessionKey(b)
	if aKey == "" || bKey == "" {
		return false
	}
	aStart, aEnd, aIsFixed := fixedEnds(aKey)
	bStart, bEnd, bIsFixed := fixedEnds(bKey)
	if aIsFixed && bIsFixed {
		return aStart == bStart
	}
	beginAlike := strings.HasPrefix(aStart, bStart) || strings.HasPrefix(bStart, aStart)
	endAlike := strings.HasSuffix(aEnd, bEnd) || strings.HasSuffix(bEnd, aEnd)
	return beginAlike && endAlike
}

// sessionKey is a Simple Memory's key as it is written, or "" if its sessions are the node's alone.
func sessionKey(n *workflow.Node) string {
	const fromItem = "={{ $json.sessionId }}"
	written := n.Parameters.Text("sessionKey")
	switch {
	case n.Version < SessionFromItemSince:
		return cmp.Or(written, "chat_history")
	case n.Version < SessionChoiceSince:
		return cmp.Or(written, fromItem)
	case cmp.Or(n.Parameters.Text("sessionIdType"), "fromInput") != "fromInput":
		return written
	case n.Version < SessionScopedSince:
		return fromItem
	}
	return ""
}

// fixedEnds returns the text before a parameter's first expression and after its last. If it has none, both are all of it.
func fixedEnds(parameter string) (start, end string, isFixed bool) {
	text, mayHaveExpressions := strings.CutPrefix(parameter, "=")
	opens, closes := strings.Index(text, "{{"), strings.LastIndex(text, "}}")
	if !mayHaveExpressions || opens < 0 || closes < opens {
		return text, text, true
	}
	return text[:opens], text[closes+len("}}"):], false
}
