// Package backup copies the stores while they are in use, and restores such a copy.
//
// Nothing is held still, so a backup is not of one moment. It rests on the rule that closes every
// crash window: work is stored in its next place before it leaves the last. A reader that goes the
// way that work goes, from EVENTS through the queues and the ledger to HISTORY and the dead letters,
// therefore meets each execution that was accepted before it began, at least once.
//
// A restore takes the latest state of each execution, and then has a worker look at each open one,
// which publishes its wake-up and its sub-workflows again. survey.go settles what that leaves.
package backup

import (
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/encoding/protodelim"

	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/ledger"
	"github.com/belay-engine/belay/pkg/store/streams"
)

// Ledger is a ledger that can be copied.
type Ledger interface {
	ledger.Ledger
	ledger.Copier
}

// Stores are what a backup is of.
type Stores struct {
	Streams *streams.Streams
	Ledger  Ledger
}

// journalsAtOnce is how many open executions are read side by side, and so held in memory. More would make the ledger space its calls out.
const journalsAtOnce = 7

type writer struct {
	Stores
	export *streams.Export
	end    pb.BackupEnd

	mu  sync.Mutex
	out io.Writer
}

// Write sends a backup to out. If it fails, what it has sent says why, as far as out still works.
func Write(ctx context.Context, stores Stores, out io.Writer) error {
	zipped, _ := gzip.NewWriterLevel(out, gzip.BestSpeed) // the level is valid
	if _, err := io.WriteString(zipped, signature); err != nil {
		return err
	}
	w := &writer{Stores: stores, export: stores.Streams.Export(), out: zipped}
	err := w.copyAll(ctx)
	if err != nil {
		w.end.Failure = err.Error()
	}
	return cmp.Or(err, w.put(&pb.BackupPart{Content: &pb.BackupPart_End{End: &w.end}}), zipped.Close())
}

// copyAll must keep its order. What a part refers to, such as a version, a key or an id, comes after it.
func (w *writer) copyAll(ctx context.Context) error {
	start := &pb.BackupStart{Format: streams.Format, Began: time.Now().UnixNano(), Epochs: w.epochs()}
	if err := w.put(&pb.BackupPart{Content: &pb.BackupPart_Start{Start: start}}); err != nil {
		return err
	}
	for _, step := range []func(context.Context) error{
		w.stream(streams.EventsStream), w.lines, w.tasks, w.failures, w.stream(streams.ParkedStream),
		w.openExecutions, w.lines, w.remembered,
		w.stream(streams.HistoryStream), w.failures, w.stream(streams.DeadLettersStream), w.stream(streams.ConversationsStream),
		w.stream(streams.AuditStream), w.stream(streams.StateStream), w.stream(streams.CatalogStream), w.stream(streams.VersionsStream),
	} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) put(part *pb.BackupPart) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	_, err := protodelim.MarshalTo(w.out, part)
	return err
}

func (w *writer) epochs() (epochs []string) {
	for id := range uint64(ledger.EpochPeriod) {
		epochs = append(epochs, w.Ledger.Epoch(id))
	}
	return epochs
}

func (w *writer) stream(name string) func(context.Context) error {
	return func(ctx context.Context) error { return w.export.Messages(ctx, name, w.putMessage) }
}

// lines comes twice, so that an execution which the ledger's copy has also has its place.
func (w *writer) lines(ctx context.Context) error { return w.export.Lines(ctx, w.putMessage) }

func (w *writer) putMessage(message *pb.StoredMessage) error {
	return w.put(&pb.BackupPart{Content: &pb.BackupPart_Message{Message: message}})
}

func (w *writer) tasks(ctx context.Context) error {
	return w.export.Tasks(ctx, func(task []byte) error { return w.put(&pb.BackupPart{Content: &pb.BackupPart_Task{Task: task}}) })
}

func (w *writer) failures(ctx context.Context) error {
	return w.export.Failures(ctx, func(record []byte) error {
		return w.put(&pb.BackupPart{Content: &pb.BackupPart_Failure{Failure: record}})
	})
}

func (w *writer) remembered(ctx context.Context) error {
	return w.Ledger.EachRemembered(ctx, func(receipt *pb.Receipt) error {
		return w.put(&pb.BackupPart{Content: &pb.BackupPart_Remembered{Remembered: receipt}})
	})
}

func (w *writer) openExecutions(ctx context.Context) error {
	listings, err := w.Ledger.Listings(ctx)
	if err != nil {
		return err
	}
	reads, reading := errgroup.WithContext(ctx)
	reads.SetLimit(journalsAtOnce)
	for _, id := range slices.Sorted(maps.Keys(listings)) {
		if reading.Err() == nil {
			reads.Go(func() error { return w.openExecution(reading, id) })
		}
	}
	if err := reads.Wait(); err != nil {
		return err
	}
	w.end.HistoryMark, err = w.export.HistoryMark(ctx)
	return err
}

func (w *writer) openExecution(ctx context.Context, id uint64) error {
	entry, err := w.Ledger.Peek(ctx, id, true)
	if errors.Is(err, ledger.ErrNotFound) || err == nil && entry.Forgotten {
		return nil // it is in HISTORY
	}
	if err != nil {
		return err
	}
	open := &pb.OpenExecution{Id: id, Journal: entry.Journal, Head: entry.Head, Stop: entry.Stop}
	return w.put(&pb.BackupPart{Content: &pb.BackupPart_Open{Open: open}})
}
