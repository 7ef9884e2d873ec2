package streams

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"math"
	"strconv"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"
)

// CONVERSATIONS holds one message for each session of Simple Memory, under its workflow. Each change
// stores that again, so the stream's order is that of last use, and its first messages are the ones to drop.
const conversationsSubject = "belay.conversations."

// ConversationLimits bounds CONVERSATIONS. 0 is no bound.
type ConversationLimits struct {
	// Idle is how long a session lasts after its last change.
	Idle  time.Duration
	Bytes int64
}

func conversationsOf(workflowID string) string {
	sum := sha256.Sum256([]byte(workflowID)) // an id need not be fit for a subject
	return conversationsSubject + hex.EncodeToString(sum[:12]) + "."
}

// ConversationRoom is the most that a session's data can be.
func (s *Streams) ConversationRoom() int { return s.room() }

// Conversation returns a session's data, or nil. Its name must be fit for a subject.
func (s *Streams) Conversation(ctx context.Context, workflowID, name string) ([]byte, error) {
	message, err := s.conversation(ctx, conversationsOf(workflowID)+name)
	if err != nil {
		return nil, err
	}
	return message.Data, nil
}

func (s *Streams) conversation(ctx context.Context, subject string) (*jetstream.RawStreamMsg, error) {
	message, err := s.conversations.last(ctx, subject)
	if errors.Is(err, ErrNotFound) {
		return &jetstream.RawStreamMsg{Subject: subject}, nil
	}
	return message, err
}

// ChangeConversation is ChangeKey for a session. The function returns nil to leave it as it is.
func (s *Streams) ChangeConversation(ctx context.Context, workflowID, name string, change func(old []byte) ([]byte, error)) error {
	return s.replaceConversation(ctx, conversationsOf(workflowID)+name, change, func(stored *jetstream.RawStreamMsg) *nats.Msg {
		message := &nats.Msg{Subject: stored.Subject, Header: nats.Header{jetstream.ExpectedLastSubjSeqHeader: {strconv.FormatUint(stored.Sequence, 10)}}}
		if idle := s.config.Conversations.Idle; idle > 0 {
			message.Header.Set(jetstream.MsgTTLHeader, max(idle, time.Second).String())
		}
		return message
	})
}

// ChangeConversations changes each of a workflow's sessions, with no effect on how long it lasts. It reports whether there are any.
func (s *Streams) ChangeConversations(ctx context.Context, workflowID string, change func(old []byte) ([]byte, error)) (bool, error) {
	// They go by name, because one that is in use keeps moving to the stream's end.
	st, err := s.named(ctx, ConversationsStream)
	if err != nil {
		return false, err
	}
	info, err := st.handle.Info(ctx, jetstream.WithSubjectFilter(conversationsOf(workflowID)+"*"))
	if err != nil {
		return false, err
	}
	changes, ctx := errgroup.WithContext(ctx)
	changes.SetLimit(readers)
	for subject := range info.State.Subjects {
		changes.Go(func() error {
			return s.replaceConversation(ctx, subject, change, func(stored *jetstream.RawStreamMsg) *nats.Msg { return moved(stored, false) })
		})
	}
	return len(info.State.Subjects) > 0, changes.Wait()
}

// replaceConversation has successor give the conditional message that takes a stored one's place.
func (s *Streams) replaceConversation(
	ctx context.Context, subject string, change func([]byte) ([]byte, error), successor func(*jetstream.RawStreamMsg) *nats.Msg,
) error {
	return untilUncontested(ctx, func() error {
		stored, err := s.conversation(ctx, subject)
		if err != nil {
			return err
		}
		message := successor(stored)
		if message.Data, err = change(stored.Data); err != nil || message.Data == nil {
			return backoff.Permanent(err)
		}
		return s.conversations.publish(ctx, message)
	})
}

// DropConversations removes a workflow's sessions.
func (s *Streams) DropConversations(ctx context.Context, workflowID string) error {
	return s.conversations.handle.Purge(ctx, jetstream.WithPurgeSubject(conversationsOf(workflowID)+"*"))
}

// BeginConversations covers all that has been removed from the sessions so far.
func (w *Sweep) BeginConversations(ctx context.Context) error {
	if w.streams.config.InMemory {
		return nil
	}
	return w.begin(ctx, swept{ConversationsStream, conversationsSubject + "0.0", everyMessage})
}

// pruneConversations drops the sessions that have been idle longest, until the rest fit. Each round drops half of what
// their average size calls for, since the first may be far larger than the rest.
func (s *Streams) pruneConversations(ctx context.Context) error {
	for limit := uint64(s.config.Conversations.Bytes); ; {
		state, err := s.conversations.state(ctx)
		if err != nil || limit == 0 || state.Bytes <= limit {
			return err
		}
		excess := uint64(math.Ceil(float64(state.Msgs) * float64(state.Bytes-limit) / float64(state.Bytes) / 2))
		if err := s.conversations.handle.Purge(ctx, jetstream.WithPurgeSequence(state.FirstSeq+excess)); err != nil {
			return err
		}
	}
}
