// Package memory holds the chat memories. Each is two operations: a read of a session's
// latest messages, and an idempotent write that adds one exchange to it.
package memory

import (
	"errors"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/node/nodetype"
	"github.com/belay-engine/belay/pkg/nodes/ai/chat"
	"github.com/belay-engine/belay/pkg/nodes/postgres"
)

// Specs returns the family's node types.
func Specs(connections *postgres.Pools) []node.Spec {
	return []node.Spec{simpleSpec(), postgresSpec(connections)}
}

// session is a conversation, as one node sees it.
type session struct {
	key string
	// window is how many of its latest messages a model gets, or 0 for all.
	window int
}

// store is where a kind of memory keeps its sessions.
type store interface {
	// recall may give more than the window.
	recall(*node.Context, session) ([]chat.Message, error)
	keep(*node.Context, session, []chat.Message) error
}

// sessionParameters describes a session's key from one version on, and its window from another.
func sessionParameters(keySince, windowSince float64) []node.Parameter {
	return []node.Parameter{
		{
			Path: "sessionIdType", Doc: "`fromInput` takes the item's `sessionId`. From version 1.4 that session is this node's alone.",
			Default: item.String("fromInput"), Choices: []string{"fromInput", "customKey"}, Since: keySince,
		},
		{Path: "sessionKey", Doc: "The session's key.", Since: keySince, When: node.When{"sessionIdType": {"customKey"}}},
		{
			Path: "contextWindowLength", Doc: "The model gets twice this many of the latest messages, or all of them for 0.",
			Default: item.Number(5), Since: windowSince,
		},
	}
}

// program takes the same versions as sessionParameters.
func program(s store, keySince, windowSince float64) node.Program {
	return node.Program{Service: chat.MemoryService{}, Each: func(c *node.Context) error {
		conversation := session{key: keyOf(c, keySince)}
		if c.Node.Version >= windowSince {
			conversation.window = 2 * max(c.Int("contextWindowLength"), 0)
		}
		if c.Err() != nil {
			return c.Err()
		}
		if exchange, keeps := c.Request.(chat.Keep); keeps {
			return s.keep(c, conversation, withoutFiles(exchange))
		}
		messages, err := s.recall(c, conversation)
		if err == nil {
			chat.Recalled(c, conversation.latest(messages))
		}
		return err
	}}
}

// latest returns the window. Providers refuse a tool's result whose call is not before it.
func (s session) latest(messages []chat.Message) []chat.Message {
	if s.window > 0 {
		messages = messages[max(len(messages)-s.window, 0):]
	}
	for len(messages) > 0 && messages[0].From == chat.ToolResult {
		messages = messages[1:]
	}
	return messages
}

func withoutFiles(exchange []chat.Message) []chat.Message {
	exchange = slices.Clone(exchange)
	for i := range exchange {
		exchange[i].Files = nil
	}
	return exchange
}

var errNoSession = errors.New("there is no session: the memory needs a sessionId in the item, or a key of its own that is not empty")

// keyOf reads a session's key, and reports through c.Fail.
func keyOf(c *node.Context, since float64) string {
	key, suffix := c.Item().Object().Get("sessionId"), ""
	if c.Node.Version < since || c.Text("sessionIdType") == "customKey" {
		key = c.Value("sessionKey")
	} else if c.Node.Version >= nodetype.SessionScopedSince {
		suffix = "__" + scopeOf(c.Node.Name)
	}
	if _, isObject := key.(*item.Object); isObject { // as text, all objects are alike, and strangers would share a session
		return item.JSON(key) + suffix
	}
	if item.Text(key) == "" {
		c.Fail(errNoSession)
	}
	return item.Text(key) + suffix
}

// scopeOf writes a node's name as n8n does in a shared table's session_id.
func scopeOf(name string) string {
	var scope strings.Builder
	for _, r := range name {
		if r == '-' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
			scope.WriteRune(r)
		} else {
			scope.WriteString(strings.Repeat("_", max(utf16.RuneLen(r), 1)))
		}
	}
	return scope.String()
}
