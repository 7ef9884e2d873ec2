package operator

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/belay-engine/belay/pkg/model/capacity"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/scheduler"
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
	// OfLetter refuses a chain whose dead letter is closed, or that has none.
	OfLetter bool
	// Published uses the workflow's present version in place of the one that ran.
	Published bool
	// From names a node to start at. Input, if set, replaces the trigger's items.
	From  string
	Input []item.Item
	// Confirm allows the repeats that the replay lists. SkipChanged instead
	// counts an item as done if it succeeded with a request that now differs.
	Confirm, SkipChanged bool
	DryRun               bool
	// Undo makes it an execution that only takes back the chain's writes. Confirm then allows that for work that is complete.
	Undo bool

	// ancestors are set for a sub-workflow that goes on with another replay, whose stops and pauses then reach it.
	ancestors []*pb.Ancestor
	// firstMet is the chain's latest execution when the request first read it, if it has had to read again.
	firstMet uint64
}

// options tells requests apart that would give different replays.
func (r ReplayRequest) options() []byte {
	sum := sha256.Sum256(fmt.Appendf(pb.Encode(journal.EncodeItems(r.Input)), "%t %t %q", r.Published, r.SkipChanged, r.From))
	if r.Undo {
		sum = sha256.Sum256(sum[:])
	}
	return sum[:16]
}

func (r ReplayRequest) onChange() pb.OnChange {
	switch {
	case r.SkipChanged:
		return pb.OnChange_ON_CHANGE_SKIP
	case r.Confirm && !r.Undo:
		return pb.OnChange_ON_CHANGE_REPEAT
	}
	return pb.OnChange_ON_CHANGE_UNSPECIFIED
}

// Replay is what a request comes to.
type Replay struct {
	// ID is the replay's execution, and Of the one that it goes on from.
	ID, Of uint64
	// Started is false for a dry run, and if there is an objection, which says what the operator must do first.
	Started   bool
	Objection string
	Forecast
	// Children are the sub-workflows that nobody awaits, that were stopped with the execution, and that go on with it.
	Children []uint64
}

// Replay starts a replay. Its id derives from its place in the chain, and its letter
// names it before it is enqueued, so two requests at once run it once and no other action crosses it.
func (o *Operator) Replay(ctx context.Context, request ReplayRequest) (Replay, error) {
	if err := o.Dispatcher.MayAdmit(); err != nil {
		return Replay{}, err
	}
	if capacity.AccountOf(ctx) == nil { // a sub-workflow's replay shares its parent's
		var account *capacity.Account
		ctx, account = capacity.Open(ctx, AccountOwner)
		defer account.Close()
	}
	for {
		replay, err := o.replay(ctx, request)
		if !streams.IsConflict(err) {
			return replay, err
		}
		request.firstMet = cmp.Or(request.firstMet, replay.Of)
	}
}

func (o *Operator) replay(ctx context.Context, request ReplayRequest) (Replay, error) {
	c, err := o.mendedChain(ctx, request.ID)
	if request.OfLetter && (err == nil || errors.Is(err, history.ErrNotFound)) {
		err = deadletter.CheckOpen(request.ID, c.letter)
	}
	if err != nil {
		return Replay{}, err
	}
	latest := c.latest.Summary
	if !latest.Status.Ended() || c.unsentReplay() != nil {
		return c.join(request)
	}
	if request.firstMet != 0 && request.firstMet != latest.Id {
		request.Confirm = false // it does not cover what another replay has done meanwhile
	}
	replay := Replay{ID: journal.ReplayID(latest.Origin, latest.Replay+1), Of: latest.Id}
	var task *pb.Task
	if c.latest.SealedEvent != nil {
		task, err = o.redeliver(ctx, c.latest, request)
	} else {
		task, err = o.prepare(ctx, &replay, c.latest, request)
	}
	if task == nil || err != nil {
		return replay, err
	}
	if c.isCurrent() && !c.letter.Closed {
		if err := o.Letters.BeginReplay(ctx, c.letter, &pb.OpenReplay{Task: task, Options: request.options()}); err != nil {
			return Replay{Of: latest.Id}, err
		}
	}
	replay.Started = true
	return replay, o.enqueue(ctx, c.latest, task)
}

// join answers a request for a chain whose latest execution is open.
func (c chain) join(request ReplayRequest) (Replay, error) {
	latest := c.latest.Summary
	open := Replay{ID: latest.Id, Of: latest.RetryOf, Started: !request.DryRun}
	if latest.Status.Ended() {
		open.ID, open.Of = journal.ReplayID(latest.Origin, latest.Replay+1), latest.Id
	}
	if open.ID == request.ID {
		return Replay{}, fmt.Errorf("%w: %w", ErrCannotReplay, history.ErrOpen)
	}
	if asked := c.letter.GetOpenReplay(); asked != nil && !bytes.Equal(asked.Options, request.options()) {
		return Replay{}, fmt.Errorf("%w: execution %d is replaying it with other options; wait for its end, or stop it", ErrCannotReplay, open.ID)
	}
	return open, nil
}

func (o *Operator) redeliver(ctx context.Context, letter *pb.Record, request ReplayRequest) (*pb.Task, error) {
	if request.Undo {
		return nil, fmt.Errorf("%w: an undelivered event has made no write", ErrCannotReplay)
	}
	if request.From != "" {
		return nil, fmt.Errorf("%w: an undelivered event starts at its webhook", ErrCannotReplay)
	}
	task, err := o.Events.Redeliver(ctx, letter, request.Input, request.DryRun)
	if errors.Is(err, scheduler.ErrEventRefused) {
		err = fmt.Errorf("%w: %w", ErrCannotReplay, err)
	}
	return task, err
}

// prepare fills in what a replay would do, and returns its task unless it is not to start.
func (o *Operator) prepare(ctx context.Context, replay *Replay, latest *pb.Record, request ReplayRequest) (*pb.Task, error) {
	if latest.Journal == nil {
		return nil, fmt.Errorf("%w: the data of execution %d is not kept", ErrCannotReplay, latest.Summary.Id)
	}
	err := capacity.Reserve(ctx, journal.LoadedSize(latest.Journal))
	if err != nil {
		return nil, err
	}
	if replay.Forecast, err = o.forecast(ctx, latest, request); err != nil {
		return nil, err
	}
	if request.Undo && len(replay.Undos) == 0 {
		return nil, fmt.Errorf("%w: %s", ErrCannotReplay, cmp.Or(replay.leftInDoubt(), "it has no write left that an undo rule covers"))
	}
	if replay.Objection = replay.objection(request); replay.Objection != "" {
		return nil, nil
	}
	// They go first: if this request fails half way, the next one still finds their parent stopped.
	if replay.Children, err = o.replayChildren(ctx, replay, latest.Summary.WorkflowId, request); err != nil || request.DryRun {
		return nil, err
	}
	begun, err := o.begin(ctx, latest, request)
	if err != nil {
		return nil, err
	}
	return o.Environment.Redraft(begun.plan, begun.state).Task(nil), nil
}
