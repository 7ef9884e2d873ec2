package engine_test

import (
	"fmt"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/item"
)

func TestMergeStaticData(t *testing.T) {
	object := func(text string) *item.Object {
		value, _ := item.Parse(text)
		return item.AsObject(value)
	}
	for _, test := range []struct{ read, changed, present, want, clashes string }{
		{`{}`, `{"a":1}`, `{"b":2}`, `{"b":2,"a":1}`, `[]`},
		{`{"g":{"a":1}}`, `{"g":{}}`, `{"g":{"a":1,"b":2}}`, `{"g":{"b":2}}`, `[]`},
		{`{}`, `{"g":{"a":1}}`, `{"g":{"b":2}}`, `{"g":{"b":2,"a":1}}`, `[]`},
		{`{"g":{"n":1}}`, `{"g":{"n":2}}`, `{"g":{"n":7}}`, `{"g":{"n":7}}`, `[g.n]`},
	} {
		merged, clashes := engine.MergeStaticData(object(test.read), object(test.changed), object(test.present))
		same(t, test.changed, item.JSON(merged)+fmt.Sprint(clashes), test.want+test.clashes)
	}
}

func TestWhichSchedulesTakeTurns(t *testing.T) {
	uses := func(name string) sketch.Node { return sketch.Code(name, "$getWorkflowStaticData('global')") }
	tick := sketch.New("In", "scheduleTrigger", 1.2, `{"rule":{"interval":[{"field":"minutes"}]}}`)
	for name, test := range map[string]struct {
		export *sketch.Workflow
		takes  bool
	}{
		"a cursor that is read and then saved": {sketch.Series(tick, uses("Read"), sketch.NoOp("Work"), uses("Save")), true},
		"the same on two branches":             {sketch.Series(tick, uses("Read")).Branch("In", 0, uses("Save")), true},
		"one node alone":                       {sketch.Series(tick, uses("Count"), sketch.NoOp("Work")), false},
		"a webhook":                            {sketch.Series(sketch.Webhook("in", "onReceived"), uses("Read"), uses("Save")), false},
	} {
		state := begun(1)
		agenda, _ := engine.NewAgenda(compile(t, test.export), state)
		agenda.Next()
		same(t, name, agenda.NeedsScheduleTurn(state), test.takes)
	}
}
