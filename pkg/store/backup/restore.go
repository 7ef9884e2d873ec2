package backup

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"
	"google.golang.org/protobuf/proto"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/ledger"
	"github.com/belay-engine/belay/pkg/store/recovery"
	"github.com/belay-engine/belay/pkg/store/streams"
)

// Writes go side by side, so that they share syncs, up to these bounds.
const (
	writesAtOnce = 1024
	bytesAtOnce  = 64 << 20
)

// Restored says what a restore has put back.
type Restored struct {
	Began time.Time `json:"began"`
	// Unfinished executions go on once the pause is lifted.
	Unfinished int `json:"unfinishedExecutions"`
	Ended      int `json:"endedExecutions"`
	Events     int `json:"events"`
}

type restorer struct {
	*Survey
	Stores
	messages *streams.Import
	events   int

	writes *errgroup.Group
	room   *semaphore.Weighted
}

// Restore writes the backup that was surveyed to new stores, whose ledger has been seeded. It does not finish the restore.
func (s *Survey) Restore(ctx context.Context, file io.Reader, stores Stores) (Restored, error) {
	messages, err := stores.Streams.Import(ctx, s.lastSequences)
	if err != nil {
		return Restored{}, err
	}
	r := &restorer{Survey: s, Stores: stores, messages: messages, room: semaphore.NewWeighted(bytesAtOnce)}
	r.writes, ctx = errgroup.WithContext(ctx)
	r.writes.SetLimit(writesAtOnce)
	err = read(file, func(part *pb.BackupPart) error { return cmp.Or(context.Cause(ctx), r.restore(ctx, part)) })
	if err == nil {
		err = messages.Flush()
	}
	if err = cmp.Or(r.writes.Wait(), err); err != nil {
		return Restored{}, err
	}
	return r.result(), nil
}

func (r *restorer) result() Restored {
	result := Restored{Began: r.Began, Events: r.events}
	for id := range r.traces {
		switch r.fateOf(id) {
		case queued, open:
			result.Unfinished++
		case archived, revived:
			result.Ended++
		}
	}
	return result
}

// start begins a write once there is room for what it holds.
func (r *restorer) start(ctx context.Context, holds proto.Message, write func() error) {
	size := int64(min(proto.Size(holds), bytesAtOnce))
	if err := r.room.Acquire(ctx, size); err != nil {
		r.writes.Go(func() error { return err })
		return
	}
	r.writes.Go(func() error {
		defer r.room.Release(size)
		return write()
	})
}

func (r *restorer) restore(ctx context.Context, part *pb.BackupPart) error {
	switch content := part.Content.(type) {
	case *pb.BackupPart_Task:
		return r.restoreTask(ctx, content.Task)
	case *pb.BackupPart_Failure:
		return r.restoreFailure(ctx, content.Failure)
	case *pb.BackupPart_Open:
		if r.fateOf(content.Open.Id) == open {
			r.start(ctx, content.Open, func() error { return r.reopen(ctx, content.Open) })
		}
	case *pb.BackupPart_Remembered:
		r.restoreRemembered(ctx, content.Remembered)
	case *pb.BackupPart_Message:
		if wanted, err := r.wants(ctx, content.Message); !wanted || err != nil {
			return err
		}
		return r.messages.Add(ctx, content.Message)
	}
	return nil
}

func (r *restorer) restoreTask(ctx context.Context, encoded []byte) error {
	task := &pb.Task{}
	if err := proto.Unmarshal(encoded, task); err != nil {
		return err
	}
	if fate := r.fateOf(task.Id); fate == queued || fate == open {
		r.start(ctx, task, func() error { return r.Streams.Enqueue(ctx, task) })
	}
	return nil
}

func (r *restorer) restoreFailure(ctx context.Context, encoded []byte) error {
	record := &pb.Record{}
	if err := proto.Unmarshal(encoded, record); err != nil {
		return err
	}
	if !r.willEndAgain(record.Summary.GetId()) {
		r.start(ctx, record, func() error { return r.Streams.Report(ctx, record) })
	}
	return nil
}

func (r *restorer) restoreRemembered(ctx context.Context, receipt *pb.Receipt) {
	fate := r.fateOf(receipt.Id)
	switch receipt.Kind {
	case pb.Receipt_KIND_TOMBSTONE:
		if fate == archived {
			r.writeTombstone(ctx, receipt)
		}
	case pb.Receipt_KIND_STOP:
		if fate == queued || fate == absent {
			r.start(ctx, receipt, func() error { return r.remember(ctx, receipt) })
		}
	default:
		r.start(ctx, receipt, func() error { return r.remember(ctx, receipt) })
	}
}

// writeTombstone writes an execution's first tombstone that has not run out.
func (r *restorer) writeTombstone(ctx context.Context, tombstone *pb.Receipt) {
	if t := r.traces[tombstone.Id]; !t.buried && tombstone.Expires > time.Now().UnixNano() {
		t.buried = true
		r.start(ctx, tombstone, func() error { return r.remember(ctx, tombstone) })
	}
}

