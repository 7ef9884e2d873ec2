// Package parser holds the output parsers, and the reading of a model's JSON that the LLM chains share with them.
package parser

import (
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/nodes/ai/chat"
)

// Specs returns the family's node types.
func Specs() []node.Spec { return []node.Spec{structuredSpec(), itemListSpec(), autoFixingSpec()} }

// program returns a parser whose function reads its own parameters, for the item of the node that it serves.
func program(config *node.Config, prepare func(*node.Context) (*chat.Format, error)) node.Program {
	return node.Program{Service: &chat.ParserService{Prepare: func(c *node.Context) (*chat.Format, error) {
		served := c.Config
		c.Config = config
		defer func() { c.Config = served }()
		format, err := prepare(c)
		c.Fail(err)
		return format, c.Err()
	}}}
}
