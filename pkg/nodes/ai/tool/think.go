package tool

import (
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/node/nodetype"
)

func thinkSpec() node.Spec {
	const description = "A notepad. Write down your reasoning before you go on; it looks nothing up and changes nothing."
	return node.Spec{
		Type: nodetype.AI + "toolThink", Name: "Think Tool", Versions: []float64{1, 1.1},
		Doc:        "Gives the model its own note back.",
		Parameters: []node.Parameter{{Path: "description", Doc: "What the model is told.", Default: item.String(description)}},
		Compile: func(config *node.Config) (node.Program, error) {
			name := config.Node.Name
			if config.Node.Version == 1 {
				name = "thinking_tool"
			}
			service, err := serviceFor(name, config.Param("description"), textSchema(), tellThought)
			return node.Program{Service: service, Each: think}, err
		},
	}
}

func think(c *node.Context) error {
	respond(c, c.Arguments.Text(inputField))
	return nil
}

func tellThought(items []item.Item, stepwise bool) string {
	if stepwise {
		return TellResponse(items, stepwise)
	}
	return item.JSON(item.NewObject(1).SetText(inputField, TellResponse(items, stepwise)))
}
