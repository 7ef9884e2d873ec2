package worker

import (
	"context"
	"errors"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/ledger"
	"github.com/belay-engine/belay/pkg/store/streams"
	"github.com/belay-engine/belay/pkg/worker/runner"
)

// Lines is where executions wait for their turn. *streams.Streams implements it.
type Lines interface {
	InLine(ctx context.Context, id uint64) (*pb.Task, error)
	Leave(ctx context.Context, id uint64) error
	PutHold(ctx context.Context, id uint64) error
}

// acquireWaiting follows a claim that found no journal, and gave entry and missing. If the execution waits in a
// line, the job goes on with its first task, so that a stop ends it now. That task has its ticket, and so runs nothing.
func (j *job) acquireWaiting(ctx context.Context, l *lease, claim ledger.Claim, entry ledger.Entry, missing error) (ledger.Entry, error) {
	first, err := j.Lines.InLine(ctx, l.id)
	switch {
	case err == nil:
		j.task, claim.Create = first, true
		return j.acquireInPages(ctx, l, claim)
	case !errors.Is(err, streams.ErrNotFound):
		return entry, err
	case missing != nil:
		return entry, ledger.ErrEnded
	}
	return entry, nil
}

// onlyLinesKeepFirstTask is true of an execution that a stop has ended in its line. If it left
// before it is in HISTORY, and the ledger then lost its end, no store would know of it.
func (j *job) onlyLinesKeepFirstTask(state *journal.State) bool {
	return state.Parks == 0 && (j.task.Journal == nil || j.task.Ticket != nil)
}

// leaveLines lets the next execution in, unless the dead letter of this one is to keep its place.
func (j *job) leaveLines(ctx context.Context, r *runner.Runner, ended *pb.Summary) error {
	if engine.LetterHolds(j.Environment.Bound(r.Plan), isAwaited(r.State), ended) {
		return j.Lines.PutHold(ctx, ended.Id)
	}
	return j.Lines.Leave(ctx, ended.Id)
}
