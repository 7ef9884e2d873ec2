package delegate

import (
	"regexp"
	"strings"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/node/nodetype"
	"github.com/belay-engine/belay/pkg/nodes/ai/chat"
	"github.com/belay-engine/belay/pkg/nodes/ai/tool"
)

// The executor is the node with which n8n's editor runs a tool by itself.
const (
	executorType = nodetype.AI + "toolExecutor"
	// executorPrefix is what it puts before a tool's error.
	executorPrefix = "Error executing tool: "
)

// newToolHelper returns the helper that runs one call of a tool. An app node's tool form
// runs as the plain node, and a tool of the AI package through the executor.
func newToolHelper(w *workflow.Workflow, n *workflow.Node) (*helper, error) {
	// The agent is told of a failure, whatever On Error says.
	if plain := nodetype.Plain(n); plain != n && !item.Truthy(n.Parameters.Get("optimizeResponse")) && !nodetype.Has(n, nodetype.ActsOnExecution) {
		plain.OnError = workflow.Stop
		return newHelper(w, n, plain)
	}
	packaged := packagedToolOf(n)
	if packaged == nil {
		return nil, node.Unsupported("delegating %s by itself", n.Type)
	}
	copied := *n
	copied.OnError, copied.NamesOnError = workflow.Stop, true
	copied.Retry.Tries = 0 // Belay makes the tries
	executor := &workflow.Node{
		Name: executorNode, Type: executorType, Version: 1, Parameters: object("query", "={{ $json }}"), OnError: workflow.Stop, SubNodes: []*workflow.Node{&copied},
	}
	h, err := newHelper(w, n, executor)
	if err == nil {
		h.tool, h.effect = packaged, packaged.effect
	}
	return h, err
}

// serviceOf returns what an agent is told of a delegated tool, or nil if Belay cannot tell.
func serviceOf(config *node.Config, h *helper, native node.Program) node.Service {
	var service *chat.ToolService
	var err error
	switch {
	case h.tool == nil:
		service, err = tool.ServiceOf(config, tool.DescriptionOf(config, nodetype.Name(h.runs)))
	case h.tool.description == "":
		return native.Service
	default:
		service, err = tool.TextService(h.tool.name, node.NewParam(item.String(h.tool.description)))
	}
	if err != nil {
		return nil
	}
	return service
}

// packagedTool is a tool of n8n's AI package.
type packagedTool struct {
	// name must be the one that n8n gives it, or the executor runs it with no arguments.
	name string
	// description is set for a tool that takes one text. Any other is described by Belay's own node of its type.
	description string
	effect      node.Effect
	// givesList is true if its text is a list in JSON.
	givesList bool
	// failed, if set, matches a text that tells of a failure.
	failed *regexp.Regexp
}

var failedRequest = regexp.MustCompile(`^(?:HTTP \w+ )?There was an error: `)

// packagedToolOf returns nil for a tool whose name or arguments are not known.
func packagedToolOf(n *workflow.Node) *packagedTool {
	kind, inPackage := strings.CutPrefix(n.Type, nodetype.AI)
	t := &packagedTool{name: chat.ToolName(n.Name), effect: node.Read}
	switch {
	case !inPackage:
		return nil
	case strings.HasPrefix(kind, "vectorStore") && n.Parameters.Text("mode") == "retrieve-as-tool" && n.Parameters.Text("toolDescription") != "":
		t.description, t.givesList = n.Parameters.Text("toolDescription"), true
		if n.Version < 1.3 {
			t.name = n.Parameters.Text("toolName")
		}
	case kind == "toolVectorStore":
		about, isExpression := strings.CutPrefix(n.Parameters.Text("description"), "=")
		if t.description = "Answers a whole question from stored documents. Use it for anything on this subject: " + about; isExpression {
			t.description = "=" + t.description
		}
		if n.Version < 1.1 {
			t.name = n.Parameters.Text("name")
		}
	case kind == "toolSearXng":
		t.name, t.description = "searxng-search", "Searches the web for the given words, and lists the pages that it finds."
	case kind == "toolHttpRequest" && n.Version >= 1.1:
		if t.failed = failedRequest; nodetype.Method(n) != "GET" {
			t.effect = node.Write
		}
	default:
		return nil
	}
	if t.name == "" || t.name != chat.ToolName(t.name) {
		return nil
	}
	return t
}

// inputs is the executor's item, which holds the arguments under the tool's name.
func (t *packagedTool) inputs(c *node.Context) [][]item.Item {
	return [][]item.Item{{c.Item().With(item.NewObject(1).Set(t.name, c.Arguments))}}
}

// result gives the executor's text the form that a tool's item has.
func (t *packagedTool) result(given item.Value) item.Value {
	if text, isText := given.(item.String); isText && t.givesList {
		if list, err := item.Parse(string(text)); err == nil {
			given = list
		}
	}
	return item.NewObject(1).Set(tool.ResponseField, given)
}

// failureIn returns the message of a tool that gave its failure as its result, or "". The tool may be nil.
func (t *packagedTool) failureIn(a answer) string {
	if t == nil || t.failed == nil || len(a.outputs) == 0 || len(a.outputs[0]) == 0 {
		return ""
	}
	if text := a.outputs[0][0].Object().Text(tool.ResponseField); t.failed.MatchString(text) {
		return text
	}
	return ""
}
