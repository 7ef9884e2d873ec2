// Package ai lists the AI nodes: agents and LLM chains, and the models, tools, memories and parsers that serve them.
package ai

import (
	"slices"

	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/nodes/ai/agent"
	"github.com/belay-engine/belay/pkg/nodes/ai/httptool"
	"github.com/belay-engine/belay/pkg/nodes/ai/llmchain"
	"github.com/belay-engine/belay/pkg/nodes/ai/mcp"
	"github.com/belay-engine/belay/pkg/nodes/ai/memory"
	"github.com/belay-engine/belay/pkg/nodes/ai/model"
	"github.com/belay-engine/belay/pkg/nodes/ai/parser"
	"github.com/belay-engine/belay/pkg/nodes/ai/tool"
	"github.com/belay-engine/belay/pkg/nodes/postgres"
)

// Specs returns the AI nodes, and the tool form of each of the others that has one.
func Specs(others []node.Spec, connections *postgres.Pools) []node.Spec {
	return slices.Concat(
		agent.Specs(),
		llmchain.Specs(),
		model.Specs(),
		httptool.Specs(),
		mcp.Specs(),
		parser.Specs(),
		memory.Specs(connections),
		tool.Specs(others),
	)
}
