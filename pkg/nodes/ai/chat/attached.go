package chat

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/belay-engine/belay/pkg/node"
)

// Attached returns a node's sub-nodes of one role. If Belay cannot call one of them, the error
// says so, and leaves the node with all its sub-nodes to n8n.
func Attached(config *node.Config, role node.Role) (found []node.SubNode, err error) {
	for _, sub := range config.SubNodes {
		if sub.Role != role {
			continue
		}
		if sub.Problem != nil {
			return nil, fmt.Errorf("its sub-node %q: %w", sub.Name, sub.Problem)
		}
		found = append(found, sub)
	}
	slices.SortStableFunc(found, func(a, b node.SubNode) int { return cmp.Compare(a.Input, b.Input) })
	return found, nil
}

// ModelsOf returns a node's models. It has a fallback only if its parameter needsFallback says so.
func ModelsOf(config *node.Config) (Models, error) {
	models, err := Attached(config, node.AsModel)
	needsFallback := config.Literal("needsFallback") == "true"
	switch {
	case err != nil:
		return Models{}, err
	case len(models) == 0:
		return Models{}, errors.New("it needs a chat model, and none is attached and enabled")
	case !needsFallback:
		return Models{First: models[0].Name}, nil
	case len(models) == 1:
		return Models{}, errors.New("it asks for a fallback model, and none is attached and enabled")
	}
	return Models{models[0].Name, models[1].Name}, nil
}

// MemoryOf returns a node's memory.
func MemoryOf(config *node.Config) (Memory, error) {
	memories, err := Attached(config, node.AsMemory)
	if len(memories) == 0 {
		return Memory{}, err
	}
	return Memory{memories[0].Name, memories[0].Parameters}, nil
}

// ParserOf returns a node's output parser, or nil.
func ParserOf(config *node.Config) (*ParserService, error) {
	parsers, err := Attached(config, node.AsParser)
	if len(parsers) == 0 {
		return nil, err
	}
	return parsers[0].Program.Service.(*ParserService), nil
}
