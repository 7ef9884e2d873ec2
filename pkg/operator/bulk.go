package operator

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/time/rate"

	"github.com/belay-engine/belay/pkg/store/deadletter"
)

// outcomeWaits is how long replays that are under way are waited for once their caller has left.
const outcomeWaits = 30 * time.Second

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

// The results. Waiting is a replay that has started and not ended, and Ready one that a dry run would have started.
const (
	Resolved Result = "resolved"
	Undone   Result = "undone"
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
func (o *Operator) ReplayAll(ctx context.Context, bulk BulkReplay, report func(Outcome)) error {
	// A caller that leaves starts no more. Those under way are seen through, so that the audit log says what became of them.
	finishing, release := context.WithCancel(context.WithoutCancel(ctx))
	defer release()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(outcomeWaits, release) })()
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
			go func() { outcomes <- o.replayInTurn(finishing, request, func() error { return pace.Wait(admitting) }) }()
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
		case Resolved, Undone:
			failures, successes = 0, successes+1
		case Failed:
			if failures, successes = failures+1, 0; failures >= bulk.MaxFailures && len(left)+underWay > 0 {
				stop(fmt.Errorf("%d replays failed in a row; the last with: %s", failures, outcome.Reason))
			}
		}
	}
}

func (o *Operator) replayInTurn(ctx context.Context, request ReplayRequest, awaitTurn func() error) Outcome {
	if !request.DryRun {
		if err := awaitTurn(); err != nil {
			return Outcome{err: err}
		}
	}
	request.OfLetter = true
	replay, err := o.Replay(ctx, request)
	switch {
	case errors.Is(err, deadletter.ErrNoLetter), errors.Is(err, ErrCannotReplay):
		return Outcome{ID: request.ID, Result: Skipped, Reason: err.Error()}
	case err != nil:
		return Outcome{err: err}
	case replay.Objection != "":
		return Outcome{ID: request.ID, Result: Skipped, Reason: replay.Objection}
	case request.DryRun:
		return Outcome{ID: request.ID, Result: Ready}
	}
	outcome := Outcome{ID: request.ID, Execution: replay.ID, Result: Waiting}
	record, err := o.AwaitReplay(ctx, replay.ID)
	switch ended := record.GetSummary(); {
	case err != nil || !ended.Status.Ended(): // it has started, whatever kept its end from being seen
	case request.Undo && ended.NotUndone > 0:
		outcome.Result, outcome.Reason = Failed, fmt.Sprintf("%d of its undos failed", ended.NotUndone)
	case request.Undo:
		outcome.Result, outcome.Reason = Undone, replay.leftInDoubt()
	case ended.ErrorCode != "":
		outcome.Result, outcome.Reason = Failed, ended.ErrorMessage
	default:
		outcome.Result = Resolved
	}
	return outcome
}
