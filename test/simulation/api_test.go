package simulation

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/store/streams"
)

type request struct {
	body       string
	effect     node.Effect
	repeatable bool
	workflowID string
	built      time.Time
	// ticket is set for a tool's request.
	ticket string
}

// keyLog is what the API has seen under one idempotency key. It ignores the key, as the worst APIs do.
type keyLog struct {
	request
	// applied counts the times that it took effect, and reached those that it was not refused.
	applied, reached int
	// excused is true once an operator has said, wrongly, that it did not take effect.
	excused bool
}

// send is the third-party API. A request that has left arrives even if its process freezes.
func (p *process) send(ctx context.Context, key string, sent request) ([]byte, error) {
	w := p.world
	w.clock.await(p.name + key)
	if p.ctx.Err() != nil {
		return nil, errDead
	}
	var failure *fault.Error
	w.locked(func() { failure = w.receive(p, key, sent) })
	answered := streams.Pause(ctx, time.Duration(w.draw(1200))*time.Millisecond)
	if err := p.pause(key); err != nil || !answered {
		return nil, cmp.Or(err, context.Cause(ctx))
	}
	if err := p.risk("during ", key, nil); err != nil {
		return nil, err
	}
	if failure != nil {
		return nil, failure
	}
	return []byte("done"), nil
}

func (w *world) receive(p *process, key string, sent request) *fault.Error {
	log := w.keys[key]
	if log == nil {
		log = &keyLog{request: sent}
		w.keys[key] = log
	}
	outcome := pick(w.random, "ok", "ok", "ok", "ok", "ok", "ok", "503", "503", "400", "lost request", "lost answer")
	what, _, _ := strings.Cut(sent.body, ` "`)
	w.log("%s: API %s (%.40s): %s", p.name, key, what, outcome)
	w.auditRequest(key, log, sent)
	w.auditApproved(key, sent)
	if link, isAsking := strings.CutPrefix(sent.body, asking); isAsking {
		w.receiveLink(strings.Fields(link)[0])
	}
	if outcome == "400" {
		return &fault.Error{Code: "http_400", Message: outcome, Delivery: fault.Refused}
	}
	log.reached++
	if outcome == "ok" || outcome == "lost answer" {
		log.applied++
		w.noteTakenBack(key, sent)
	}
	switch outcome {
	case "ok":
		return nil
	case "503":
		return &fault.Error{Code: "http_503", Message: outcome}
	}
	return &fault.Error{Code: "ETIMEDOUT", Message: outcome, Delivery: fault.InDoubt}
}
