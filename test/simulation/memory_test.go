package simulation

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/nodes/ai/chat"
	"github.com/belay-engine/belay/pkg/nodes/ai/memory"
	"github.com/belay-engine/belay/pkg/pb"
)

// simpleMemory is the real node, with an instant of its own for each call.
func simpleMemory() node.Spec {
	specs := memory.Specs(nil)
	spec := specs[slices.IndexFunc(specs, func(spec node.Spec) bool { return spec.Name == "Simple Memory" })]
	compile := spec.Compile
	spec.Compile = func(config *node.Config) (node.Program, error) {
		program, err := compile(config)
		program.Each = inTurn(program.Each)
		return program, err
	}
	return spec
}

func (s stores) ConversationRoom() int { return s.world.sessions.ConversationRoom() }

func (s stores) Conversation(ctx context.Context, workflowID, name string) (sealed []byte, err error) {
	lookErr := s.look("recalling", func(w *world) error {
		sealed, err = w.sessions.Conversation(ctx, workflowID, name)
		return nil
	})
	return sealed, cmp.Or(lookErr, err)
}

// ChangeConversation kills one worker in five that has added an exchange, as the usual faults seldom strike just there.
func (s stores) ChangeConversation(ctx context.Context, workflowID, name string, change func([]byte) ([]byte, error)) (err error) {
	var dies bool
	lost := s.change("remembering", func(w *world) {
		err = w.sessions.ChangeConversation(ctx, workflowID, name, func(old []byte) ([]byte, error) {
			sealed, err := change(old)
			w.noteSession(sealed)
			dies = sealed != nil && w.random.IntN(5) == 0
			return sealed, err
		})
	})
	if dies && s.draining.Err() == nil {
		s.world.locked(func() {
			s.world.log("%s: crash after remembering", s.name)
			s.world.spawn()
		})
		s.kill()
		return errDead
	}
	return cmp.Or(lost, err)
}

// noteSession looks at a session that is about to be stored. It is nil if the session stays as it was.
func (w *world) noteSession(sealed []byte) {
	if sealed == nil {
		w.seen["exchange given again"]++
		return
	}
	var session pb.Conversation
	var messages []chat.Message
	err := w.env.Keyring.OpenMessage(sealed, &session)
	if err == nil {
		err = json.Unmarshal(session.Exchanges[len(session.Exchanges)-1].Messages, &messages)
	}
	if err != nil {
		w.breaks(2, "a session cannot be read: %v", err)
		return
	}
	answer, _ := item.Parse(messages[len(messages)-1].Text)
	ticket := item.Text(item.At(answer, "ticket"))
	for _, earlier := range session.Exchanges[:len(session.Exchanges)-1] {
		if bytes.Contains(earlier.Messages, []byte(`\"`+ticket+`\"`)) {
			w.breaks(2, "a session has the answer %s twice", ticket)
		}
	}
	w.seen["exchange"]++
	w.remembered[ticket] = true
}

// auditRemembered checks that an answer which left an agent is in its memory. A replay may have been told to skip that write.
func (w *world) auditRemembered(summary *pb.Summary, n *workflow.Node, answer item.Item) {
	hasMemory := w.plans[summary.VersionId].Node(n.Name+" memory") != nil
	if ticket := answer.Object().Text("ticket"); hasMemory && !w.remembered[ticket] && !w.requestsDiffer {
		w.breaks(6, "execution %d gave the answer %s, and its memory never had it", summary.Id, ticket)
	}
}
