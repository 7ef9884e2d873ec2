// Package ai lists the AI nodes: agents and chains, and the models, tools, memories and parsers that serve them.
package ai

import (
	"slices"

	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/nodes/ai/agent"
	"github.com/belay-engine/belay/pkg/nodes/ai/model"
	"github.com/belay-engine/belay/pkg/nodes/ai/tool"
)

// Specs returns the AI nodes, and the tool form of each of the others that has one.
func Specs(others []node.Spec) []node.Spec {
	return slices.Concat(
		agent.Specs(),
		model.Specs(),
		tool.Specs(others),
	)
}
