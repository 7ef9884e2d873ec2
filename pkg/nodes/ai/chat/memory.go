package chat

import (
	"encoding/json"
	"fmt"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
)

// MemoryService is the Service of a memory. Its function finds a Recall or a Keep as its Request.
type MemoryService struct{}

// Role implements node.Service.
func (MemoryService) Role() node.Role { return node.AsMemory }

// Recall asks a memory for its session's latest messages. The memory calls Recalled.
type Recall struct{}

// Identity implements node.Request.
func (Recall) Identity() []byte { return []byte("recall") }

// Shown implements node.Request.
func (Recall) Shown() item.Value { return nil }

// Keep asks a memory to add one exchange to its session.
type Keep []Message

// Identity implements node.Request.
func (k Keep) Identity() []byte { return encode(k) }

// Shown implements node.Request.
func (k Keep) Shown() item.Value { return ShownAll(k) }

// Recalled ends a memory's function with messages, oldest first.
func Recalled(c *node.Context, messages []Message) { emitEncoded(c, encode(messages)) }

// Memory names a node's memory, or is "" for none.
type Memory string

// Recall returns the conversation so far. The memory's expressions see the given item.
func (m Memory) Recall(c *node.Context, seen item.Item) (messages []Message, err error) {
	if m == "" {
		return nil, nil
	}
	given, err := c.Host.CallSubNode(node.SubCall{Node: string(m), Item: seen, Request: Recall{}})
	if err != nil || len(given) == 0 {
		return nil, err
	}
	if err := json.Unmarshal(encodedIn(given[0]), &messages); err != nil {
		return nil, fmt.Errorf("what %q recalled cannot be read: %w", m, err)
	}
	return messages, nil
}

// Keep adds an exchange to the conversation.
func (m Memory) Keep(c *node.Context, seen item.Item, exchange []Message) (err error) {
	if m != "" {
		_, err = c.Host.CallSubNode(node.SubCall{Node: string(m), Item: seen, Request: Keep(exchange)})
	}
	return err
}
