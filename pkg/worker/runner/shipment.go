package runner

import (
	"cmp"
	"crypto/rand"
	"errors"
	"slices"
	"time"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/pb"
)

// parcel is a remote operation that is to be sent, or whose outcome is to be collected.
type parcel struct {
	sender *sender
	remote node.Remote
	rules  policy.Rules
	// recorded is what its slot held before, and may be nil.
	recorded *pb.Operation
	// intent has a waybill once the call may have left.
	intent *pb.Operation
	// outcome is set when its shipment ends, unless that leaves a hold on its unit.
	outcome node.Outcome
}

// doRemote is Do for an operation that has a Remote. One that joins a batch suspends its
// try, and the node finds the outcome in the journal when it is called again.
func (s *sender) doRemote(request request, op node.Operation, rules policy.Rules) ([]byte, error) {
	o := s.ops
	p := &parcel{sender: s, remote: op.Remote, rules: rules, recorded: request.Recorded, intent: request.Recorded}
	joins := request.Recorded.GetWaybill().GetCount() > 1
	if !request.AwaitsOutcome() || o.purpose != live {
		verdict := request.Decide()
		if err := o.admit(request, verdict); err != nil {
			return nil, err
		}
		if verdict.Action == engine.Reuse || verdict.Action == engine.Skip {
			return o.result(verdict.Operation)
		}
		p.intent = verdict.Operation
		joins = op.Joins && len(o.step.Units) > 1 && engine.JoinsBatch(rules, p.intent)
	}
	if joins {
		o.parcel = p
		return nil, o.suspend(engine.Hold{Kind: engine.HoldForBatch})
	}
	shipment{p}.carryOut()
	if o.hold != nil {
		return nil, node.ErrSuspended
	}
	return p.outcome.Result, p.outcome.Err
}

// Ship implements Units. Parcels that were sent together are collected together, and the others go in one new call.
func (s *step) Ship(mayLeave bool) {
	parcels := s.parcels
	s.parcels = nil
	defer func() {
		for _, p := range parcels {
			p.sender.ops.span.end()
		}
	}()
	if !s.CloseBatch(mayLeave) {
		return
	}
	slices.SortFunc(parcels, func(a, b *parcel) int { return cmp.Compare(a.sender.ops.unit, b.sender.ops.unit) })
	var calls []string
	shipments := map[string]shipment{}
	for _, p := range parcels {
		p.sender.ops.hold = nil
		call := cmp.Or(p.intent.Waybill.GetCall(), engine.BatchHost(p.sender.ops.rules, p.sender.ops.host))
		if shipments[call] == nil {
			calls = append(calls, call)
		}
		shipments[call] = append(shipments[call], p)
	}
	for _, call := range calls {
		shipments[call].carryOut()
	}
	for _, p := range parcels {
		o := p.sender.ops
		s.Hold(cmp.Or(o.hold, &engine.Hold{Kind: engine.HoldForRetry, Unit: o.unit}))
	}
}

// shipment is the parcels of one call. It passes the gate as one, in the name of the first.
type shipment []*parcel

func (s shipment) ops() *operations { return s[0].sender.ops }

func (s shipment) carryOut() {
	way := passage{ops: s.ops()}
	if s[0].intent.Waybill != nil {
		way.rejoin(s[0].intent, s[0].rules)
		waybill := s.waybill()
		outcomes, err := s[0].remote.Collect(s.ops().at.Ctx, waybill, s.parts())
		s.conclude(&way, waybill, outcomes, err)
		return
	}
	if err := s.send(&way); errors.Is(err, node.ErrTooMany) {
		s[:len(s)/2].carryOut()
		s[len(s)/2:].carryOut()
	}
}

// send returns the error with which the call itself ended, if any.
func (s shipment) send(way *passage) error {
	o := s.ops()
	if s.holdBack() {
		return nil
	}
	giveBack, err := s[0].remote.Reserve(o.at.Ctx)
	if err != nil {
		s.turnBack(err)
		return nil
	}
	defer giveBack()
	if err := way.enter(s[0].intent, s[0].rules); err != nil {
		for _, p := range s {
			p.outcome.Result, p.outcome.Err = way.turnedAway(p.intent, err)
		}
		s.shareHold()
		return nil
	}
	defer way.close()
	call, sent := rand.Text(), time.Now().UnixNano()
	for i, p := range s {
		p.intent = engine.WithWaybill(p.intent, &pb.Waybill{Call: call, Sent: sent, Position: uint32(i), Count: uint32(len(s))})
		o.record(p.intent)
	}
	err = ledgerFailure(o.recorder.commitIntent())
	if err == nil {
		err = way.depart()
	}
	if err != nil {
		s.takeBack(err)
		s.shareHold()
		return nil
	}
	waybill := s.waybill()
	outcomes, err := s[0].remote.Send(o.span.sendContext(), waybill, s.parts())
	if errors.Is(err, node.ErrTooMany) {
		s.takeBack(nil)
		return err
	}
	// A place under a limit or a business key lasts only while a worker renews it.
	for pending := s.noteProgress(waybill, err); pending != nil && way.holdsPlaces() && way.sleep(time.Until(pending.Until)); {
		outcomes, err = s[0].remote.Collect(o.at.Ctx, waybill, s.parts())
		pending = s.noteProgress(waybill, err)
	}
	s.conclude(way, waybill, outcomes, err)
	return err
}

