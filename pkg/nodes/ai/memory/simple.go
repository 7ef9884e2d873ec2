package memory

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/node/nodetype"
	"github.com/belay-engine/belay/pkg/nodes/ai/chat"
)

func simpleSpec() node.Spec {
	const keySince, windowSince = nodetype.SessionChoiceSince, 0
	return node.Spec{
		Type: "@n8n/n8n-nodes-langchain.memoryBufferWindow", Name: "Simple Memory", Versions: []float64{1, 1.1, 1.2, 1.3, 1.4},
		Doc: "Keeps an agent's conversations in Belay's own store. A workflow's nodes share a session if they have the same key.\n\n" +
			"Unlike n8n: every worker sees the same sessions, and they survive restarts. [Agents](agents.md#memory) has their limits.",
		Parameters: slices.Concat([]node.Parameter{
			{Path: "sessionKey", Doc: "The session's key.", Default: item.String("chat_history"), Before: nodetype.SessionFromItemSince},
			{Path: "sessionKey", Doc: "The session's key.", Default: item.String("={{ $json.sessionId }}"), Since: nodetype.SessionFromItemSince, Before: keySince},
		}, sessionParameters(keySince, windowSince)),
		Compile: func(*node.Config) (node.Program, error) {
			return program(simple{}, keySince, windowSince), nil
		},
	}
}

// simple is the store of Simple Memory.
type simple struct{}

func (simple) recall(c *node.Context, s session) (messages []chat.Message, err error) {
	recorded, err := c.Do(node.Operation{
		Summary: "read Simple Memory", Request: [][]byte{[]byte(s.key)}, Effect: node.Read, Internal: true,
		Send: func(ctx context.Context, _ string) ([]byte, error) {
			exchanges, err := c.Host.Conversation(s.key).Exchanges(ctx)
			if err != nil {
				return nil, err
			}
			var all []chat.Message
			for _, encoded := range exchanges {
				var exchange []chat.Message
				if err := json.Unmarshal(encoded, &exchange); err != nil {
					return nil, fmt.Errorf("the session cannot be read: %w", err)
				}
				all = append(all, exchange...)
			}
			return json.Marshal(s.latest(all)) // the journal needs no more
		},
	})
	if err != nil || recorded == nil {
		return nil, err
	}
	err = json.Unmarshal(recorded, &messages)
	return messages, err
}

func (simple) keep(c *node.Context, s session, exchange []chat.Message) error {
	encoded, isWhole, err := fitted(exchange)
	if err != nil {
		return err
	}
	if !isWhole {
		c.World.Log(fmt.Sprintf("%s kept a shortened exchange, as its limit for one is %d bytes", c.Node.Name, mostExchangeBytes))
	}
	length := s.window / 2
	if length == 0 {
		length = math.MaxInt32
	}
	_, err = c.Do(node.Operation{
		Summary: "add to Simple Memory", Request: [][]byte{[]byte(s.key), encoded}, Effect: node.Idempotent, Internal: true,
		Send: func(ctx context.Context, key string) ([]byte, error) {
			return []byte("{}"), c.Host.Conversation(s.key).Add(ctx, key, encoded, length)
		},
	})
	return err
}

// mostExchangeBytes is half a session, so that one exchange never pushes all the others out.
const mostExchangeBytes = 256 << 10

const cutMark = " [the rest was too long to remember]"

// fitted encodes an exchange. The agent has done its work by now, so one that is too large is shortened and not refused:
// first by its tool calls, and then by the ends of its longest texts.
func fitted(exchange []chat.Message) (encoded []byte, isWhole bool, err error) {
	if encoded, err = json.Marshal(exchange); err != nil || len(encoded) <= mostExchangeBytes {
		return encoded, true, err
	}
	var spoken []chat.Message
	for _, message := range exchange {
		if message.From != chat.ToolResult && message.Calls == nil {
			spoken = append(spoken, chat.Message{From: message.From, Text: message.Text})
		}
	}
	for longest := mostExchangeBytes; ; longest = longest * 3 / 4 {
		for i, message := range spoken {
			if len(message.Text) > longest+len(cutMark) {
				spoken[i].Text = strings.ToValidUTF8(message.Text[:longest], "") + cutMark
			}
		}
		if encoded, err = json.Marshal(spoken); err != nil || len(encoded) <= mostExchangeBytes || longest == 0 {
			return encoded, false, err
		}
	}
}