// wants reports whether a message is to be written.
func (r *restorer) wants(ctx context.Context, message *pb.StoredMessage) (bool, error) {
	change := streams.ChangeOf(message)
	switch message.Stream {
	case streams.EventsStream:
		// Its copy gets another id, so one that has been taken must not come again.
		id := journal.EventID(message.Sequence, message.Stored)
		taken := r.fateOf(id) != absent || r.traces[id] != nil && r.traces[id].lettered
		if !taken {
			r.events++
		}
		return !taken, nil
	case streams.LinesStream:
		step, err := change.Line()
		return r.wantsInLine(step), err
	case streams.ParkedStream:
		return r.wantsParked(ctx, change.Parked()), nil
	case streams.HistoryStream:
		return r.wantsArchived(ctx, change)
	case streams.DeadLettersStream:
		letter, err := change.Summary()
		return !r.willEndAgain(letter.Summary.Id), err
	case streams.StateStream:
		return change.Key != recovery.MarkKey, nil
	}
	return true, nil
}

// wantsInLine keeps the place of an execution that has ended too, for the usher to hold or free.
func (r *restorer) wantsInLine(step streams.LineChange) bool {
	t := r.traces[step.ID]
	if t == nil || t.origin == 0 || r.fateOf(step.ID) == dropped || r.fateOf(step.ID) == unreported {
		return false
	}
	isHold := step.Step == streams.Held || step.Step == streams.Lifted
	return step.Step == streams.Joined || isHold && !r.willEndAgain(step.ID)
}

func (r *restorer) wantsParked(ctx context.Context, parked *pb.Task) bool {
	if parked == nil {
		return false
	}
	fate := r.fateOf(parked.Id)
	if fate == absent { // the ledger had lost it, which a worker must report
		r.start(ctx, parked, func() error { return r.Streams.Enqueue(ctx, pb.Look(parked.Id, parked.Queue)) })
	}
	return fate == absent || fate == open
}

func (r *restorer) wantsArchived(ctx context.Context, change streams.Change) (bool, error) {
	stored, err := change.Summary()
	if err != nil {
		return false, err
	}
	summary := stored.Summary
	switch fate := r.fateOf(summary.Id); {
	case fate == open || fate == dropped:
		return false, nil
	case fate == unreported:
		r.start(ctx, summary, func() error { return r.Ledger.RequestStop(ctx, summary.Id, string(fault.StateLost)) })
		return false, nil
	case fate == revived && change.Revision == r.traces[summary.Id].sequence:
		var record pb.Record
		if err := proto.Unmarshal(change.Data, &record); err != nil {
			return false, err
		}
		ended := &pb.OpenExecution{Id: summary.Id, Journal: record.Journal, Head: pb.Encode(&pb.Head{Summary: summary})}
		r.start(ctx, ended, func() error { return r.reopen(ctx, ended) })
	case fate != revived: // a young task does not look in HISTORY
		until := time.Unix(0, summary.Stopped).Add(ledger.YoungFor + clockSkew)
		r.writeTombstone(ctx, &pb.Receipt{Kind: pb.Receipt_KIND_TOMBSTONE, Id: summary.Id, Expires: until.UnixNano()})
	}
	return true, nil
}

// reopen puts an execution in the ledger, and queues a task that has a worker look at it.
func (r *restorer) reopen(ctx context.Context, execution *pb.OpenExecution) error {
	head, err := pb.DecodeHead(execution.Head)
	if err != nil {
		return err
	}
	summary := head.GetSummary()
	if err := r.create(ctx, ledger.Write{ID: execution.Id, Part: execution.Journal, Head: execution.Head, Listing: pb.Listing(summary)}); err != nil {
		return err
	}
	if execution.Stop != "" {
		if err := r.Ledger.RequestStop(ctx, execution.Id, execution.Stop); err != nil {
			return err
		}
	}
	return r.Streams.Enqueue(ctx, &pb.Task{Kind: pb.Task_KIND_LOOK, Id: execution.Id, Queue: summary.Queue, WorkflowId: summary.WorkflowId})
}

// create makes an entry with one write, and leaves it with no lease.
func (r *restorer) create(ctx context.Context, write ledger.Write) error {
	write.Token = rand.Uint64() | 1
	_, err := r.Ledger.Acquire(ctx, ledger.Claim{ID: write.ID, Token: write.Token, Lease: time.Minute, Create: true})
	if err == nil {
		_, err = r.Ledger.Commit(ctx, write)
	}
	return err
}

func (r *restorer) remember(ctx context.Context, receipt *pb.Receipt) (err error) {
	left := time.Until(time.Unix(0, receipt.Expires))
	if left < time.Millisecond {
		return nil
	}
	switch receipt.Kind {
	case pb.Receipt_KIND_RESERVATION:
		_, err = r.Ledger.Reserve(ctx, receipt.Key, receipt.Value, left)
	case pb.Receipt_KIND_SWAP:
		_, err = r.Ledger.Swap(ctx, receipt.Key, nil, receipt.Value, left)
	case pb.Receipt_KIND_STOP:
		err = r.Ledger.RequestStop(ctx, receipt.Id, string(receipt.Value))
	case pb.Receipt_KIND_TOMBSTONE:
		err = r.create(ctx, ledger.Write{ID: receipt.Id, Head: receipt.Value, Forget: left})
	default:
		err = errors.New("the backup holds a key of an unknown kind")
	}
	return err
}
