package streams

import (
	"context"
	"crypto/rand"
	"errors"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/belay-engine/belay/pkg/pb"
)

// ERASURES holds each erasure from before its first step until its last, so that any scheduler can finish it.
const erasuresSubject = "belay.erasures."

// NoteErasure returns once the erasure is on disk.
func (s *Streams) NoteErasure(ctx context.Context, erasure *pb.Erasure) error {
	return s.erasures.publish(ctx, &nats.Msg{Subject: erasuresSubject + rand.Text(), Data: pb.Encode(erasure)})
}

// HasErasures reports whether any is unfinished.
func (s *Streams) HasErasures(ctx context.Context) (bool, error) {
	state, err := s.erasures.state(ctx)
	return state.Msgs > 0, err
}

// ErasuresAfter returns the unfinished erasures after a position, as one, and the position of the last of them.
func (s *Streams) ErasuresAfter(ctx context.Context, position uint64) (*pb.Erasure, uint64, error) {
	all := &pb.Erasure{}
	for {
		message, err := s.erasures.handle.GetMsg(ctx, position+1, jetstream.WithGetMsgSubject(erasuresSubject+"*"))
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			return all, position, nil
		}
		var one pb.Erasure
		if err == nil {
			err = s.decode(ctx, message, &one)
		}
		if err != nil {
			return nil, 0, err
		}
		all.Executions, all.Letters = append(all.Executions, one.Executions...), append(all.Letters, one.Letters...)
		all.SweepsLetters, position = all.SweepsLetters || one.SweepsLetters, message.Sequence
	}
}

// FinishErasures removes those up to a position.
func (s *Streams) FinishErasures(ctx context.Context, position uint64) error {
	return s.erasures.handle.Purge(ctx, jetstream.WithPurgeSequence(position+1))
}

// IsReplicated reports whether the streams have replicas, and so Raft logs, which no client can make forget.
func (s *Streams) IsReplicated() bool { return s.config.Replicas > 1 }
