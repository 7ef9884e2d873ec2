package runner

import (
	"context"

	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/conversation"
)

// Conversation implements node.Host.
func (s *services) Conversation(key string) node.Conversation {
	env, start := s.ops.env, s.ops.state.Start
	agent, _ := s.ops.slot.Caller()
	name := conversation.Session{WorkflowID: start.WorkflowId, Key: key, Place: journal.Key(start.Root, agent.First(), 0)}
	return session{conversation.Store{Sessions: env.Conversations, Keyring: env.Keyring}, name, start.Id}
}

// session is a node.Conversation, as one execution has it.
type session struct {
	store     conversation.Store
	name      conversation.Session
	execution uint64
}

func (s session) Exchanges(ctx context.Context) ([][]byte, error) {
	return s.store.Exchanges(ctx, s.name)
}

func (s session) Add(ctx context.Context, idempotencyKey string, exchange []byte, length int) error {
	return s.store.Add(ctx, s.name, idempotencyKey, &pb.Exchange{Execution: s.execution, Messages: exchange}, length)
}
