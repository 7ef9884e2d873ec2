package streams

import (
	"context"
	"strings"

	"github.com/nats-io/nats.go"
	"google.golang.org/protobuf/proto"

	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/group"
)

// Notices go over plain NATS. They only save time: what they say is in the ledger too.

// SendAnswer tells the scheduler that holds a caller. An answer too large for a
// message is left out, and the scheduler reads it from the ledger.
func (s *Streams) SendAnswer(inbox string, answer *pb.Answer) {
	if !s.FitsNotice(answer) {
		answer = &pb.Answer{Call: answer.Call, InLedger: true, Size: int64(len(answer.SealedResponse))}
	}
	s.answers.Post(notice{inbox, pb.Encode(answer)})
}

type notice struct {
	subject string
	data    []byte
}

// sendNotices lets notices share a write to the connection, which wakes NATS and then their receivers only once.
func (s *Streams) sendNotices(calls []*group.Call[notice]) {
	for _, call := range calls {
		_ = s.conn.Publish(call.Request.subject, call.Request.data)
	}
}

// PaceAnswers names the count of executions that may soon answer. The more there are, the more answers go together.
func (s *Streams) PaceAnswers(running func() int) { s.answers.PaceBy(running) }

// FitsNotice reports whether SendAnswer can carry an answer whole.
func (s *Streams) FitsNotice(answer *pb.Answer) bool {
	return len(answer.SealedResponse) < int(s.conn.MaxPayload())-headerRoom
}

// ReceiveAnswers returns a new inbox, whose answers go to take until ctx ends.
func (s *Streams) ReceiveAnswers(ctx context.Context, take func(*pb.Answer)) (string, error) {
	inbox := s.conn.NewInbox()
	return inbox, s.subscribe(ctx, inbox, func(data []byte) {
		if answer := (&pb.Answer{}); proto.Unmarshal(data, answer) == nil {
			take(answer)
		}
	})
}

// SendStop tells the worker that runs an execution to stop it now.
func (s *Streams) SendStop(id uint64, reason string) {
	_ = s.conn.Publish(stopSubject, []byte(journal.FormatID(id)+" "+reason))
}

// ReceiveStops passes those notices to take until ctx ends.
func (s *Streams) ReceiveStops(ctx context.Context, take func(id uint64, reason string)) error {
	return s.subscribe(ctx, stopSubject, func(data []byte) {
		text, reason, _ := strings.Cut(string(data), " ")
		if id, err := journal.ParseID(text); err == nil {
			take(id, reason)
		}
	})
}

func (s *Streams) subscribe(ctx context.Context, subject string, take func([]byte)) error {
	subscription, err := s.conn.Subscribe(subject, func(message *nats.Msg) { take(message.Data) })
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = subscription.Unsubscribe() })
	return s.conn.Flush()
}
