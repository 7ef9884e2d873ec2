package streams

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go"
	"google.golang.org/protobuf/proto"

	"github.com/belay-engine/belay/pkg/pb"
)

const rollCallSubject = "belay.rollcall"

// AnswerRollCalls has a worker answer until ctx ends. Nothing is sent unless someone asks.
func (s *Streams) AnswerRollCalls(ctx context.Context, describe func() *pb.Presence) error {
	return s.subscribe(ctx, rollCallSubject, func(inbox []byte) { _ = s.conn.Publish(string(inbox), pb.Encode(describe())) })
}

// RollCall returns the workers that answer within a time.
func (s *Streams) RollCall(ctx context.Context, within time.Duration) ([]*pb.Presence, error) {
	answers, err := s.conn.SubscribeSync(s.conn.NewInbox())
	if err != nil {
		return nil, err
	}
	defer func() { _ = answers.Unsubscribe() }()
	if err := s.conn.Publish(rollCallSubject, []byte(answers.Subject)); err != nil {
		return nil, err
	}
	var present []*pb.Presence
	for deadline := time.Now().Add(within); ctx.Err() == nil; {
		message, err := answers.NextMsg(time.Until(deadline))
		if errors.Is(err, nats.ErrTimeout) {
			return present, nil
		} else if err != nil {
			return nil, err
		}
		if worker := (&pb.Presence{}); proto.Unmarshal(message.Data, worker) == nil {
			present = append(present, worker)
		}
	}
	return nil, context.Cause(ctx)
}
