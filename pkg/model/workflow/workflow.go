// Package workflow reads n8n's workflow format into a graph. It knows the
// file and the wires, and nothing about what a node type does.
package workflow

import (
	"time"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/policy"
)

// Workflow is one version of a workflow. It does not change once read.
type Workflow struct {
	ID       string
	Name     string
	Nodes    []*Node
	Settings Settings
	// Source is the export as it was read.
	Source *item.Object

	byName map[string]*Node
}

// ForwardSetting is the workflow setting that, when true, asks for its app triggers to be forwarded.
const ForwardSetting = "belayForwardTriggers"

// Settings are the workflow settings that Belay honours.
type Settings struct {
	// DepthFirst is execution order v1; without it, branches run breadth first.
	DepthFirst    bool
	ErrorWorkflow string
	Timezone      *time.Location // nil for the installation's
	// Timeout is 0 for the installation's timeout, and negative for none.
	Timeout time.Duration
	// DiscardSuccess, DiscardError and DiscardManual keep node data out of history.
	DiscardSuccess, DiscardError, DiscardManual bool
	// CallerPolicy and CallerIDs say which workflows may run this one.
	CallerPolicy string
	CallerIDs    []string
}

// SavesData reports whether history keeps the node data of an execution that has ended.
func (s Settings) SavesData(manual, succeeded bool) bool {
	switch {
	case manual:
		return !s.DiscardManual
	case succeeded:
		return !s.DiscardSuccess
	}
	return !s.DiscardError
}

// OnError is what happens to an item whose tries are used up.
type OnError string

// The values of a node's On Error setting.
const (
	Stop        OnError = "stopWorkflow"
	Continue    OnError = "continueRegularOutput"
	ErrorOutput OnError = "continueErrorOutput"
)

// Node is a node with its settings and wires.
type Node struct {
	ID         string
	Name       string
	Type       string
	Version    float64
	X, Y       float64
	Parameters *item.Object
	// Credentials maps a credential type to the credential that the node uses.
	Credentials map[string]CredentialRef
	WebhookID   string
	// Notes is the one free text that the editor keeps with a node.
	Notes string

	Disabled         bool
	ExecuteOnce      bool
	AlwaysOutputData bool
	OnError          OnError
	Retry            policy.Retry
	// NamesOnError is false if the export leaves On Error out. For a tool, n8n does not take that for Stop.
	NamesOnError bool
	// Pinned replaces the node's output in manual executions.
	Pinned []item.Item

	// Outputs and Inputs hold the wires at each index, in the file's order.
	Outputs, Inputs [][]Wire
	// SubNodes are the nodes attached by other kinds of connection, such as an
	// agent's model and tools. Serves is the reverse.
	SubNodes, Serves []*Node
	// Attachments say how each of the SubNodes is attached.
	Attachments []Attachment
}

// IsSubNode reports whether the node only serves others, and gets no items of its own.
func (n *Node) IsSubNode() bool { return len(n.Serves) > 0 && len(n.Inputs) == 0 }

// Attachment is a sub-node's connection: its kind, such as "ai_tool", and which input of that kind it goes to.
type Attachment struct {
	Node  *Node
	Kind  string
	Input int
}

// CredentialRef names a credential. Either field may be empty.
type CredentialRef struct{ ID, Name string }

// Wire is the far end of a connection: a node, and its input or output index.
type Wire struct {
	Node  *Node
	Index int
}

// Node returns the node of that name, or nil.
func (w *Workflow) Node(name string) *Node { return w.byName[name] }

// First returns the first enabled node of a type, or nil.
func (w *Workflow) First(nodeType string) *Node {
	for _, node := range w.Nodes {
		if node.Type == nodeType && !node.Disabled {
			return node
		}
	}
	return nil
}

// OutputTowards returns the output of ancestor that the shortest path to n leaves by.
func (n *Node) OutputTowards(ancestor *Node) (output int, found bool) {
	seen := map[*Node]bool{n: true}
	for queue := []*Node{n}; len(queue) > 0; queue = queue[1:] {
		for _, wires := range queue[0].Inputs {
			for _, wire := range wires {
				if wire.Node == ancestor {
					return wire.Index, true
				}
				if !seen[wire.Node] {
					seen[wire.Node] = true
					queue = append(queue, wire.Node)
				}
			}
		}
	}
	return 0, false
}
