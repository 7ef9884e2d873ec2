package runner

import (
	"context"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/policy"
)

// readLabels reads the trigger's items, so that the execution can be found from its acceptance on.
func (d Draft) readLabels(ctx context.Context, trigger *engine.Node, items []item.Item) {
	if labels := d.runner.rulesAt(trigger).TriggerLabels(); labels != nil {
		defer d.runner.session.Close()
		t := d.newTry(ctx, trigger)
		t.Inputs = [][]item.Item{items}
		t.readLabels(labels)
	}
}

// readLabels reads the node's input before it runs, so that a failure there has the labels too.
func (s *step) readLabels(ctx context.Context) {
	if labels := s.rules.NodeLabels(); labels != nil {
		t := newTry(ctx, s.execution, s.Node)
		t.RunIndex, t.Inputs, t.Sources = s.runIndex(), s.Inputs, s.Sources
		t.readLabels(labels)
	}
}

// readLabels goes by the first item. An expression that fails, or gives no text, number or boolean, gives no label and harms nothing.
func (t *try) readLabels(labels policy.Labels) {
	values := item.NewObject(len(labels))
	for _, label := range labels {
		value, _ := t.ops.env.Policies.template(label.Value).Eval(&t.Scope)
		switch value.(type) {
		case item.String, item.Number, item.Integer, item.Bool:
			values.Set(label.Name, value)
		}
	}
	t.ops.recorder.locked(func() { t.ops.state.RecordLabels(values) })
}
