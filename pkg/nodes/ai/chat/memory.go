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
type Recall struct {
	// settings are the memory's parameters. With others, as in a replay of an edited version, it may be another session.
	settings *item.Object
}

// Identity implements node.Request.
func (r Recall) Identity() []byte { return item.AppendJSON([]byte("recall"), r.settings) }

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

// Memory is a node's memory. The zero value stands for none.
type Memory struct {
	Name       string
	Parameters *item.Object
}

// Recall returns the conversation so far. The memory's expressions see the given item.
func (m Memory) Recall(c *node.Context, seen item.Item) (messages []Message, err error) {
	if m.Name == "" {
		return nil, nil
	}
	given, err := c.Host.CallSubNode(node.SubCall{Node: m.Name, Item: seen, Request: Recall{m.Parameters}})
	if err != nil || len(given) == 0 {
		return nil, err
	}
	if err := json.Unmarshal(encodedIn(given[0]), &messages); err != nil {
		return nil, fmt.Errorf("what %q recalled cannot be read: %w", m.Name, err)
	}
	return messages, nil
}

// Keep adds an exchange to the conversation.
func (m Memory) Keep(c *node.Context, seen item.Item, exchange []Message) (err error) {
	if m.Name != "" {
		_, err = c.Host.CallSubNode(node.SubCall{Node: m.Name, Item: seen, Request: Keep(exchange)})
	}
	return err
}
