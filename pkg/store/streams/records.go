package streams

import (
	"context"
	"encoding/base64"
	"errors"
	"strconv"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/protobuf/proto"

	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/pb"
)

const (
	// summaryHeader repeats a record's summary, so that an index need not read journals.
	summaryHeader = "Belay-Summary"
	// closedHeader marks the message that has taken a record's place.
	closedHeader = "Belay-Closed"
	// closedLetterLasts is how long a closed dead letter stops a late report from opening it again.
	closedLetterLasts = "168h"
)

// Stored is a record as a stream holds it.
type Stored struct {
	// Record holds only the summary if it is closed: deleted, resolved or discarded.
	*pb.Record
	Closed bool
	// Revision is the message's sequence number, or 0 if there is none.
	Revision uint64
	header   nats.Header
}

// recordMessage returns a record's message without its data, of which a closed one has none.
func recordMessage(subject string, record *pb.Record, closed bool) *nats.Msg {
	if closed {
		record = &pb.Record{Summary: record.Summary.Blank()}
	}
	message := &nats.Msg{Subject: subject, Header: nats.Header{summaryHeader: {base64.RawStdEncoding.EncodeToString(pb.Encode(record.Summary))}}}
	if closed {
		message.Header.Set(closedHeader, "true")
	}
	return message
}

// journalField is the number of Record.journal.
const journalField = 2

// encodeRecord takes the journal from the record, unless it is given apart.
func encodeRecord(record *pb.Record, journal ...[]byte) pb.Pieces {
	if len(journal) == 0 {
		return pb.EncodeSharing(record)
	}
	return pb.EncodeSharing(record).AppendField(journalField, journal...)
}

// storedSummary reads a record's headers.
func storedSummary(header nats.Header, revision uint64) (Stored, error) {
	stored := Stored{Record: &pb.Record{Summary: &pb.Summary{}}, Closed: header.Get(closedHeader) != "", Revision: revision, header: header}
	encoded, err := base64.RawStdEncoding.DecodeString(header.Get(summaryHeader))
	return stored, errors.Join(err, proto.Unmarshal(encoded, stored.Summary))
}

// Summary reads a change to HISTORY or DEADLETTERS.
func (c Change) Summary() (Stored, error) { return storedSummary(c.Header, c.Revision) }

func (st *stream) record(ctx context.Context, subject string, withJournal bool) (Stored, error) {
	message, err := st.last(ctx, subject)
	if err != nil {
		return Stored{}, err
	}
	stored, err := storedSummary(message.Header, message.Sequence)
	if err == nil && withJournal && !stored.Closed {
		err = st.decode(ctx, message, stored.Record)
	}
	return stored, err
}

// Archive writes an ended execution to HISTORY, unless it is there or has been deleted. A second
// copy would bring a deleted one back, or leave the first copy's bytes where they cannot be shredded.
// Its journal may be given apart, in pieces.
func (s *Streams) Archive(ctx context.Context, record *pb.Record, pieces ...[]byte) error {
	message := recordMessage(historySubject+journal.FormatID(record.Summary.Id), record, false)
	message.Header.Set(jetstream.ExpectedLastSubjSeqHeader, "0")
	if err := s.history.publishPieces(ctx, message, encodeRecord(record, pieces...)); !IsConflict(err) {
		return err
	}
	_, err := s.history.last(ctx, message.Subject) // the other write may yet fail
	return err
}

// Archived reads an execution from HISTORY, or fails with ErrNotFound.
func (s *Streams) Archived(ctx context.Context, id uint64, withJournal bool) (Stored, error) {
	return s.history.record(ctx, historySubject+journal.FormatID(id), withJournal)
}

// DeleteArchived removes an execution's data. A marker stays, so that a late task cannot run it again.
func (s *Streams) DeleteArchived(ctx context.Context, stored Stored) error {
	err := s.history.publish(ctx, recordMessage(historySubject+journal.FormatID(stored.Summary.Id), stored.Record, true))
	if err == nil {
		s.release(ctx, stored.header)
	}
	return err
}

// Report puts an ended execution on FAILURES. Its journal may be given apart, in pieces.
func (s *Streams) Report(ctx context.Context, record *pb.Record, pieces ...[]byte) error {
	subject := quietSubject
	if record.Summary.Handler != 0 {
		subject = alertSubject
	}
	return s.failures.push(ctx, subject, record.Summary.WorkflowId, encodeRecord(record, pieces...), false)
}

// DeadLetter reads the dead letter of a replay chain, or fails with ErrNotFound.
func (s *Streams) DeadLetter(ctx context.Context, origin uint64, withJournal bool) (Stored, error) {
	return s.deadLetters.record(ctx, deadLetterSubject+journal.FormatID(origin), withJournal)
}

// PutDeadLetter replaces the letter that was read as before, which is the zero
// Stored for a new one. IsConflict tells if it has changed since.
func (s *Streams) PutDeadLetter(ctx context.Context, before Stored, record *pb.Record, closed bool) error {
	message := recordMessage(deadLetterSubject+journal.FormatID(record.Summary.Origin), record, closed)
	message.Header.Set(jetstream.ExpectedLastSubjSeqHeader, strconv.FormatUint(before.Revision, 10))
	var data pb.Pieces
	if closed {
		message.Header.Set(jetstream.MsgTTLHeader, closedLetterLasts)
		defer s.sendClosed(record.Summary.Origin)
	} else {
		data = encodeRecord(record)
	}
	err := s.deadLetters.publishPieces(ctx, message, data)
	if err == nil {
		s.release(ctx, before.header)
	}
	return err
}
