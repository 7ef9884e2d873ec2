package clock

import (
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
)

func intervalSpec() node.Spec {
	return node.Spec{
		Type:     "n8n-nodes-base.interval",
		Name:     "Interval",
		Versions: []float64{1},
		Doc:      "Starts the workflow at a steady pace, with one empty item. Unlike n8n, it counts from 1970 and not from when the workflow was published.",
		Parameters: []node.Parameter{
			{Path: "interval", Default: item.Number(1), Doc: "How many units lie between ticks."},
			{Path: "unit", Default: item.String("seconds"), Choices: []string{"seconds", "minutes", "hours"}, Doc: "The unit."},
		},
		Compile: compileInterval,
	}
}

func compileInterval(config *node.Config) (node.Program, error) {
	fields := &ruleFields{values: item.NewObject(2)}
	for _, name := range []string{"interval", "unit"} {
		value, err := config.Constant(name)
		fields.values.Set(name, value)
		fields.fail(err)
	}
	unit := fields.text("unit", "seconds")
	length, known := map[string]period{"seconds": 1, "minutes": 60, "hours": 3600}[unit]
	if !known {
		fields.fail(node.Unsupported("unit %.40q", unit))
	}
	length *= period(fields.count("interval", 1))
	return scheduled([]rule{length}, emptyJSON), fields.err
}
