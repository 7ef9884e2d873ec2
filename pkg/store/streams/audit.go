package streams

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/protobuf/proto"

	"github.com/belay-engine/belay/pkg/pb"
)

const auditSubject = "belay.audit."

// Audit is the audit log. Only schedulers open it.
type Audit struct{ streams *Streams }

// OpenAudit creates the log if it is missing, and has it keep entries for an age.
func (s *Streams) OpenAudit(ctx context.Context, age time.Duration) (Audit, error) {
	config := jetstream.StreamConfig{
		Name: AuditStream, Subjects: []string{auditSubject + "*"}, MaxMsgsPerSubject: 1, MaxAge: age, Replicas: s.config.Replicas,
	}
	if s.config.InMemory {
		config.Storage = jetstream.MemoryStorage
	}
	if _, err := s.js.CreateOrUpdateStream(ctx, config); err != nil {
		return Audit{}, fmt.Errorf("nats: setting up stream %s: %w", AuditStream, err)
	}
	return Audit{s}, nil
}

// Write returns once an entry is durable. It replaces an earlier one of the same id.
func (a Audit) Write(ctx context.Context, entry *pb.AuditEntry) error {
	_, err := a.streams.js.Publish(ctx, auditSubject+entry.Id, pb.Encode(entry))
	return err
}

// Read returns the entries written before a position, the latest first; 0 is the log's end.
// Next is the position for the following page, or 0 if there is none.
func (a Audit) Read(ctx context.Context, before uint64, limit int) (entries []*pb.AuditEntry, next uint64, err error) {
	handle, err := a.streams.js.Stream(ctx, AuditStream)
	if err != nil {
		return nil, 0, err
	}
	state := handle.CachedInfo().State
	if before == 0 || before > state.LastSeq {
		before = state.LastSeq + 1
	}
	for position := before - 1; position >= max(state.FirstSeq, 1); position-- {
		message, err := handle.GetMsg(ctx, position)
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			continue // replaced by its outcome
		} else if err != nil {
			return nil, 0, err
		}
		if len(entries) == limit {
			return entries, position + 1, nil
		}
		entry := &pb.AuditEntry{}
		if err := proto.Unmarshal(message.Data, entry); err != nil {
			return nil, 0, err
		}
		entries = append(entries, entry)
	}
	return entries, 0, nil
}
