// Package agent holds the AI Agent, as a node and as another agent's tool.
//
// An agent keeps no state. Each try builds the conversation again from its
// recorded turns and tool calls, and goes on from the first that has no answer.
package agent

import (
	"slices"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/node/nodetype"
	"github.com/belay-engine/belay/pkg/nodes/ai/chat"
	"github.com/belay-engine/belay/pkg/nodes/ai/tool"
)

// Specs returns the family's node types.
func Specs() []node.Spec { return []node.Spec{agentSpec(), agentToolSpec()} }

// stepwiseSince is the version from which n8n runs an agent's tools as nodes of the workflow.
const stepwiseSince = 3

var batching = chat.Batching{Path: "options.batching", Size: 1, Since: 2}

func agentSpec() node.Spec {
	return node.Spec{
		Type: nodetype.AI + "agent", Name: "AI Agent", Versions: []float64{1.6, 1.7, 1.8, 1.9, 2, 2.1, 2.2, 2.3, 3, 3.1},
		Doc: "Asks a model, runs the tools that it calls, and asks again until it answers. " +
			"Each turn and each tool call is a recorded operation; see [Agents](agents.md).",
		Parameters: slices.Concat([]node.Parameter{
			{Path: "agent", Doc: "The kind of agent.", Default: item.String("toolsAgent"), Choices: []string{"toolsAgent"}, Before: 2},
			{
				Path: "promptType", Doc: "Where the user's message comes from: the item's `chatInput`, its `guardrailsInput`, or `text`.",
				Default: item.String("auto"), Choices: []string{"auto", "guardrails", "define"},
			},
			{Path: "text", Doc: "The user's message.", Default: item.String(""), When: node.When{"promptType": {"define"}}},
			{Path: "options.systemMessage", Doc: "The system message.", Default: item.String("You are a helpful assistant"), Before: 1.9},
		}, sharedParameters(), batching.Parameters()),
		Compile: func(config *node.Config) (node.Program, error) {
			a, err := compile(config)
			if err != nil {
				return node.Program{}, err
			}
			program := batching.Program(config, func(c *node.Context) error { return a.run(c, userText(c)) })
			// An item must find in the memory what the one before it has said.
			program.InOrder = a.memory.Name != "" && !program.Parallel
			program.Children = a.tools.Children()
			return program, nil
		},
	}
}

func agentToolSpec() node.Spec {
	return node.Spec{
		Type: nodetype.AI + "agentTool", Name: "AI Agent Tool", Versions: []float64{2.2, 3},
		Doc: "An AI Agent that another one calls as a tool. Its turns and tool calls are recorded under that call.",
		Parameters: append([]node.Parameter{
			{Path: "toolDescription", Doc: "What the calling model is told.", Default: item.String("An agent that can use tools of its own.")},
			{Path: "text", Doc: "The user's message, usually made with `$fromAI`.", Default: item.String("")},
		}, sharedParameters()...),
		Compile: func(config *node.Config) (node.Program, error) {
			a, err := compile(config)
			if err != nil {
				return node.Program{}, err
			}
			service, err := tool.ServiceOf(config, config.Param("toolDescription"))
			each := func(c *node.Context) error { return a.run(c, c.Value("text")) }
			return node.Program{Each: each, Service: service, Children: a.tools.Children()}, err
		},
	}
}

func sharedParameters() []node.Parameter {
	return []node.Parameter{
		{Path: "hasOutputParser", Doc: "Whether the attached parser gives the answer its form.", Default: item.Bool(false)},
		{Path: "needsFallback", Doc: "Whether a second model takes a turn at which the first fails.", Default: item.Bool(false), Since: 2.1},
		{Path: "options.systemMessage", Doc: "The system message.", Since: 1.9},
		{Path: "options.maxIterations", Doc: "The most turns for one item. An item with no answer by then fails.", Default: item.Number(10)},
		{Path: "options.returnIntermediateSteps", Doc: "Adds each tool call and its result to the output.", Default: item.Bool(false)},
		{Path: "options.passthroughBinaryImages", Doc: "Gives the model the item's images and text files.", Default: item.Bool(true)},
		{Path: "options.passthroughBinaryPdfs", Doc: "Gives the model the item's PDF files.", Default: item.Bool(false)},
		{Path: "options.maxTokensFromMemory", Doc: "A bound on what is recalled, which the editor does not show.", Choices: []string{"0"}, Since: stepwiseSince},
	}
}

// agent is a compiled agent.
type agent struct {
	models chat.Models
	tools  chat.Toolbox
	memory chat.Memory
	// parser may be nil.
	parser *chat.ParserService
}

func compile(config *node.Config) (a *agent, err error) {
	a = &agent{}
	if a.models, err = chat.ModelsOf(config); err != nil {
		return nil, err
	}
	if a.tools, err = chat.ToolsOf(config); err != nil {
		return nil, err
	}
	if a.memory, err = chat.MemoryOf(config); err != nil {
		return nil, err
	}
	a.tools.Stepwise = config.Node.Version >= stepwiseSince
	if config.Literal("hasOutputParser") == "true" {
		a.parser, err = chat.ParserOf(config)
	}
	return a, err
}
