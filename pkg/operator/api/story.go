package api

import (
	"context"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/deadletter"
)

// story is what a journal tells, with its secrets masked.
type story struct {
	record    *pb.Record
	state     *journal.State
	workflow  *workflow.Workflow
	delegated []string
	attempts  []client.Attempt
	doubts    []deadletter.Effect
}

func (a *api) readStory(ctx context.Context, record *pb.Record) (s story, err error) {
	s.record = record
	// Without the keyring, secrets stay masked.
	if s.state, err = journal.Load(record.Journal, nil); err != nil {
		return s, err
	}
	if s.workflow, err = a.Catalog.Definition(ctx, record.Summary.VersionId); err != nil {
		return s, err
	}
	if plan, err := a.Catalog.Plan(ctx, record.Summary.VersionId); err == nil {
		s.delegated = plan.Delegated()
	}
	if s.doubts, err = deadletter.Doubts(s.state, a.Catalog.Keyring()); err != nil {
		return s, err
	}
	return s, s.readAttempts()
}

// readAttempts takes in the whole replay chain's, of which the state has only the latest execution's.
func (s *story) readAttempts() error {
	id := s.state.Start.Id
	if s.state.Start.Replay == nil {
		s.attempts = each(s.state.Attempts, func(attempt *pb.Attempt) client.Attempt { return attemptBody(id, attempt) })
		return nil
	}
	var written pb.Journal
	if err := proto.Unmarshal(s.record.Journal, &written); err != nil {
		return err
	}
	s.attempts = []client.Attempt{}
	for _, entry := range written.Entries {
		if start := entry.GetStart(); start != nil {
			id = start.Id
		}
		if attempt := entry.GetAttempt(); attempt != nil {
			s.attempts = append(s.attempts, attemptBody(id, attempt))
		}
	}
	return nil
}

func attemptBody(executionID uint64, attempt *pb.Attempt) client.Attempt {
	body := client.Attempt{
		ExecutionID: client.ID(executionID), Place: placeOf(attempt.Slot), Try: int(attempt.Try),
		StartedAt: timeOf(attempt.Started), StoppedAt: timeOf(attempt.Ended), Error: failureBody(attempt.Error),
	}
	if attempt.Retried {
		body.DelayMillis = new(time.Duration(attempt.Delay).Milliseconds())
	}
	return body
}

func placeOf(slot *pb.Slot) client.Place {
	return client.Place{Node: slot.Node, Run: int(slot.Run), Item: int(slot.Item)}
}

func failureBody(cause *pb.Error) *client.Failure {
	if cause == nil {
		return nil
	}
	return &client.Failure{Code: cause.Code, Message: cause.Message, Description: cause.Description, Node: cause.Node}
}

func effectBody(effect deadletter.Effect) client.Effect {
	return client.Effect{Key: effect.Key, Place: placeOf(effect.Slot), Summary: effect.Summary, Repeatable: effect.Repeatable}
}

func (s story) details() client.Details {
	definition := s.workflow.Source.Clone().Set("nodeGroups", item.Array{})
	definition.Delete("staticData") // workflows keep tokens there
	return client.Details{
		Data: client.Data{Version: 1, ResultData: resultData(s.state)}, JSONSizeBytes: len(s.record.Journal),
		WorkflowData: raw(definition), CustomData: raw(s.state.CustomData.Clone()),
		Attempts: s.attempts, HandledFailures: s.handledFailures(), DelegatedNodes: s.delegated,
		Doubts: each(s.doubts, func(effect deadletter.Effect) client.Doubt {
			doubt := client.Doubt{Effect: effectBody(effect)}
			if done, settled := s.record.Settled[effect.Key]; settled {
				doubt.Done = &done
			}
			return doubt
		}),
	}
}

// gaveUp reports whether an attempt was an item's last, and failed.
func gaveUp(attempt client.Attempt) bool { return attempt.Error != nil && attempt.DelayMillis == nil }

func (s story) handledFailures() []client.HandledFailure {
	latest := map[client.Place]client.Attempt{}
	for _, attempt := range s.attempts {
		if gaveUp(attempt) {
			latest[client.Place{Node: attempt.Node, Run: attempt.Run}] = attempt
		}
	}
	handled := []client.HandledFailure{}
	for _, run := range s.state.Runs.All() {
		if run.Handled > 0 {
			attempt := latest[client.Place{Node: run.Node, Run: run.Index}]
			handled = append(handled, client.HandledFailure{Node: run.Node, Run: run.Index, Items: run.Handled, Tries: max(attempt.Try, 1), Cause: attempt.Error})
		}
	}
	return handled
}

// failedItems returns the inputs that failed the execution, are kept, or have writes in doubt. Plan may be nil.
func (s story) failedItems(plan *engine.Plan) []client.FailedItem {
	failed, listed := []client.FailedItem{}, map[client.Place]bool{}
	add := func(run *journal.Run, index int, cause *pb.Error) {
		for i, input := range s.inputsOf(plan, run, index) {
			place := client.Place{Node: run.Node, Run: run.Index, Item: max(index, 0) + i}
			if !listed[place] {
				listed[place], failed = true, append(failed, client.FailedItem{Place: place, JSON: raw(input.JSON), Error: failureBody(cause)})
			}
		}
	}
	if last := s.state.Runs.Last(); last != nil && last.Error != nil {
		for _, attempt := range s.state.Attempts {
			if attempt.Slot.Node == last.Node && int(attempt.Slot.Run) == last.Index && attempt.Error != nil && !attempt.Retried {
				add(last, int(attempt.Slot.Item), attempt.Error)
			}
		}
		if len(failed) == 0 && !last.Redo {
			add(last, wholeInput, s.state.End.GetError())
		}
	}
	for _, op := range s.state.Operations() {
		if runs := s.state.Runs.Of(op.Slot.Node); op.InDoubt && int(op.Slot.Run) < len(runs) {
			add(runs[op.Slot.Run], int(op.Slot.Item), op.Error)
		}
	}
	for _, slot := range s.state.Kept() {
		add(s.state.Runs.Of(slot.Node)[slot.Run], int(slot.Item), s.state.KeptCause(slot))
	}
	slices.SortStableFunc(failed, func(a, b client.FailedItem) int { return a.Item - b.Item })
	return failed
}

const wholeInput = -1

// inputsOf returns what a run worked on for one of its slots: one item, or all if the node takes them together.
func (s story) inputsOf(plan *engine.Plan, run *journal.Run, index int) []item.Item {
	together := index == wholeInput
	if plan != nil && plan.Compiled(run.Node) != nil {
		together = together || plan.Compiled(run.Node).Program.Each == nil
	}
	var inputs []item.Item
	for _, source := range run.Sources {
		if together {
			inputs = append(inputs, s.state.Runs.Input(source)...)
		} else if s.state.Runs.Count(source) > 0 {
			return s.state.Runs.InputRange(source, index, index+1)
		}
	}
	return inputs
}
