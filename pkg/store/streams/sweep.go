package streams

import (
	"context"
	"errors"
	"maps"
	"math"
	"path"
	"slices"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/pb"
)

const (
	// largestBlock is the most that the server keeps in one of a stream's files.
	largestBlock = 8 << 20
	// fillerHeader marks a message that only takes up room. Whoever gets one acknowledges it.
	fillerHeader = "Belay-Filler"
	// fillerField is one that no message has, so filler reads as an empty bundle.
	fillerField = 2000
)

// Sweep takes the bytes of removed messages out of the streams' files.
//
// The server deletes a file only once no message in it is left. So a sweep fills each stream's last file, which
// begins a new one, and stores the messages that last again. The others go as workers finish with them.
// When the stream begins after the filler, the files before that are dropped.
type Sweep struct {
	streams *Streams
	// fences holds, for each stream that is not yet clean, the sequence number that it must begin after.
	fences map[string]uint64
	// orphaned holds the stream and the subject of each erased record. A write of it that lost a conflict has left an object.
	orphaned map[string]bool
}

// Sweep returns one that has nothing to do. It must not be used concurrently, but several may run at once.
func (s *Streams) Sweep() *Sweep { return &Sweep{s, map[string]uint64{}, map[string]bool{}} }

// swept is a stream, and a subject in it for filler.
type swept struct {
	name, filler string
	// moves selects the messages that are stored again. It is nil for a queue.
	moves func(*jetstream.RawStreamMsg) bool
}

func everyMessage(*jetstream.RawStreamMsg) bool { return true }

func isScheduled(message *jetstream.RawStreamMsg) bool {
	return message.Header.Get(scheduleHeader) != ""
}

// isMarker selects what can move on LINES, where any other message's sequence number is its place.
func isMarker(message *jetstream.RawStreamMsg) bool {
	return message.Header.Get(jetstream.MsgTTLHeader) != ""
}

// Begin covers all that has been removed so far, from every stream but HISTORY. Dead letters are moved only if the erasure needs it, as that shows to subscribers.
func (w *Sweep) Begin(ctx context.Context, erasure *pb.Erasure) error {
	s := w.streams
	if s.config.InMemory {
		return nil
	}
	for _, execution := range erasure.Executions {
		w.orphaned[HistoryStream+"/"+historySubject+journal.FormatID(execution.Id)] = true
	}
	for _, letter := range erasure.Letters {
		w.orphaned[DeadLettersStream+"/"+deadLetterSubject+journal.FormatID(letter.Origin)] = true
	}
	targets := []swept{
		{EventsStream, EventsSubject + "filler", nil},
		{s.tasks.name, tasksSubject + "default.filler.0", nil},
		{s.wakeups.name, wakeLaterSubject + "0", isScheduled},
		{s.parked.name, parkedSubject + "0", everyMessage},
		{s.failures.name, quietSubject + ".0", nil},
	}
	if erasure.SweepsLetters {
		targets = append(targets, swept{s.deadLetters.name, deadLetterSubject + "0", everyMessage})
	}
	if slices.ContainsFunc(erasure.Executions, (*pb.Summary).GetOrdered) {
		targets = append(targets, swept{s.lines.name, lineSubject(0), isMarker})
	}
	for _, target := range targets {
		if err := w.begin(ctx, target); err != nil {
			return err
		}
	}
	return nil
}

func (w *Sweep) begin(ctx context.Context, target swept) error {
	st, err := w.streams.named(ctx, target.name)
	if errors.Is(err, jetstream.ErrStreamNotFound) && target.name == EventsStream {
		return nil
	}
	if err != nil {
		return err
	}
	if clean, err := st.clearIfEmpty(ctx); clean || err != nil {
		return err
	}
	fence, err := st.beginFile(ctx, target.filler)
	if err != nil {
		return err
	}
	w.fences[target.name] = fence
	if target.moves == nil {
		return nil
	}
	own := w.streams.all()
	return own[slices.IndexFunc(own, func(st *stream) bool { return st.name == target.name })].move(ctx, target.moves, fence)
}

// Pending goes on with the sweep, and returns the streams that are not yet clean because work from before it is still in them.
func (w *Sweep) Pending(ctx context.Context) ([]string, error) {
	if w.fences[w.streams.failures.name] != 0 {
		if err := w.streams.TrimFailures(ctx); err != nil {
			return nil, err
		}
	}
	for name, fence := range w.fences {
		st, err := w.streams.named(ctx, name)
		if err != nil {
			return nil, err
		}
		if first := st.handle.CachedInfo().State.FirstSeq; first > fence {
			if err := st.dropFilesBefore(ctx, first); err != nil {
				return nil, err
			}
			delete(w.fences, name)
		}
	}
	if w.fences[w.streams.failures.name] == 0 { // until then, a worker may still try to write a letter
		if err := w.shredOrphans(ctx); err != nil {
			return nil, err
		}
	}
	return slices.Sorted(maps.Keys(w.fences)), nil
}

func (w *Sweep) shredOrphans(ctx context.Context) error {
	if len(w.orphaned) == 0 {
		return nil
	}
	objects, err := w.streams.payloads.List(ctx)
	if err != nil && !errors.Is(err, jetstream.ErrNoObjectsFound) {
		return err
	}
	for _, object := range objects {
		if w.orphaned[path.Dir(object.Name)] {
			if err := w.streams.shredPayload(ctx, object.Name); err != nil {
				return err
			}
		}
	}
	clear(w.orphaned)
	return nil
}

// dropFilesBefore takes the number of the stream's first message, or of its next if it has none. So it removes no message.
func (st *stream) dropFilesBefore(ctx context.Context, first uint64) error {
	if first <= 1 { // nothing has been removed, and 0 would purge the whole stream
		return nil
	}
	return st.handle.Purge(ctx, jetstream.WithPurgeSequence(first))
}

// clearIfEmpty needs no filler, unless a message comes meanwhile and keeps the last file.
func (st *stream) clearIfEmpty(ctx context.Context) (clean bool, err error) {
	before := st.handle.CachedInfo().State
	if before.Msgs > 0 {
		return false, nil
	}
	if err := st.dropFilesBefore(ctx, before.FirstSeq); err != nil {
		return false, err
	}
	after, err := st.state(ctx)
	return after.LastSeq == before.LastSeq, err
}

// beginFile returns a sequence number whose file holds nothing from before the call.
func (st *stream) beginFile(ctx context.Context, subject string) (sequence uint64, err error) {
	filler := &nats.Msg{Subject: subject, Header: nats.Header{fillerHeader: {"true"}, closedHeader: {"true"}}}
	filler.Data = protowire.AppendBytes(protowire.AppendTag(nil, fillerField, protowire.BytesType), make([]byte, st.room()))
	if st.handle.CachedInfo().Config.AllowMsgTTL { // a backup may hold it
		filler.Header.Set(jetstream.MsgTTLHeader, droppedLetterLasts)
	}
	for range largestBlock/len(filler.Data) + 1 {
		stored, err := st.js.PublishMsg(ctx, filler)
		if err != nil {
			return 0, err
		}
		sequence = stored.Sequence
	}
	// This also finds the filler of a scheduler that died.
	return sequence, st.each(ctx, subject, 0, math.MaxUint64, func(message *jetstream.RawStreamMsg) error {
		if message.Header.Get(fillerHeader) == "" {
			return nil
		}
		return st.unlessGone(ctx, message.Sequence, st.handle.DeleteMsg(ctx, message.Sequence))
	})
}
