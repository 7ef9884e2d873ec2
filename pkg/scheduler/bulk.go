package scheduler

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"github.com/belay-engine/belay/pkg/store/deadletter"
)

// sideBySide bounds the executions or dead letters that one bulk request works on at once.
const sideBySide = 64

// BulkReplay is an operator's wish to replay many dead letters.
type BulkReplay struct {
	IDs  []uint64
	Each ReplayRequest
	// Rate is how many replays may start in a second, and MaxFailures how many may fail in a row.
	Rate        float64
	MaxFailures int
}

// Result is what became of a dead letter in a bulk replay.
type Result string

// The results. Waiting is a replay that has begun a long wait, and Ready one that a dry run would have started.
const (
	Resolved Result = "resolved"
	Failed   Result = "failed"
	Waiting  Result = "waiting"
	Skipped  Result = "skipped"
	Ready    Result = "ready"
)

// Outcome is a dead letter's result, with its replay if one started.
type Outcome struct {
	ID, Execution uint64
	Result        Result
	Reason        string
	// err is a failure of Belay's own, which ends the bulk replay.
	err error
}

// ReplayAll replays dead letters in order, and reports each outcome from the
// caller's goroutine. Its error says why it left some alone.
//
// At first no more replays are under way than may fail, and each success makes
// room for another. So an outage that is not over costs MaxFailures alerts, whatever the rate.
func (s *Scheduler) ReplayAll(ctx context.Context, bulk BulkReplay, report func(Outcome)) error {
	pace := rate.NewLimiter(rate.Limit(bulk.Rate), 1)
	outcomes := make(chan Outcome)
	// Ending admitting stops the replays that wait for their turn, and leaves those under way to be reported.
	admitting, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	underWay, failures, successes := 0, 0, 0
	for left := bulk.IDs; ; {
		for len(left) > 0 && admitting.Err() == nil && underWay < min(bulk.MaxFailures-failures+successes, sideBySide) {
			request := bulk.Each
			request.ID, left = left[0], left[1:]
			underWay++
			go func() { outcomes <- s.replayInTurn(ctx, request, func() error { return pace.Wait(admitting) }) }()
		}
		if underWay == 0 {
			return context.Cause(admitting)
		}
		outcome := <-outcomes
		underWay--
		if outcome.err != nil {
			stop(outcome.err)
			continue
		}
		switch report(outcome); outcome.Result {
		case Resolved:
			failures, successes = 0, successes+1
		case Failed:
			if failures, successes = failures+1, 0; failures >= bulk.MaxFailures && len(left)+underWay > 0 {
				stop(fmt.Errorf("%d replays failed in a row; the last with: %s", failures, outcome.Reason))
			}
		}
	}
}

func (s *Scheduler) replayInTurn(ctx context.Context, request ReplayRequest, awaitTurn func() error) Outcome {
	if !request.DryRun {
		if err := awaitTurn(); err != nil {
			return Outcome{err: err}
		}
	}
	skipped := Outcome{ID: request.ID, Result: Skipped}
	request.onlySettled = true
	var replay Replay
	_, err := s.Letters.Get(ctx, request.ID, false)
	if err == nil {
		replay, err = s.Replay(ctx, request)
	}
	switch {
	case errors.Is(err, deadletter.ErrNoLetter), errors.Is(err, ErrCannotReplay):
		skipped.Reason = err.Error()
		return skipped
	case err != nil:
		return Outcome{err: err}
	case len(replay.Unsettled) > 0:
		skipped.Reason = fmt.Sprintf("%s is in doubt; settle it first", replay.Unsettled[0].Summary)
		return skipped
	case replay.NeedsConfirmation && !request.Confirm:
		skipped.Reason = replay.Objection()
		return skipped
	case request.DryRun:
		return Outcome{ID: request.ID, Result: Ready}
	}
	record, err := s.AwaitReplay(ctx, replay.ID)
	if err != nil {
		return Outcome{err: err}
	}
	outcome := Outcome{ID: request.ID, Execution: replay.ID, Result: Resolved}
	if ended := record.Summary; !ended.Status.Ended() {
		outcome.Result = Waiting
	} else if ended.ErrorCode != "" {
		outcome.Result, outcome.Reason = Failed, ended.ErrorMessage
	}
	return outcome
}

// DiscardAll closes dead letters, and returns how many were still open.
func (s *Scheduler) DiscardAll(ctx context.Context, ids []uint64) (int, error) {
	var discarded atomic.Int64
	err := forAll(ctx, ids, func(ctx context.Context, id uint64) error {
		err := s.Letters.Discard(ctx, id)
		if err == nil {
			discarded.Add(1)
		} else if errors.Is(err, deadletter.ErrNoLetter) {
			return nil
		}
		return err
	})
	return int(discarded.Load()), err
}

func forAll[T any](ctx context.Context, list []T, do func(context.Context, T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(sideBySide)
	for _, element := range list {
		group.Go(func() error { return do(ctx, element) })
	}
	return group.Wait()
}
