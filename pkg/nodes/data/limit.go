package data

import (
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
)

func limitSpec() node.Spec {
	return node.Spec{
		Type:       "n8n-nodes-base.limit",
		Name:       "Limit",
		Versions:   []float64{1},
		Doc:        "Keeps the first or the last few items.",
		Parameters: limitParameters(),
		Compile:    func(*node.Config) (node.Program, error) { return node.Program{All: limit}, nil },
	}
}

func limitParameters() []node.Parameter {
	return []node.Parameter{
		{Path: "maxItems", Default: item.Number(1), Doc: "How many items to keep. Below 0, how many to drop from the end."},
		{Path: "keep", Default: item.String("firstItems"), Choices: []string{"firstItems", "lastItems"}, Doc: "Which end to keep."},
	}
}

func limit(c *node.Context) error {
	items := c.Batch()
	total := float64(len(items))
	count := min(c.Number("maxItems"), total)
	switch {
	case c.Text("keep") == "lastItems":
		c.Emit(items[int(total-max(count, 0)):]...)
	case count < 0:
		c.Emit(items[:int(max(total+count, 0))]...)
	default:
		c.Emit(items[:int(count)]...)
	}
	return nil
}
