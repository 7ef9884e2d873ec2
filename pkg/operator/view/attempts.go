package view

import (
	"time"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/pb"
)

// Attempts returns those that an execution made itself, without the ones before a replay.
func Attempts(state *journal.State) []client.Attempt {
	return Each(state.Attempts, func(attempt *pb.Attempt) client.Attempt { return attemptOf(state.Start.Id, attempt) })
}

func chainAttempts(state *journal.State, written []byte) ([]client.Attempt, error) {
	if state.Start.Replay == nil {
		return Attempts(state), nil
	}
	var chain pb.Journal
	if err := pb.DecodeSharing(written, &chain); err != nil {
		return nil, err
	}
	attempts, executionID := []client.Attempt{}, state.Start.Id
	for _, entry := range chain.Entries {
		if start := entry.GetStart(); start != nil {
			executionID = start.Id
		}
		if attempt := entry.GetAttempt(); attempt != nil {
			attempts = append(attempts, attemptOf(executionID, attempt))
		}
	}
	return attempts, nil
}

func attemptOf(executionID uint64, attempt *pb.Attempt) client.Attempt {
	described := client.Attempt{
		ExecutionID: client.ID(executionID), Place: placeOf(attempt.Slot), Try: int(attempt.Try),
		StartedAt: Time(attempt.Started), StoppedAt: Time(attempt.Ended), Error: failureOf(attempt.Error),
	}
	if attempt.Retried {
		described.DelayMillis = new(time.Duration(attempt.Delay).Milliseconds())
	}
	return described
}

// HandledFailures returns the runs from which failed items went on, each with its cause among the attempts.
func HandledFailures(state *journal.State, attempts []client.Attempt) []client.HandledFailure {
	latest := map[client.Place]client.Attempt{}
	for _, op := range state.Operations() {
		if op.Handled { // a call that was declined has no attempt
			tries := state.Tries(journal.SlotOf(op.Slot).Into(op.SubNode)).Failed
			latest[client.Place{Node: op.Slot.Node, Run: int(op.Slot.Run)}] = client.Attempt{Place: client.Place{SubNode: op.SubNode}, Try: int(tries), Error: failureOf(op.Error)}
		}
	}
	for _, attempt := range attempts {
		if gaveUp := attempt.Error != nil && attempt.DelayMillis == nil; gaveUp && attempt.SubNode == "" {
			latest[client.Place{Node: attempt.Node, Run: attempt.Run}] = attempt
		}
	}
	handled := []client.HandledFailure{}
	for _, run := range state.Runs.All() {
		if run.Handled > 0 {
			attempt := latest[client.Place{Node: run.Node, Run: run.Index}]
			handled = append(handled, client.HandledFailure{
				Node: run.Node, Run: run.Index, Items: run.Handled, Tries: max(attempt.Try, 1), Cause: attempt.Error, SubNode: attempt.SubNode,
			})
		}
	}
	return handled
}
