// Package sketch builds small workflow exports for tests.
package sketch

import (
	"fmt"

	"github.com/belay-engine/belay/pkg/model/item"
)

// Node is a node of an export.
type Node struct{ json *item.Object }

func object(json string) *item.Object {
	value, err := item.Parse(json)
	if err != nil {
		panic(fmt.Sprintf("%v in %s", err, json))
	}
	return item.AsObject(value)
}

func quote(text string) string { return item.JSON(item.String(text)) }

// New returns a node of one of n8n's base types, with its parameters as JSON.
func New(name, kind string, version float64, parameters string) Node {
	return Node{item.NewObject(5).SetText("name", name).SetText("type", "n8n-nodes-base."+kind).
		Set("typeVersion", item.Number(version)).Set("parameters", object(parameters))}
}

// Name is the node's name.
func (n Node) Name() string { return n.json.Text("name") }

// With returns the node with further settings, given as a JSON object.
func (n Node) With(settings string) Node {
	json := n.json.Clone()
	for key, value := range object(settings).All() {
		json.Set(key, value)
	}
	return Node{json}
}

// Retrying turns Retry On Fail on.
func (n Node) Retrying(tries, waitMillis int) Node {
	return n.With(fmt.Sprintf(`{"retryOnFail":true,"maxTries":%d,"waitBetweenTries":%d}`, tries, waitMillis))
}

// ErrorOutput sends failed items to the error output.
func (n Node) ErrorOutput() Node { return n.With(`{"onError":"continueErrorOutput"}`) }

// Webhook is a POST webhook named In. Its mode is onReceived, lastNode or responseNode.
func Webhook(path, mode string) Node {
	return New("In", "webhook", 2, `{"httpMethod":"POST","path":`+quote(path)+`,"responseMode":`+quote(mode)+`}`)
}

// Rows splits the body's list "rows" into items.
func Rows() Node { return New("Rows", "splitOut", 1, `{"fieldToSplitOut":"body.rows"}`) }

// Request is an HTTP Request. The URL may hold expressions.
func Request(name, method, url string) Node {
	return New(name, "httpRequest", 4.2, `{"method":`+quote(method)+`,"url":`+quote("="+url)+`}`)
}

// Code runs once for all items.
func Code(name, script string) Node { return New(name, "code", 2, `{"jsCode":`+quote(script)+`}`) }

// Wait pauses for some seconds.
func Wait(name string, seconds float64) Node {
	return New(name, "wait", 1.1, fmt.Sprintf(`{"amount":%v}`, seconds))
}

// Fail is a Stop And Error.
func Fail(name, message string) Node {
	return New(name, "stopAndError", 1, `{"errorMessage":`+quote(message)+`}`)
}

// Call runs another workflow, "once" or for "each" item.
func Call(name, workflowID, mode string) Node {
	return New(name, "executeWorkflow", 1.1, `{"workflowId":{"value":`+quote(workflowID)+`},"mode":`+quote(mode)+`}`)
}

// Called is the trigger of a sub-workflow.
func Called() Node { return New("Called", "executeWorkflowTrigger", 1, `{}`) }

// ErrorTrigger is the trigger of an error workflow.
func ErrorTrigger() Node { return New("Error Trigger", "errorTrigger", 1, `{}`) }

// NoOp passes its items on.
func NoOp(name string) Node { return New(name, "noOp", 1, `{}`) }

// Workflow is an export in execution order v1.
type Workflow struct {
	nodes                 item.Array
	connections, settings *item.Object
}

// Series returns a workflow in which each node feeds the next.
func Series(nodes ...Node) *Workflow {
	w := &Workflow{connections: item.NewObject(0), settings: object(`{"executionOrder":"v1"}`)}
	return w.Branch("", 0, nodes...)
}

// Branch adds a series of nodes, fed by an output of the named node unless that name is empty.
func (w *Workflow) Branch(from string, output int, nodes ...Node) *Workflow {
	for _, n := range nodes {
		position := item.Array{item.Number(200 * len(w.nodes)), item.Number(100 * len(w.nodes))}
		w.nodes = append(w.nodes, n.json.Clone().Set("position", position))
		if from != "" {
			w.Wire(from, output, n.json.Text("name"), 0)
		}
		from, output = n.json.Text("name"), 0
	}
	return w
}

// Wire connects an output to an input.
func (w *Workflow) Wire(from string, output int, to string, input int) *Workflow {
	outputs := item.AsArray(item.At(w.connections, from, "main"))
	for len(outputs) <= output {
		outputs = append(outputs, item.Array{})
	}
	wire := item.NewObject(3).SetText("node", to).SetText("type", "main").Set("index", item.Number(input))
	outputs[output] = append(item.AsArray(outputs[output]), wire)
	w.connections.Set(from, item.NewObject(1).Set("main", outputs))
	return w
}

// Setting sets one of the workflow's settings.
func (w *Workflow) Setting(name string, value item.Value) *Workflow {
	w.settings.Set(name, value)
	return w
}

// HandledBy names the error workflow.
func (w *Workflow) HandledBy(workflowID string) *Workflow {
	return w.Setting("errorWorkflow", item.String(workflowID))
}

// JSON returns the export.
func (w *Workflow) JSON() string {
	return item.JSON(item.NewObject(4).SetText("name", "Sketch").Set("nodes", w.nodes).Set("connections", w.connections).Set("settings", w.settings))
}

// AI returns a node of one of the types in n8n's AI package.
func AI(name, kind string, version float64, parameters string) Node {
	n := New(name, kind, version, parameters)
	n.json.SetText("type", "@n8n/n8n-nodes-langchain."+kind)
	return n
}

// Agent is the AI Agent "Agent", with an expression as its prompt and its options as JSON.
func Agent(prompt, options string) Node {
	return AI("Agent", "agent", 3.1, `{"promptType":"define","text":`+quote("="+prompt)+`,"options":`+options+`}`)
}

// Model is an OpenAI chat model with no tries of its own.
func Model(name, credentialID string) Node {
	return AI(name, "lmChatOpenAi", 1.2, `{"model":{"__rl":true,"mode":"id","value":"stand-in"},"options":{"maxRetries":0}}`).
		With(`{"credentials":{"openAiApi":{"id":` + quote(credentialID) + `}}}`)
}

// RequestTool is a tool that posts to a URL, which may hold expressions.
func RequestTool(name, url string) Node {
	return Request(name, "POST", url).With(`{"type":"n8n-nodes-base.httpRequestTool"}`)
}

// Attach adds a sub-node, by a kind of connection such as ai_tool.
func (w *Workflow) Attach(sub Node, kind, to string) *Workflow { return w.AttachAt(sub, kind, to, 0) }

// AttachAt is Attach for another input of that kind, such as the one for a fallback model.
func (w *Workflow) AttachAt(sub Node, kind, to string, input int) *Workflow {
	wire := item.NewObject(3).SetText("node", to).SetText("type", kind).Set("index", item.Number(input))
	w.connections.Set(sub.Name(), item.NewObject(1).Set(kind, item.Array{item.Array{wire}}))
	return w.Branch("", 0, sub)
}
