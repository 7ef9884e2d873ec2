package chat

import (
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
)

// ParserService is the Service of an output parser. It has no function: it runs in the Context of the node that it serves.
type ParserService struct {
	// Prepare reads the parser's parameters.
	Prepare func(*node.Context) (*Format, error)
}

// Role implements node.Service.
func (*ParserService) Role() node.Role { return node.AsParser }

// Format is the form that an answer must have.
type Format struct {
	// Instructions ask a model for that form, in a prompt.
	Instructions string
	// Schema, if set, is the JSON Schema of an object in that form. An agent offers it as a tool, and parses the call's arguments.
	Schema *item.Object
	// Parse fails with Unusable. It may first ask a model of its own to mend the text.
	Parse func(text string) (item.Value, error)
}
