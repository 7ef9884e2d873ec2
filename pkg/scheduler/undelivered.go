package scheduler

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/history"
	"github.com/belay-engine/belay/pkg/store/streams"
)

// The dead letter of an event that started nothing has the journal of a small
// workflow that failed, so that all that shows dead letters can show it. That
// workflow never runs: a flood of such events must reach neither HISTORY nor the error workflow.
const (
	// UndeliveredID is that workflow's id in a letter. No deployed workflow's id has a dot.
	UndeliveredID       = "belay.events"
	undeliveredWorkflow = `{"name": "Undelivered events", "settings": {"executionOrder": "v1"}, "nodes": [
		{"name": "Event", "type": "n8n-nodes-base.manualTrigger", "typeVersion": 1, "position": [0, 0], "parameters": {}},
		{"name": "Deliver", "type": "n8n-nodes-base.noOp", "typeVersion": 1, "position": [220, 0], "parameters": {}}
	], "connections": {"Event": {"main": [[{"node": "Deliver", "type": "main", "index": 0}]]}}}`
)

const (
	// The most that a letter shows of an event's body and of its subject. The sealed event is whole.
	shownBodyBytes, shownSubjectBytes = 16 << 10, 500
	// droppedAtOnce lets the letters that are dropped share a sync.
	droppedAtOnce = 4096
)

func shown(text string, most int) string {
	return strings.ToValidUTF8(text[:min(len(text), most)], "\uFFFD")
}

// writeDeadLetter writes an event's dead letter. Headers may hold secrets, so they are only in the sealed copy.
func (in *EventIntake) writeDeadLetter(ctx context.Context, e event, id uint64, cause *fault.Error) error {
	plan, err := in.Catalog.Inline(ctx, []byte(undeliveredWorkflow))
	if err != nil {
		return err
	}
	now, keyring, subject := time.Now(), in.Environment.Keyring, shown(e.subject, shownSubjectBytes)
	described := item.NewObject(3).SetText("subject", subject).SetText("id", e.header.Get(jetstream.MsgIDHeader)).
		SetText("body", shown(string(e.body), shownBodyBytes))
	cause.Node = "Deliver"

	state := journal.NewState(keyring)
	state.RecordStart(&pb.Start{
		Id: id, Origin: id, WorkflowId: UndeliveredID, VersionId: plan.VersionID, Mode: journal.ModeWebhook, Started: now.UnixNano(),
	})
	state.RecordRun(&journal.Run{Node: "Event", Started: now, Outputs: [][]item.Item{{{JSON: described}}}}, 0)
	state.RecordRun(&journal.Run{Node: cause.Node, Started: now, Sources: []journal.Source{{}}, Error: cause}, 0)
	state.RecordEnd(&pb.End{Status: pb.Status_STATUS_ERROR, At: now.UnixNano(), Node: cause.Node, Error: state.Mask.EncodeError(cause)})

	letter := &pb.Record{Summary: state.Summary(plan.Name), Journal: state.Drain(), SealedEvent: keyring.SealMessage(e.encode())}
	letter.Summary.Node = subject // which is what operators group and select them by
	switch err := in.Streams.PutDeadLetter(ctx, streams.Stored{}, letter, false); {
	case err == nil:
		in.undelivered.Inc()
	case !streams.IsConflict(err):
		return err
	}
	in.buried.Store(true)
	return nil
}

func (e event) encode() *pb.Event {
	encoded := &pb.Event{Subject: []byte(e.subject), Body: e.body}
	for name, values := range e.header {
		for _, value := range values {
			encoded.Headers = append(encoded.Headers, []byte(name), []byte(value))
		}
	}
	return encoded
}

func decodeEvent(encoded *pb.Event) event {
	e := event{subject: string(encoded.Subject), header: http.Header{}, body: encoded.Body}
	for pair := range slices.Chunk(encoded.Headers, 2) {
		e.header.Add(string(pair[0]), string(pair[1]))
	}
	return e
}

// dropOldest holds those letters to their limit. Of several schedulers, one drops and counts each.
func (in *EventIntake) dropOldest(ctx context.Context) (err error) {
	if !in.buried.Swap(false) {
		return nil
	}
	defer func() { in.buried.CompareAndSwap(false, err != nil) }()
	ids, err := in.History.LetterIDs(ctx, history.Filter{WorkflowID: UndeliveredID})
	excess := len(ids) - in.mostLetters
	if err != nil || excess <= 0 {
		return err
	}
	slog.Warn("the oldest undelivered events are dropped (BELAY_MAX_UNDELIVERED_EVENTS)", "count", excess, "limit", in.mostLetters)
	var drops errgroup.Group
	drops.SetLimit(droppedAtOnce)
	for _, id := range ids[:excess] {
		drops.Go(func() error { return in.drop(ctx, id) })
	}
	return drops.Wait()
}

func (in *EventIntake) drop(ctx context.Context, id uint64) error {
	letter, err := in.Streams.DeadLetter(ctx, id, false)
	if err == nil && !letter.Closed && letter.Summary.WorkflowId == UndeliveredID {
		if err = in.Streams.DropDeadLetter(ctx, letter); err == nil {
			in.dropped.Inc()
		}
	}
	if streams.IsConflict(err) || errors.Is(err, streams.ErrNotFound) {
		return nil
	}
	return err
}
