package nodetype

import (
	"cmp"
	"strings"

	"github.com/belay-engine/belay/pkg/expr/field"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/workflow"
)

// mostOutputs keeps a number in an export from sizing anything.
const mostOutputs = 10_000

// Outputs counts a node's outputs without the error output, so it is also the index of that.
func Outputs(n *workflow.Node) int {
	known, listed := table[n.Type]
	if listed && known.outputs == nil {
		return 1
	}
	if listed {
		if count := known.outputs(n); count > 0 {
			return count
		}
	}
	if n.OnError == workflow.ErrorOutput {
		return max(len(n.Outputs)-1, 1)
	}
	return max(len(n.Outputs), 1)
}

// OutputName is what n8n's editor calls an output, or "" if the type gives it no name.
func OutputName(n *workflow.Node, output int) string {
	var names []string
	switch {
	case Is(n, "if"):
		names = []string{"true", "false"}
	case Is(n, "splitInBatches") && n.Version >= 3:
		names = []string{"done", "loop"}
	}
	if output < len(names) {
		return names[output]
	}
	return ""
}

func byWires(*workflow.Node) int { return 0 }

func always(count int) func(*workflow.Node) int { return func(*workflow.Node) int { return count } }

func loopOutputs(n *workflow.Node) int {
	if n.Version < 2 {
		return 1
	}
	return 2
}

func switchOutputs(n *workflow.Node) int {
	const usual = 4
	p := n.Parameters
	if n.Version < 2 {
		return usual
	}
	if p.Text("mode") == "expression" {
		given := cmp.Or(p.Get("numberOutputs"), p.Get("outputsAmount"), item.Value(item.Number(usual)))
		if count := field.Number(given); count >= 1 {
			return int(min(count, mostOutputs))
		}
		return byWires(n)
	}
	rules := max(len(item.AsArray(item.At(p, "rules", "values"))), len(item.AsArray(item.At(p, "rules", "rules"))), 1)
	if item.At(p, "options", "fallbackOutput") == item.String("extra") {
		return rules + 1
	}
	return rules
}

func guardrailsOutputs(n *workflow.Node) int {
	if n.Parameters.Text("operation") == "sanitize" {
		return 1
	}
	return 2
}

func sentimentOutputs(n *workflow.Node) int {
	categories := item.AsObject(n.Parameters.Get("options")).Text("categories")
	return 1 + strings.Count(cmp.Or(categories, "Positive, Neutral, Negative"), ",")
}

func classifierOutputs(n *workflow.Node) int {
	categories := len(item.AsArray(item.At(n.Parameters, "categories", "categories")))
	if item.At(n.Parameters, "options", "fallback") == item.String("other") {
		categories++
	}
	return max(categories, 1)
}
