package operator

import (
	"context"
	"errors"
	"fmt"

	"google.golang.org/protobuf/proto"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/history"
	"github.com/belay-engine/belay/pkg/store/streams"
)

// chain is an execution and its replays, as the stores hold them at one moment.
type chain struct {
	// letter has no Record if the chain has none.
	letter streams.Stored
	// latest is the last execution. Its journal is missing if that is not kept.
	latest *pb.Record
}

// chainOf takes any execution of a chain, or its dead letter.
func (o *Operator) chainOf(ctx context.Context, id uint64) (c chain, err error) {
	origin := id
	record, missing := o.Executions.Get(ctx, id, false)
	if missing == nil {
		origin = record.Summary.Origin
	} else if !errors.Is(missing, history.ErrNotFound) {
		return c, missing
	}
	if c.letter, err = o.Letters.Read(ctx, origin, true); err != nil {
		return c, err
	}
	if letter := c.letter.Record; letter != nil && (record == nil || letter.Summary.Replay >= record.Summary.Replay) {
		record = letter
	}
	if record == nil {
		return c, missing
	}
	for {
		later, err := o.Executions.Get(ctx, journal.ReplayID(origin, record.Summary.Replay+1), false)
		if errors.Is(err, history.ErrDeleted) {
			return c, fmt.Errorf("%w: a later replay of execution %d was deleted, and with it the record of what it did", ErrCannotReplay, id)
		}
		if errors.Is(err, history.ErrNotFound) {
			break
		}
		if err != nil {
			return c, err
		}
		record = later
	}
	c.latest = record
	if record.Journal != nil {
		return c, nil
	}
	whole, err := o.Executions.Get(ctx, record.Summary.Id, true)
	if err == nil {
		c.latest = whole
	} else if !errors.Is(err, history.ErrNotFound) {
		return c, err
	}
	return c, nil
}

// isCurrent reports whether the letter is that of the latest execution.
func (c chain) isCurrent() bool {
	return c.letter.Record != nil && c.letter.Summary.Replay >= c.latest.Summary.Replay
}

// unsentReplay returns the replay that the letter names, if no store knows its execution.
func (c chain) unsentReplay() *pb.OpenReplay {
	if !c.isCurrent() {
		return nil
	}
	return c.letter.OpenReplay
}

// mendedChain is chainOf, after doing what is overdue: it enqueues a replay that its letter
// names and whose request failed half way, and gives the letter an end that it has yet to hear of.
func (o *Operator) mendedChain(ctx context.Context, id uint64) (chain, error) {
	c, err := o.chainOf(ctx, id)
	if err != nil {
		return c, err
	}
	if unsent := c.unsentReplay(); unsent != nil {
		return c, o.enqueue(ctx, c.letter.Record, unsent.Task)
	}
	if c.isCurrent() || !isForLetter(c.latest) {
		return c, nil
	}
	if err := o.Letters.Record(ctx, c.latest); err != nil {
		return c, err
	}
	return o.chainOf(ctx, id)
}

// isForLetter reports whether a record holds an end that its letter takes in, with all that the letter needs of it.
func isForLetter(record *pb.Record) bool {
	summary := record.Summary
	if !summary.Status.Ended() {
		return false
	}
	if record.Journal == nil {
		return summary.Replay > 0 && summary.ErrorCode == ""
	}
	state, err := journal.Load(record.Journal, nil)
	return err == nil && engine.IsReported(state.Start, summary)
}

// enqueue starts a replay whose task holds only what follows the journal of the execution before it.
func (o *Operator) enqueue(ctx context.Context, before *pb.Record, task *pb.Task) error {
	if before.SealedEvent == nil { // an event's execution is the first that has a journal of its own
		earlier, err := journal.Compact(before.Journal)
		if err != nil {
			return err
		}
		task = proto.CloneOf(task)
		task.Journal = append(earlier, task.Journal...)
	}
	return o.Dispatcher.Enqueue(ctx, task)
}
