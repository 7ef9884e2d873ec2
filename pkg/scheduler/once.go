package scheduler

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/streams"
)

const (
	// keyLasts is how long an Idempotency-Key names one execution.
	keyLasts = 24 * time.Hour
	// verdictWaits is how long a repeat waits to learn whether the first call's execution frees the key.
	verdictWaits = 5 * time.Second
)

// startOnce is start for a call with a de-duplication key. The key only reserves
// an id. A repeat that finds no trace of that execution enqueues it again, so a
// scheduler that dies between the two steps loses nothing.
func (s *Scheduler) startOnce(ctx context.Context, call admitted, key string) (node.Response, error) {
	mine := &pb.Admitted{Id: call.draft.Start().Id, Since: call.draft.Since(), BodyHash: call.bodyHash}
	if call.answeredAtOnce() {
		mine.SealedResponse = s.Environment.SealResponse(call.admission.Response)
	}
	for {
		first, err := s.reserve(ctx, call, key, mine)
		if err != nil {
			return node.Response{}, err
		}
		if first.Id == mine.Id {
			// A repeat's task may be the one that runs, and the notice go to that caller.
			return s.startRemembered(ctx, call, lookEvery/8)
		}
		response, err := s.repeat(ctx, call, first)
		if err != nil || !s.isFreed(ctx, call, first, response) {
			return response, err
		}
		if err := s.Ledger.Release(ctx, call.scoped(key), pb.Encode(first)); err != nil {
			return node.Response{}, fmt.Errorf("%w: %w", ErrUnavailable, err)
		}
	}
}

func (s *Scheduler) startRemembered(ctx context.Context, call admitted, firstLook time.Duration) (node.Response, error) {
	call.draft.Start().Remember = int64(keyLasts)
	return s.start(ctx, call, firstLook, func(*pb.Caller) func(*pb.Head) *pb.Answer { return firstAnswer })
}

func firstAnswer(head *pb.Head) *pb.Answer {
	if head.GetSealedFirstAnswer() == nil {
		return nil
	}
	return &pb.Answer{SealedResponse: head.SealedFirstAnswer}
}

// repeat answers a call whose key an earlier one has taken.
func (s *Scheduler) repeat(ctx context.Context, call admitted, first *pb.Admitted) (response node.Response, err error) {
	if first.BodyHash != nil && call.bodyHash != nil && !bytes.Equal(first.BodyHash, call.bodyHash) {
		return node.Message(http.StatusUnprocessableEntity, "This Idempotency-Key has been used for a call with another body."), nil
	}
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
	call.draft = s.Environment.Draft(call.route.Plan, &pb.Start{Id: first.Id, Mode: call.draft.Start().Mode}, first.Since)
	call.draft.Conceal(secrets...)
	if first.Letter != 0 {
		replays(call.draft.Start(), first.Letter)
	}
	return s.startRemembered(ctx, call, 0)
}

// isFreed reports whether the first call's execution has given the key up, so that this call may have it.
// Only one that has refused its caller can, and it is given a little time to end.
func (s *Scheduler) isFreed(ctx context.Context, call admitted, first *pb.Admitted, response node.Response) bool {
	if first.SealedResponse != nil || !call.unattended && !engine.IsRefusal(response.Status) {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, verdictWaits)
	defer cancel()
	for pause := time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
		head, forgotten, _ := s.head(ctx, first.Id) // while the ledger is down, the key stays taken
		if forgotten || head.GetSummary().GetStatus().Ended() {
			return head.GetFreesKey()
		}
		if answer := firstAnswer(head); answer != nil {
			if given, err := s.Environment.OpenResponse(answer.SealedResponse); err != nil || !engine.IsRefusal(given.Status) {
				return false
			}
		}
		if !streams.Pause(ctx, pause) {
			return false
		}
	}
}

func (c admitted) scoped(key string) string {
	sum := sha256.Sum256([]byte(c.route.Plan.ID + "\x00" + c.route.Path + "\x00" + key))
	return hex.EncodeToString(sum[:])
}

func (s *Scheduler) reserve(ctx context.Context, call admitted, key string, mine *pb.Admitted) (*pb.Admitted, error) {
	ctx, cancel := context.WithTimeout(ctx, admitTimeout)
	defer cancel()
	stands, err := s.Ledger.Reserve(ctx, call.scoped(key), pb.Encode(mine), keyLasts)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	first := &pb.Admitted{}
	return first, proto.Unmarshal(stands, first)
}

// hashBody goes by what the workflow is given, so that white space or a new multipart boundary makes no other body.
func hashBody(items []item.Item) []byte {
	digest := sha256.New()
	for _, it := range items {
		digest.Write(item.AppendJSON(nil, it.Object().Get("body")))
		for _, file := range it.Files {
			fmt.Fprintf(digest, "%q %d ", file.Property, len(file.Data))
			digest.Write(file.Data)
		}
	}
	return digest.Sum(nil)[:16]
}
