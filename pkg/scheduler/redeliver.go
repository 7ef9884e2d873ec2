package scheduler

import (
	"context"
	"errors"
	"fmt"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/pb"
)

// ErrEventRefused wraps the reason why an undelivered event cannot be delivered now either.
var ErrEventRefused = errors.New("the event cannot be delivered")

// replays makes an execution the first replay of an event's letter, so that its end closes or replaces the letter.
func replays(start *pb.Start, letter uint64) {
	start.Origin, start.Mode, start.Replay = letter, journal.ModeRetry, &pb.Replay{Number: 1, Of: letter}
}

// Redeliver offers an undelivered event to the webhooks that are published now, and returns the first task of
// its letter's replay. A body, if given, replaces the event's. A dry run takes no key and gives no task.
func (s *Scheduler) Redeliver(ctx context.Context, letter *pb.Record, body []item.Item, dryRun bool) (*pb.Task, error) {
	origin := letter.Summary.Origin
	id := journal.ReplayID(origin, 1)
	e, err := s.openEvent(ctx, letter, body)
	if err != nil {
		return nil, err
	}
	call, err := s.acceptEvent(ctx, e, id, 0)
	if refusal, refused := errors.AsType[*fault.Error](err); refused {
		return nil, fmt.Errorf("%w: %s", ErrEventRefused, refusal.Message)
	}
	switch {
	case err != nil:
		return nil, err
	case call.admission.Items == nil:
		return nil, fmt.Errorf("%w: the webhook's Only Run If passes this event over; discard it", ErrEventRefused)
	case dryRun:
		return nil, nil
	}
	replays(call.draft.Start(), origin)
	if key := e.key(ctx, call); key != "" {
		mine := &pb.Admitted{Id: id, Letter: origin, SealedResponse: s.Environment.SealResponse(call.admission.Response)}
		first, err := s.reserve(ctx, call, key, mine)
		if err != nil {
			return nil, err
		}
		if first.Id != id {
			return nil, fmt.Errorf("%w: execution %d took an event with the same key; discard this one", ErrEventRefused, first.Id)
		}
		call.draft.Start().Remember = int64(keyLasts)
	}
	call.draft.Trigger(ctx, call.route.Node, call.admission.Items, call.admission.Output)
	return call.draft.Task(nil), nil
}

func (s *Scheduler) openEvent(ctx context.Context, letter *pb.Record, body []item.Item) (event, error) {
	if len(body) > 1 {
		return event{}, fmt.Errorf("%w: an undelivered event has one body", ErrEventRefused)
	}
	if ran, err := s.hasRun(ctx, letter.Summary.Origin); err != nil {
		return event{}, err
	} else if ran {
		return event{}, fmt.Errorf("%w: another delivery of the event started execution %d; discard this one", ErrEventRefused, letter.Summary.Origin)
	}
	var encoded pb.Event
	if err := s.Environment.Keyring.OpenMessage(letter.SealedEvent, &encoded); err != nil {
		return event{}, err
	}
	e := decodeEvent(&encoded)
	if body != nil {
		e.body = item.AppendJSON(nil, body[0].JSON)
		e.header.Del("Content-Type")
		e.header.Del("Content-Encoding")
	}
	return e, nil
}
