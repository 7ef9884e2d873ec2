package scheduler

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/catalog"
	"github.com/belay-engine/belay/pkg/store/deadletter"
	"github.com/belay-engine/belay/pkg/store/history"
	"github.com/belay-engine/belay/pkg/store/streams"
)

// ErrCannotReplay wraps the reason why an execution cannot be replayed as asked.
var ErrCannotReplay = errors.New("cannot replay")

// ReplayRequest is an operator's wish to run an ended execution again.
type ReplayRequest struct {
	// ID is any execution of a replay chain, or its dead letter. The replay
	// always goes on from the chain's latest, so that nothing it finished is repeated.
	ID uint64
	// Published uses the workflow's present version in place of the one that ran.
	Published bool
	// From names a node to start at. Input, if set, replaces the trigger's items.
	From  string
	Input []item.Item
	// Confirm allows the repeats that the replay lists. SkipChanged instead
	// counts an item as done if it succeeded with a request that now differs.
	Confirm, SkipChanged bool
	DryRun               bool
	// onlySettled starts nothing while a write in doubt needs an operator's word.
	onlySettled bool
}

// Replay is what a request comes to.
type Replay struct {
	// ID is the replay's execution, and Of the one that it goes on from.
	ID, Of uint64
	// Started is false for a dry run, and if confirmation is needed and was not given.
	Started           bool
	NeedsConfirmation bool
	// Repeats are the effects that would happen again. If ProgressLost, there may be others.
	Repeats      []deadletter.Effect
	ProgressLost bool
	// Unsettled are the writes in doubt that the replay will not send.
	Unsettled []deadletter.Effect
}

// Objection says what a replay needs confirmed.
func (r Replay) Objection() string {
	switch {
	case r.ProgressLost:
		return "the execution's progress was lost, so the replay may repeat any of its effects, and needs confirmation"
	case len(r.Repeats) == 1:
		return fmt.Sprintf("the replay would repeat %s, and needs confirmation", r.Repeats[0].Summary)
	}
	return fmt.Sprintf("the replay would repeat %d effects, and needs confirmation", len(r.Repeats))
}

// Replay starts a replay. Its id derives from its place in the chain, so two requests at once run it once.
func (s *Scheduler) Replay(ctx context.Context, request ReplayRequest) (Replay, error) {
	if err := s.mayAdmit(); err != nil {
		return Replay{}, err
	}
	latest, err := s.latest(ctx, request.ID)
	if err != nil {
		return Replay{}, err
	}
	if latest.SealedEvent != nil {
		return s.replayEvent(ctx, latest, request)
	}
	if summary := latest.Summary; !summary.Status.Ended() {
		if summary.Id == request.ID {
			return Replay{}, fmt.Errorf("%w: %w", ErrCannotReplay, history.ErrOpen)
		}
		return Replay{ID: summary.Id, Of: summary.RetryOf, Started: !request.DryRun}, nil
	}
	replay := Replay{
		ID: journal.ReplayID(latest.Summary.Origin, latest.Summary.Replay+1), Of: latest.Summary.Id,
		ProgressLost: latest.Summary.ErrorCode == string(fault.StateLost),
	}
	if err := s.findRepeats(ctx, &replay, latest, request); err != nil {
		return Replay{}, err
	}
	doubts, err := deadletter.JournalDoubts(latest.Journal, s.Environment.Keyring)
	if err != nil {
		return Replay{}, err
	}
	repeated := map[string]bool{}
	for _, effect := range replay.Repeats {
		repeated[effect.Key] = true
	}
	replay.Unsettled = slices.DeleteFunc(doubts, func(doubt deadletter.Effect) bool {
		_, settled := latest.Settled[doubt.Key]
		return settled || doubt.Repeatable || repeated[doubt.Key]
	})
	replay.NeedsConfirmation = replay.Repeats != nil || replay.ProgressLost
	if request.DryRun || replay.NeedsConfirmation && !request.Confirm || request.onlySettled && len(replay.Unsettled) > 0 {
		return replay, nil
	}
	begun, err := s.beginReplay(ctx, latest, request)
	if err != nil {
		return Replay{}, err
	}
	replay.Started = true
	return replay, s.enqueue(ctx, s.Environment.Redraft(begun.plan, begun.state).Task(latest.Journal))
}

// longWait is the wait from which n8n stops holding a caller.
const longWait = 65 * time.Second

// AwaitReplay returns a replay, with its journal, once it has ended or begun a
// long wait. Its dead letter is up to date by then, without waiting for a worker to see to it.
func (s *Scheduler) AwaitReplay(ctx context.Context, id uint64) (*pb.Record, error) {
	record, err := s.awaitSummary(ctx, id, true, func(summary *pb.Summary) bool {
		waitsLong := summary.WaitTill == 0 || time.Until(time.Unix(0, summary.WaitTill)) > longWait
		return summary.Status.Ended() || summary.Status == pb.Status_STATUS_WAITING && waitsLong
	})
	if err != nil || !record.Summary.Status.Ended() {
		return record, err
	}
	if len(record.Journal) > 0 || record.Summary.ErrorCode == "" {
		// If this fails, the event on FAILURES does the same a little later.
		if _, err := s.Letters.Get(ctx, record.Summary.Origin, false); err == nil {
			_ = s.Letters.Record(ctx, record)
		}
	}
	return record, nil
}

