package streams

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/group"
)

// restoringFormat stands in place of the format until a restore is whole, so that no process starts on half of one.
const restoringFormat = "restoring"

var errRestoring = errors.New("a restore into these stores has not finished; if it has failed, empty them and restore again")

// refuseExisting fails if Belay has ever run on this server.
func (s *Streams) refuseExisting(ctx context.Context) error {
	for _, name := range []string{StateStream, CatalogStream, HistoryStream, "TASKS"} {
		if _, err := s.js.Stream(ctx, name); !errors.Is(err, jetstream.ErrStreamNotFound) {
			return cmp.Or(err, fmt.Errorf("it already has the stream %s; a restore needs stores that Belay has not yet run on", name))
		}
	}
	return nil
}

// Import writes a backup's messages to streams that were opened with Config.Restoring.
type Import struct {
	streams *Streams
	// batch is for the one stream in target.
	target *stream
	batch  []*group.Call[*nats.Msg]
	bytes  int
}

// Import begins the writing. Tasks and journals name revisions of the two buckets, so the new ones start after the latest of those.
func (s *Streams) Import(ctx context.Context, lastSequences map[string]uint64) (*Import, error) {
	for _, name := range []string{CatalogStream, StateStream} {
		bucket, err := s.js.Stream(ctx, name)
		if err == nil {
			err = bucket.Purge(ctx, jetstream.WithPurgeSequence(lastSequences[name]+2))
		}
		if err != nil {
			return nil, err
		}
	}
	_, err := s.State.PutString(ctx, formatKey, restoringFormat)
	return &Import{streams: s}, err
}

// formerRevisionHeader holds the revisions that a key of STATE had before each restore.
const formerRevisionHeader = "Belay-Former-Revision"

// UpdateState is State.Update for a revision that was written down, perhaps before a restore.
func (s *Streams) UpdateState(ctx context.Context, key string, value []byte, revision uint64) error {
	_, conflict := s.State.Update(ctx, key, value, revision)
	if !IsConflict(conflict) {
		return conflict
	}
	bucket, err := s.js.Stream(ctx, StateStream)
	if err != nil {
		return err
	}
	stands, err := bucket.GetLastMsgForSubject(ctx, "$KV."+s.State.Bucket()+"."+key)
	if errors.Is(err, jetstream.ErrMsgNotFound) || err == nil && !slices.Contains(stands.Header.Values(formerRevisionHeader), strconv.FormatUint(revision, 10)) {
		return conflict
	}
	if err == nil {
		_, err = s.State.Update(ctx, key, value, stands.Sequence)
	}
	return err
}

// Add writes a message by the next Flush, in its order.
func (i *Import) Add(ctx context.Context, stored *pb.StoredMessage) error {
	change := ChangeOf(stored)
	if stored.Stream == StateStream {
		if change.Key == formatKey {
			return nil
		}
		change.Header.Add(formerRevisionHeader, strconv.FormatUint(stored.Sequence, 10))
	}
	if i.target == nil || i.target.name != stored.Stream || len(i.batch) == maxBatch || i.bytes > maxBatchBytes {
		if err := i.Flush(); err != nil {
			return err
		}
		i.target = &stream{Streams: i.streams, name: stored.Stream}
	}
	message := &nats.Msg{Subject: string(stored.Subject), Header: change.Header, Data: stored.Data}
	if i.holdsRecords() || stored.Stream == LinesStream {
		if err := i.target.attach(ctx, message, pb.Pieces{message.Data}); err != nil {
			return err
		}
	}
	i.batch, i.bytes = append(i.batch, &group.Call[*nats.Msg]{Request: message}), i.bytes+len(message.Data)
	return nil
}

// holdsRecords is true of the streams whose messages have payloads, and are safe to write twice.
func (i *Import) holdsRecords() bool {
	return i.target.name == ParkedStream || i.target.name == HistoryStream || i.target.name == DeadLettersStream
}

// Flush returns once all that was added is on disk.
func (i *Import) Flush() error {
	batch := i.batch
	if i.batch, i.bytes = nil, 0; batch == nil {
		return nil
	}
	if i.holdsRecords() {
		i.target.flush(batch)
	} else {
		// Each is a sync of its own, and a few at a time stay well within the timeout.
		for calls := range slices.Chunk(batch, MaxBundle) {
			i.target.publishEach(calls)
		}
	}
	for _, call := range batch {
		if call.Err != nil {
			return fmt.Errorf("writing to stream %s: %w", i.target.name, call.Err)
		}
	}
	return nil
}

// FinishRestore lets processes start on the stores.
func (s *Streams) FinishRestore(ctx context.Context) error {
	_, err := s.State.PutString(ctx, formatKey, strconv.Itoa(Format))
	return err
}
