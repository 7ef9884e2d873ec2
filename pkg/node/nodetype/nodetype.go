// Package nodetype is the one table of what n8n's node types do, whether or not Belay runs them.
// An export does not tell, and nor does n8n's API.
package nodetype

import (
	"cmp"
	"slices"
	"strings"

	"github.com/belay-engine/belay/pkg/model/workflow"
)

// Trait is something that a node is known to do. Traits combine with |.
type Trait uint32

const (
	// Trigger starts executions.
	Trigger Trait = 1 << iota
	// Attended is a trigger whose failures someone else sees: a person, a parent, or a dead letter.
	Attended
	// AnswersCaller is a trigger whose caller waits for what the workflow gives.
	AnswersCaller
	// Clock acts when a time has come.
	Clock
	// ActsOnExecution starts, steers or ends the execution itself, so it cannot run in another.
	ActsOnExecution
	// WaitsForPerson talks to someone through its execution's own page, or in the middle of an agent's turn.
	WaitsForPerson
	// AwaitsAnswer sends one message for all its items, and goes on once a link in that is called.
	AwaitsAnswer
	// Script runs the user's code.
	Script
	// Condition chooses where each item goes.
	Condition
	// Computes works on its items alone, and changes nothing.
	Computes
	// Fetches reads from another system, and changes nothing.
	Fetches
	// Calls can reach another system without a credential.
	Calls
	// KeepsCredential signs or checks with its credential, and calls nothing with it.
	KeepsCredential
	// Database takes SQL, in which n8n evaluates {{ }} without a leading "=".
	Database
	// Store writes where nobody is notified.
	Store
	// Messenger writes where a person reads.
	Messenger
	// TakesBatch has a result, or an effect, that depends on getting its items together.
	TakesBatch
	// Splits gives a list of items for one.
	Splits
	// Gathers may give one item for many.
	Gathers
	// ReadsFile reads an item's file even with every parameter at its default.
	ReadsFile
	// HasToolForm marks those of the AI package that an agent can call as a tool, as it can an app node.
	HasToolForm
)

// Has reports whether a node has any of the traits. A tool form has those of its plain node.
func Has(n *workflow.Node, traits Trait) bool {
	return (table[plainType(n)].traits|traitsByName(Name(n))|traitsByParameters(n))&traits != 0
}

// traitsByName covers the families that n8n and its community name alike.
func traitsByName(name string) Trait {
	switch {
	case strings.HasSuffix(name, "Trigger"):
		return Trigger
	case strings.HasSuffix(name, "HitlTool"):
		return WaitsForPerson
	case strings.HasPrefix(name, "vectorStore"):
		return TakesBatch
	}
	return 0
}

func traitsByParameters(n *workflow.Node) (traits Trait) {
	if operation := n.Parameters.Text("operation"); operation == "sendAndWait" || operation == "dispatchAndWait" {
		traits |= AwaitsAnswer | TakesBatch
	}
	if mode := n.Parameters.Text("responseMode"); mode == "lastNode" || mode == "responseNode" {
		traits |= AnswersCaller
	}
	if Is(n, "code") && n.Parameters.Text("mode") != "runOnceForEachItem" {
		traits |= TakesBatch | Gathers
	}
	return traits
}

// Name is a node's type without its package, such as "googleSheets".
func Name(n *workflow.Node) string { return n.Type[strings.LastIndexByte(n.Type, '.')+1:] }

// Is reports whether a node has one of the named types of n8n's base package, or is its tool form.
// A community node may have the same name, and do anything.
func Is(n *workflow.Node, names ...string) bool {
	name, inBase := strings.CutPrefix(plainType(n), Base)
	return inBase && slices.Contains(names, name)
}

// plainType is the type that a tool form stands for, or else the node's own.
// A community node's name does not tell, since a tool of its own may end in "Tool" too.
func plainType(n *workflow.Node) string {
	plain, isForm := strings.CutSuffix(n.Type, "Tool")
	if isForm && !strings.HasSuffix(plain, "Hitl") && (strings.HasPrefix(plain, Base) || table[plain].traits&HasToolForm != 0) {
		return plain
	}
	return n.Type
}

// Plain returns a copy of a tool form as the node that it stands for. Any other node is returned itself.
func Plain(n *workflow.Node) *workflow.Node {
	if plainType(n) == n.Type {
		return n
	}
	plain := *n
	plain.Type = plainType(n)
	return &plain
}

// MayCall reports whether a node can reach another system: by a URL, from a script, with a credential, or by code that Belay does not know.
func MayCall(n *workflow.Node) bool {
	usesCredential := len(n.Credentials) > 0 && !Has(n, KeepsCredential)
	return usesCredential || Has(n, Calls) || !strings.HasPrefix(n.Type, Base)
}

// Operation is a node's operation, or "" if the export leaves it out and its default is not known.
func Operation(n *workflow.Node) string {
	if operation := n.Parameters.Text("operation"); operation != "" {
		return operation
	}
	// Each resource has a default of its own.
	if resource := n.Parameters.Text("resource"); resource != "" && resource != "message" {
		return ""
	}
	return table[plainType(n)].operation
}

// Method is an HTTP Request node's method as it is written, in any version.
func Method(n *workflow.Node) string {
	return cmp.Or(n.Parameters.Text("method"), n.Parameters.Text("requestMethod"), "GET")
}

// IsAgent reports whether a node is an AI Agent, or its form as a tool.
func IsAgent(n *workflow.Node) bool { return Name(n) == "agent" || Name(n) == "agentTool" }
