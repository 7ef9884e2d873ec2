package runner

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/expr"
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/worker/gate"
)

// businessKey is what one rule makes of a try's item. A failure counts only once a call needs the key.
type businessKey struct {
	settings *policy.Idempotency
	// text holds the key's scope and values.
	text string
	err  error
}

// of tells an item's calls apart by their order, and from those that were undone by their generation.
func (k businessKey) of(slot journal.Slot, generation uint32) string {
	return journal.Key("business", journal.Slot{Node: k.text, Call: slot.Call}, generation)
}

// businessKeys are those of a try's item.
type businessKeys []businessKey

// read comes before the node's function, as an expression cannot be evaluated in the middle of a script.
func (keys *businessKeys) read(o *operations) {
	for _, rule := range o.rules {
		settings := rule.Idempotency
		if settings == nil || settings.Key == nil {
			continue
		}
		scope := fmt.Sprintf("%q", settings.Scope)
		if settings.Scope == "" {
			scope = fmt.Sprintf("%q/%q", o.plan.ID, o.node.Name)
		}
		if o.step.Undo != nil { // a write that is made again must be undone again
			scope += o.step.Undo.Key
		}
		values, err := o.env.Policies.readKey(settings.Key, &o.at.Scope)
		if err != nil {
			failure := fault.New(fault.Expression, "rule %s has no business key for this item: %v", rule.Name, err)
			failure.Permanent, failure.Delivery, err = true, fault.Unsent, failure
		}
		*keys = append(*keys, businessKey{settings, scope + values, err})
	}
}

// readKey gives the same text for 7 and "7", as a sender may write an id either way.
func (p *Policies) readKey(key policy.Key, scope *expr.Scope) (string, error) {
	var text strings.Builder
	for _, expression := range key {
		value, err := p.template(expression).Eval(scope)
		if err != nil {
			return "", err
		}
		if !identifies(value) {
			return "", fmt.Errorf("%s must give a text that is not empty, or a whole number below 2^53", expression.Source)
		}
		fmt.Fprintf(&text, " %q", item.Text(value))
	}
	return text.String(), nil
}

func (p *Policies) template(expression policy.Expression) *expr.Template {
	template, compiled := p.templates.Load(expression.Source)
	if !compiled {
		template, _ = p.templates.LoadOrStore(expression.Source, expr.Compile(expression.Source))
	}
	return template.(*expr.Template)
}

// identifies refuses the values that different things could share, such as an id too long for a number.
func identifies(value item.Value) bool {
	switch value := value.(type) {
	case item.String:
		return strings.TrimSpace(string(value)) != ""
	case item.Number:
		return value > -1<<53 && value < 1<<53 && value == item.Number(int64(value))
	}
	return false
}

// idempotencyOf returns the settings of the rule that has any, or nil.
func idempotencyOf(rules policy.Rules) *policy.Idempotency {
	if rules == nil {
		return nil
	}
	return rules.Idempotency().Idempotency
}

// apply gives a new operation the key and the header that its rule asks for. Settings may be nil.
func (keys businessKeys) apply(request engine.Request, settings *policy.Idempotency) error {
	recorded, wanted := request.Recorded, request.Wanted
	switch {
	case settings == nil:
		return nil
	case engine.IsRecorded(recorded):
		if settings.ReuseChanged && recorded.BusinessKey != "" && recorded.State == pb.Operation_STATE_SUCCEEDED {
			wanted.Hash = recorded.Hash // the rule takes any request under the key for the same one
		}
		return nil
	}
	wanted.KeyHeader = settings.Header
	for _, key := range keys {
		if key.settings == settings && engine.IsWrite(wanted) {
			wanted.BusinessGeneration = recorded.GetBusinessGeneration()
			wanted.BusinessKey = key.of(journal.SlotOf(wanted.Slot), wanted.BusinessGeneration)
			return key.err
		}
	}
	return nil
}

// ownerOf names an operation through all its tries and replays.
func ownerOf(start *pb.Start, op *pb.Operation) string {
	return journal.Key(start.Root, journal.SlotOf(op.Slot), 0)
}

// claimOf returns nil for an operation that has no business key. Its rule may be gone since it was recorded.
func claimOf(start *pb.Start, op *pb.Operation, settings *policy.Idempotency) *gate.Claim {
	if op.BusinessKey == "" {
		return nil
	}
	claim := &gate.Claim{
		Key: op.BusinessKey, Owner: ownerOf(start, op), Execution: start.Id, Hash: op.Hash,
		Repeatable: op.Repeatable, Remember: policy.DefaultRemember,
	}
	if settings != nil {
		claim.Remember, claim.ReuseChanged = settings.Remember, settings.ReuseChanged
	}
	if tookEffect, settled := start.Replay.GetSettled()[op.BusinessKey]; settled && !tookEffect {
		claim.Cleared = time.Unix(0, start.Started)
	}
	return claim
}

// DeduplicationKey returns the key that a rule reads from a webhook's call, or
// "" if there is no such rule or the call lacks what it reads.
func (d Draft) DeduplicationKey(ctx context.Context, webhook *engine.Node, items []item.Item) string {
	key := d.runner.rulesAt(webhook).Deduplicate()
	if key == nil {
		return ""
	}
	defer d.runner.session.Close()
	t := d.newTry(ctx, webhook)
	t.Inputs = [][]item.Item{items}
	text, err := d.runner.env.Policies.readKey(key, &t.Scope)
	if err != nil {
		return ""
	}
	return "\x00" + text // no header can hold this
}
