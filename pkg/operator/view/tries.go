package view

import (
	"time"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/pb"
)

// Tries returns those that an execution made itself, without the ones before a replay.
func Tries(state *journal.State) []client.Attempt {
	return Each(state.EndedTries, func(try *pb.Attempt) client.Attempt { return tryOf(state.Start.Id, try) })
}

func chainTries(state *journal.State, written []byte) ([]client.Attempt, error) {
	if state.Start.Replay == nil {
		return Tries(state), nil
	}
	var chain pb.Journal
	if err := pb.DecodeSharing(written, &chain); err != nil {
		return nil, err
	}
	tries, executionID := []client.Attempt{}, state.Start.Id
	for _, entry := range chain.Entries {
		if start := entry.GetStart(); start != nil {
			executionID = start.Id
		}
		if try := entry.GetAttempt(); try != nil {
			tries = append(tries, tryOf(executionID, try))
		}
	}
	return tries, nil
}

func tryOf(executionID uint64, try *pb.Attempt) client.Attempt {
	described := client.Attempt{
		ExecutionID: client.ID(executionID), Place: placeOf(try.Slot), Try: int(try.Try),
		StartedAt: Time(try.Started), StoppedAt: Time(try.Ended), Error: failureOf(try.Error),
	}
	if try.Retried {
		described.DelayMillis = new(time.Duration(try.Delay).Milliseconds())
	}
	return described
}

// HandledFailures returns the runs from which failed items went on, each with its cause among the tries.
func HandledFailures(state *journal.State, tries []client.Attempt) []client.HandledFailure {
	latest := map[client.Place]client.Attempt{}
	for _, op := range state.Operations() {
		if op.Handled { // a call that was declined has no try
			count := state.Tries(journal.SlotOf(op.Slot).Into(op.SubNode)).Failed
			latest[client.Place{Node: op.Slot.Node, Run: int(op.Slot.Run)}] = client.Attempt{Place: client.Place{SubNode: op.SubNode}, Try: int(count), Error: failureOf(op.Error)}
		}
	}
	for _, try := range tries {
		if gaveUp := try.Error != nil && try.DelayMillis == nil; gaveUp && try.SubNode == "" {
			latest[client.Place{Node: try.Node, Run: try.Run}] = try
		}
	}
	handled := []client.HandledFailure{}
	for _, run := range state.Runs.All() {
		if run.Handled > 0 {
			try := latest[client.Place{Node: run.Node, Run: run.Index}]
			handled = append(handled, client.HandledFailure{
				Node: run.Node, Run: run.Index, Items: run.Handled, Tries: max(try.Try, 1), Cause: try.Error, SubNode: try.SubNode,
			})
		}
	}
	return handled
}
