package runner

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"time"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/pb"
)

var errOutsideStep = errors.New("a trigger's parameters cannot start an operation")

func (t *try) recorded() *pb.Operation {
	t.runner.mu.Lock()
	defer t.runner.mu.Unlock()
	return t.runner.State.Operation(t.slot)
}

func (t *try) record(op *pb.Operation) {
	t.runner.mu.Lock()
	defer t.runner.mu.Unlock()
	t.runner.State.RecordOperation(op)
}

func (t *try) IdempotencyKey() string {
	root, recorded := t.runner.State.Start.Root, t.recorded()
	switch {
	case recorded.GetState() != pb.Operation_STATE_UNSPECIFIED:
		return journal.KeyOf(root, recorded)
	case t.keys != nil && t.keys[0].err == nil:
		return t.keys[0].of(t.slot)
	}
	return journal.Key(root, t.slot, recorded.GetGeneration())
}

// nextOperation takes the next slot. It returns what that holds, and a blank operation for it.
func (t *try) nextOperation(summary string, effect node.Effect) (recorded, wanted *pb.Operation, err error) {
	switch {
	case t.step == nil:
		return nil, nil, errOutsideStep
	case t.pause != nil:
		return nil, nil, node.ErrSuspended
	case t.Ctx.Err() != nil:
		return nil, nil, context.Cause(t.Ctx)
	}
	r := t.runner
	r.mu.Lock()
	recorded, summary, t.step.hasOperations = r.State.Operation(t.slot), r.State.Mask.Hide(summary), true
	r.mu.Unlock()
	wanted = &pb.Operation{
		Slot: t.slot.Encode(), Summary: summary, Effect: int32(effect), Execution: t.executionID, Tape: t.tape.record, Try: t.number,
		Repeatable: effect != node.Write || t.retryPolicy().RepeatsLostCalls(),
	}
	t.slot.Call++
	t.tape = tape{}
	return recorded, wanted, nil
}

func hash(parts ...[]byte) []byte {
	digest := sha256.New()
	var size [8]byte
	for _, part := range parts {
		binary.BigEndian.PutUint64(size[:], uint64(len(part)))
		digest.Write(size[:])
		digest.Write(part)
	}
	return digest.Sum(nil)[:16]
}

// Do implements node.Host.
func (t *try) Do(op node.Operation) ([]byte, error) {
	if dryRun := t.runner.env.DryRun; dryRun != nil && op.Effect != node.Read {
		op.Send = func(context.Context, string) ([]byte, error) {
			t.runner.mu.Lock()
			defer t.runner.mu.Unlock()
			mask := t.runner.State.Mask
			dryRun(mask.Hide(op.Summary), mask.Hide(string(bytes.Join(op.Request, []byte("\n")))))
			return nil, nil
		}
	}
	if t.step != nil && t.runner.isGoverned(t.step) {
		return t.doGoverned(op)
	}
	recorded, wanted, err := t.nextOperation(op.Summary, op.Effect)
	if err != nil {
		return nil, err
	}
	wanted.Hash = hash(op.Request...)
	return t.perform(recorded, wanted, op.Send)
}

// sender is node.Operation's Send.
type sender = func(ctx context.Context, key string) ([]byte, error)

func (t *try) perform(recorded, wanted *pb.Operation, send sender) ([]byte, error) {
	verdict, err := t.decide(recorded, wanted)
	switch {
	case err != nil, verdict.Action == engine.Skip:
		return nil, err
	case verdict.Action == engine.Reuse:
		return t.outcome(verdict.Operation)
	}
	if err := t.commitVerdict(verdict); err != nil {
		return nil, err
	}
	return t.transmit(verdict.Operation, send)
}

// commitVerdict returns once an operation that is to be sent may be.
func (t *try) commitVerdict(verdict engine.Verdict) error {
	if verdict.Action == engine.Send {
		t.record(verdict.Operation)
	} else {
		t.event("sent again after a lost worker")
	}
	if err := t.runner.commitIntent(); err != nil {
		return fault.Fatal(fault.Internal, "%v", err)
	}
	return nil
}

// transmit sends under a committed intent, and records the outcome.
func (t *try) transmit(intent *pb.Operation, send sender) ([]byte, error) {
	r, ctx := t.runner, t.sendContext()
	if intent.KeyHeader != "" {
		ctx = node.WithKeyHeader(ctx, intent.KeyHeader)
	}
	result, err := send(ctx, r.State.Key(intent))

	var sealed []byte
	if err == nil && result != nil {
		sealed = r.env.Keyring.Seal(result)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if err == nil {
		r.State.RecordOperation(engine.Succeeded(intent, sealed))
	} else if postponed, ok := errors.AsType[*node.Postponed](err); ok {
		err = t.postpone(intent, postponed)
	} else {
		r.State.RecordOperation(engine.Failed(intent, r.State.Mask.EncodeError(sendFailure(t.Ctx, err))))
	}
	r.commitSoon()
	return result, err
}

// decide asks the engine, and turns a refusal, or a send that must not begin now, into an error.
func (t *try) decide(recorded, wanted *pb.Operation) (engine.Verdict, error) {
	r := t.runner
	verdict := engine.Decide(recorded, wanted, r.State.Start)
	switch verdict.Action {
	case engine.Refuse:
		if verdict.Operation != nil {
			t.record(verdict.Operation)
		}
		if verdict.Refusal.Code == fault.RequestChanged {
			t.changed = append(t.changed, recorded)
		}
		return verdict, verdict.Refusal
	case engine.Send, engine.Resend:
		if r.draining() {
			t.pause = &pause{unit: t.unit, due: time.Now(), inTurn: true}
			return verdict, node.ErrSuspended
		}
	}
	return verdict, nil
}

// commitIntent returns once the intent is durable and the lease is known to
// hold. A worker that was frozen after its commit finds out here, before it sends.
func (r *Runner) commitIntent() error {
	if err := r.commit(); err != nil {
		return err
	}
	return r.ensureLease()
}

func (r *Runner) ensureLease() (err error) {
	for err == nil && !r.commits.lease.Fresh() {
		err = r.Renew(r.commits.lease)
	}
	return err
}

// sendFailure takes an error that says nothing of its request's fate to leave it in doubt.
func sendFailure(ctx context.Context, err error) *fault.Error {
	failure := fault.From(err)
	_, coded := errors.AsType[*fault.Error](err)
	if !coded || ctx.Err() != nil && errors.Is(err, context.Cause(ctx)) {
		failure.Delivery = fault.InDoubt
	}
	return failure
}

// outcome returns what a finished operation gave.
func (t *try) outcome(op *pb.Operation) ([]byte, error) {
	if op.State == pb.Operation_STATE_FAILED {
		t.runner.mu.Lock()
		defer t.runner.mu.Unlock()
		return nil, t.runner.State.Mask.DecodeError(op.Error)
	}
	if op.SealedResult == nil {
		return nil, nil
	}
	return t.runner.env.Keyring.Open(op.SealedResult)
}
