package scheduler

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/pb"
)

// keyLasts is how long an Idempotency-Key names one execution.
const keyLasts = 24 * time.Hour

// startOnce is start for a call with an Idempotency-Key. The key only reserves
// an id. A repeat that finds no trace of that execution enqueues it again, so a
// scheduler that dies between the two steps loses nothing.
func (s *Scheduler) startOnce(ctx context.Context, call admitted, key string) (node.Response, error) {
	mine := &pb.Admitted{Id: call.draft.Start().Id, Since: call.draft.Since()}
	atOnce := call.answeredAtOnce()
	if atOnce {
		mine.SealedResponse = s.Environment.SealResponse(call.admission.Response)
	}
	first, err := s.reserve(ctx, call, key, mine)
	if err != nil {
		return node.Response{}, fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	firstAnswer := func(head *pb.Head) *pb.Answer {
		if head.GetSealedFirstAnswer() == nil {
			return nil
		}
		return &pb.Answer{SealedResponse: head.SealedFirstAnswer}
	}
	firstLook := lookEvery
	if first.Id != mine.Id {
		if first.SealedResponse != nil {
			if call.admission.Response, err = s.Environment.OpenResponse(first.SealedResponse); err != nil {
				return node.Response{}, err
			}
		}
		head, forgotten, err := s.head(ctx, first.Id)
		if err != nil {
			return node.Response{}, err
		}
		if head != nil || forgotten {
			var answer *pb.Answer
			if first.SealedResponse == nil && !call.unattended {
				answer, err = s.await(ctx, first.Id, nil, 0, firstAnswer)
			}
			return s.compose(first.Id, call.admission.Response, answer, err)
		}
		secrets := call.draft.Secrets()
		call.draft, firstLook = s.Environment.Draft(call.route.Plan, &pb.Start{Id: first.Id, Mode: call.draft.Start().Mode}, first.Since), 0
		if call.draft.Conceal(secrets...); first.Letter != 0 {
			replays(call.draft.Start(), first.Letter)
		}
	} else if !atOnce {
		firstLook = lookEvery / 8 // a repeat's task may be the one that runs, and the notice go to that caller
	}
	call.draft.Start().Remember = int64(keyLasts)
	return s.start(ctx, call, firstLook, func(*pb.Caller) func(*pb.Head) *pb.Answer { return firstAnswer })
}

func (s *Scheduler) reserve(ctx context.Context, call admitted, key string, mine *pb.Admitted) (*pb.Admitted, error) {
	ctx, cancel := context.WithTimeout(ctx, admitTimeout)
	defer cancel()
	scoped := sha256.Sum256([]byte(call.route.Plan.ID + "\x00" + call.route.Path + "\x00" + key))
	stands, err := s.Ledger.Reserve(ctx, hex.EncodeToString(scoped[:]), pb.Encode(mine), keyLasts)
	if err != nil {
		return nil, err
	}
	first := &pb.Admitted{}
	return first, proto.Unmarshal(stands, first)
}