// latest returns the last execution of a chain, with its journal if it has ended.
func (s *Scheduler) latest(ctx context.Context, id uint64) (*pb.Record, error) {
	origin := id
	record, missing := s.History.Get(ctx, id, false)
	if missing == nil {
		origin = record.Summary.Origin
	} else if !errors.Is(missing, history.ErrNotFound) {
		return nil, missing
	}
	letter, err := s.Streams.DeadLetter(ctx, origin, true)
	switch {
	case err == nil && (record == nil || letter.Summary.Replay >= record.Summary.Replay):
		record = letter.Record
	case err != nil && !errors.Is(err, streams.ErrNotFound):
		return nil, err
	case record == nil:
		return nil, missing
	}
	for {
		later, err := s.History.Get(ctx, journal.ReplayID(origin, record.Summary.Replay+1), false)
		if errors.Is(err, history.ErrDeleted) {
			return nil, fmt.Errorf("%w: a later replay of execution %d was deleted, and with it the record of what it did", ErrCannotReplay, id)
		}
		if errors.Is(err, history.ErrNotFound) {
			break
		}
		if err != nil {
			return nil, err
		}
		record = later
	}
	if !record.Summary.Status.Ended() || record.Journal != nil {
		return record, nil
	}
	last := record.Summary.Id
	if record, err = s.History.Get(ctx, last, true); errors.Is(err, history.ErrNotFound) || err == nil && record.Journal == nil {
		return nil, fmt.Errorf("%w: the data of execution %d is not kept", ErrCannotReplay, last)
	}
	return record, err
}

// findRepeats fills in the effects that a replay would repeat.
func (s *Scheduler) findRepeats(ctx context.Context, replay *Replay, latest *pb.Record, request ReplayRequest) error {
	request.Confirm = false
	begun, err := s.beginReplay(ctx, latest, request)
	if err != nil {
		return err
	}
	for _, op := range begun.repeats {
		replay.Repeats = append(replay.Repeats, deadletter.EffectOf(begun.state.Start.Root, op))
	}
	return s.rehearse(ctx, replay, begun.plan, begun.state)
}

// versions returns a replay that has its two workflow versions and nothing else.
func (s *Scheduler) versions(ctx context.Context, before *pb.Start, published bool) (replay engine.Replay, err error) {
	replay.Before, err = s.Catalog.Plan(ctx, before.VersionId)
	if replay.After = replay.Before; err == nil && published {
		replay.After, err = s.Catalog.Runnable(ctx, before.WorkflowId)
	}
	if _, broken := errors.AsType[engine.Problems](err); broken || errors.Is(err, catalog.ErrNotFound) {
		err = fmt.Errorf("%w: %w", ErrCannotReplay, err)
	}
	return replay, err
}

// begunReplay is a replay's state before it has run anything. Repeats are the effects that it has gone back past.
type begunReplay struct {
	plan    *engine.Plan
	state   *journal.State
	repeats []*pb.Operation
}

func (s *Scheduler) beginReplay(ctx context.Context, latest *pb.Record, request ReplayRequest) (begun begunReplay, err error) {
	state, err := journal.Load(latest.Journal, s.Environment.Keyring)
	if err != nil {
		return begun, err
	}
	before, first := state.Start, state.Runs.All()[0]
	if before.Parent.GetSlot() != nil && state.End.Status != pb.Status_STATUS_SUCCESS {
		return begun, fmt.Errorf("%w: execution %d is a sub-workflow; replay execution %d, which resumes it", ErrCannotReplay, before.Id, before.Parent.Id)
	}
	replay, err := s.versions(ctx, before, request.Published)
	if err != nil {
		return begun, err
	}
	replay.From, replay.FromScratch = request.From, request.Input != nil
	number := before.Replay.GetNumber() + 1
	replay.Start = &pb.Start{
		Id: journal.ReplayID(before.Origin, number), Origin: before.Origin, Root: before.Root, Mode: journal.ModeRetry,
		WorkflowId: before.WorkflowId, VersionId: replay.After.VersionID, Started: time.Now().UnixNano(), Queue: before.Queue,
		Manual: before.Manual, Depth: before.Depth, HandlerDepth: before.HandlerDepth, Handles: before.Handles,
		Replay: &pb.Replay{Number: number, Of: before.Id, OnChange: request.onChange(), Published: request.Published, Settled: latest.Settled},
	}
	replay.Start.Trace = s.Environment.Tracer.Follow(before, replay.Start)
	trigger := replay.After.Compiled(first.Node)
	if replay.FromScratch && (trigger == nil || trigger.Program.Trigger == node.NoTrigger) {
		return begun, fmt.Errorf("%w: the workflow no longer has the trigger %q", ErrCannotReplay, first.Node)
	}
	begun = begunReplay{plan: replay.After, state: state}
	if begun.repeats, err = replay.Begin(state); err != nil {
		return begun, fmt.Errorf("%w: %w", ErrCannotReplay, err)
	}
	if replay.FromScratch {
		// A webhook that takes several methods has an output for each.
		output := slices.IndexFunc(first.Outputs, func(items []item.Item) bool { return len(items) > 0 })
		s.Environment.Redraft(replay.After, state).Trigger(ctx, trigger, request.Input, max(output, 0))
	}
	return begun, nil
}

func (r ReplayRequest) onChange() pb.OnChange {
	switch {
	case r.SkipChanged:
		return pb.OnChange_ON_CHANGE_SKIP
	case r.Confirm:
		return pb.OnChange_ON_CHANGE_REPEAT
	}
	return pb.OnChange_ON_CHANGE_UNSPECIFIED
}