// holdBack reports whether something that has happened since the parcels were gathered keeps them from leaving.
func (s shipment) holdBack() bool {
	o := s.ops()
	switch {
	case len(s) == 1 && o.parcel == nil: // it has only just been admitted
		return false
	case o.at.Ctx.Err() != nil || o.isDraining():
		_ = o.suspend(engine.Hold{Kind: engine.HoldForTime, Due: time.Now()})
	default:
		for _, p := range s {
			if p.sender.ops.checkPause() != nil {
				o.hold = p.sender.ops.hold
				break
			}
		}
	}
	s.shareHold()
	return o.hold != nil
}

// turnBack ends a shipment of which nothing has been recorded.
func (s shipment) turnBack(err error) {
	for _, p := range s {
		p.outcome.Err = err
	}
	if postponed, ok := errors.AsType[*node.Postponed](err); ok {
		_ = s.ops().suspend(engine.Hold{Kind: engine.HoldForTime, Due: postponed.Until})
		s.shareHold()
	}
}

// takeBack returns the slots to what they were, as nothing has left.
func (s shipment) takeBack(err error) {
	for _, p := range s {
		p.intent, p.outcome.Err = engine.WithWaybill(p.intent, nil), err
		s.ops().recorder.recordSoon(cmp.Or(p.recorded, engine.Cleared(p.intent, p.intent.Generation)))
	}
}

// shareHold makes all the units wait as the first does, if it must.
func (s shipment) shareHold() {
	for _, p := range s {
		if hold := s.ops().hold; hold != nil {
			_ = p.sender.ops.suspend(*hold)
		}
	}
}

func (s shipment) waybill() *node.Waybill {
	waybill := s[0].intent.Waybill
	return &node.Waybill{Call: waybill.Call, Sent: time.Unix(0, waybill.Sent), Record: waybill.Record}
}

func (s shipment) parts() []node.Remote {
	parts := make([]node.Remote, s[0].intent.Waybill.Count)
	for _, p := range s {
		parts[p.intent.Waybill.Position] = p.remote
	}
	return parts
}

// noteProgress journals what has been learnt of a call that is still under way. It returns nil for any other.
func (s shipment) noteProgress(waybill *node.Waybill, err error) *node.Pending {
	pending, _ := errors.AsType[*node.Pending](err)
	for _, p := range s {
		if known := p.intent.Waybill; pending != nil && known.Record != waybill.Record {
			p.intent = engine.WithWaybill(p.intent, &pb.Waybill{
				Call: known.Call, Sent: known.Sent, Position: known.Position, Count: known.Count, Record: waybill.Record,
			})
			s.ops().recorder.recordSoon(p.intent)
		}
	}
	return pending
}

// conclude takes in what a call, or a look for its outcomes, has given.
func (s shipment) conclude(way *passage, waybill *node.Waybill, outcomes []node.Outcome, err error) {
	o := s.ops()
	pending := s.noteProgress(waybill, err)
	switch {
	case pending != nil:
		_ = o.suspend(engine.Hold{Kind: engine.HoldForTime, Due: pending.Until})
		s.shareHold()
		return
	case errors.Is(err, node.ErrNoRecord): // the engine then decides as on any call that was lost
		for _, p := range s {
			o.record(engine.WithWaybill(p.intent, nil))
			_ = p.sender.ops.suspend(engine.Hold{Kind: engine.HoldForTime, Due: time.Now()})
		}
		return
	}
	ended, failures := make([]*pb.Operation, len(s)), make([]*fault.Error, len(s))
	for i, p := range s {
		if p.outcome.Err = err; err == nil {
			p.outcome = outcomes[p.intent.Waybill.Position]
		}
		ended[i], failures[i] = p.sender.outcome(engine.WithWaybill(p.intent, nil), p.outcome.Result, p.outcome.Err)
	}
	o.recorder.recordSoon(ended...)
	way.finish(ended[0].SealedResult, engine.BatchFailure(failures))
	// The record of a failure stays, for the operator whom it is shown to.
	allSucceeded := !slices.ContainsFunc(failures, func(failure *fault.Error) bool { return failure != nil })
	if allSucceeded && o.recorder.commit() == nil {
		s[0].remote.Forget(waybill)
	}
}
