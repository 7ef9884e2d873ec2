package conversation

import (
	"context"
	"sync"

	"github.com/cenkalti/backoff/v4"
)

// InMemory is Sessions for a run with no streams, as in `belay test`. The zero value is ready.
type InMemory struct {
	mu     sync.Mutex
	sealed map[string][]byte
}

// Conversation implements Sessions.
func (m *InMemory) Conversation(_ context.Context, workflowID, name string) ([]byte, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.sealed[workflowID+"."+name], nil
}

// ChangeConversation implements Sessions.
func (m *InMemory) ChangeConversation(_ context.Context, workflowID, name string, change func(old []byte) ([]byte, error)) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.sealed == nil {
		m.sealed = map[string][]byte{}
	}
	sealed, err := change(m.sealed[workflowID+"."+name])
	if sealed != nil {
		m.sealed[workflowID+"."+name] = sealed
	}
	return backoff.Permanent(err)
}

// ConversationRoom implements Sessions.
func (*InMemory) ConversationRoom() int { return mostBytes }
