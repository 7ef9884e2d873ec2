package streams

import (
	"context"
	"errors"
	"math"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/pb"
)

// JetStream leaves a removed message's bytes in its block. To shred a message is to have the server
// overwrite them, which rewrites the block. That is possible only while the message is there; for the rest, see Sweep.

// shreddedHeader tells the marker of a record that was overwritten from that of one which was only removed.
const shreddedHeader = "Belay-Shredded"

// IsShredded reports whether a deleted execution's bytes have left HISTORY's files.
func (s Stored) IsShredded() bool { return s.header.Get(shreddedHeader) != "" }

// shred takes turns, since the server does one at a time and those that waited there would time out.
func (st *stream) shred(ctx context.Context, sequence uint64) error {
	st.shredding.Lock()
	defer st.shredding.Unlock()
	return st.unlessGone(ctx, sequence, st.handle.SecureDeleteMsg(ctx, sequence))
}

func (st *stream) shredAll(ctx context.Context, subject string) error {
	return st.each(ctx, subject, 0, math.MaxUint64, func(message *jetstream.RawStreamMsg) error { return st.shred(ctx, message.Sequence) })
}

// unlessGone drops the failure of a removal that another process has made.
func (st *stream) unlessGone(ctx context.Context, sequence uint64, failure error) error {
	if failure == nil {
		return nil
	}
	if _, err := st.handle.GetMsg(ctx, sequence); errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil
	}
	return failure
}

// named returns any stream, for reading and removing.
func (s *Streams) named(ctx context.Context, name string) (*stream, error) {
	handle, err := s.js.Stream(ctx, name)
	return &stream{Streams: s, name: name, handle: handle}, err
}

func (s *Streams) shredPayload(ctx context.Context, name string) error {
	object, err := s.payloads.GetInfo(ctx, name)
	if errors.Is(err, jetstream.ErrObjectNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	chunks, err := s.named(ctx, payloadsStream)
	if err != nil {
		return err
	}
	if err := chunks.shredAll(ctx, chunksSubject+object.NUID); err != nil {
		return err
	}
	if err := s.payloads.Delete(ctx, name); !errors.Is(err, jetstream.ErrObjectNotFound) {
		return err
	}
	return nil
}

// ShredArchived is DeleteArchived that overwrites the data. It also marks an execution that HISTORY does not have.
// For a moment there is neither record nor marker, so the ledger must hold a tombstone.
func (s *Streams) ShredArchived(ctx context.Context, summary *pb.Summary) error {
	stored, err := s.Archived(ctx, summary.Id, false)
	switch {
	case errors.Is(err, ErrNotFound):
	case err != nil || stored.Closed:
		return err
	default:
		if name := stored.header.Get(payloadHeader); name != "" {
			if err := s.shredPayload(ctx, name); err != nil {
				return err
			}
		}
		if err := s.history.shred(ctx, stored.Revision); err != nil {
			return err
		}
	}
	marker := recordMessage(historySubject+journal.FormatID(summary.Id), &pb.Record{Summary: summary}, true)
	marker.Header.Set(jetstream.ExpectedLastSubjSeqHeader, "0")
	marker.Header.Set(shreddedHeader, "true")
	// A caller waits for it, so it does not linger for a batch as records do.
	if _, err := s.js.PublishMsg(ctx, marker); !IsConflict(err) {
		return err
	}
	return s.ShredArchived(ctx, summary) // another scheduler's marker came first, or a thawed worker's record
}
