package delegate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/node/nodetype"
)

const (
	unexplained = "the node failed in n8n, which gave no reason"
	// missingNode is what n8n says when an expression gets to a read that failed here.
	missingNode = "Referenced node doesn't exist"
)

// executionFailure says what became of the node in a failed execution.
func (c *call) executionFailure(result item.Value) *fault.Error {
	name := c.runs.Name
	if c.runsBatchCopy() {
		name = batchNode
	}
	cause, at := item.AsObject(item.At(result, "error")), item.Text(item.At(result, "lastNodeExecuted"))
	if own := item.AsObject(item.At(last(item.At(result, "runData", name)), "error")); own != nil {
		cause = own
	} else if isReserved(at) && at != batchNode {
		message := fmt.Sprintf("the helper failed at %q: %s", at, cause.Text("message"))
		if at == callNode || at == routeNode || strings.HasPrefix(at, inputNode) {
			return &fault.Error{Code: Broken, Message: message, Delivery: fault.Unsent}
		}
		return c.inDoubt("%s", message)
	}
	failure := c.nodeFailure(cause.Text("message"), cause)
	switch {
	case c.failedBeforeItsTools(result):
		failure.Delivery = fault.Refused
	case c.count > 1 && !c.awaits: // a question is sent once for all its items
		return c.partWay(failure)
	}
	return failure
}

// partWay makes a failure that of a call in which n8n does not say how far it got.
func (c *call) partWay(failure *fault.Error) *fault.Error {
	if c.effect == node.Write {
		failure.Delivery = fault.InDoubt
	}
	return failure
}

// failedBeforeItsTools reports whether the node is an agent that called no tool, and so has changed nothing.
func (c *call) failedBeforeItsTools(result item.Value) bool {
	hasRun := func(attached workflow.Attachment) bool {
		return node.Role(attached.Kind) == node.AsTool && item.At(result, "runData", attached.Node.Name) != nil
	}
	return c.runs.Type == nodetype.AI+"agent" && !slices.ContainsFunc(c.runs.Attachments, hasRun)
}

// message is the text of a failed item's error. n8n has laid that over the item that was sent, which may have a message of its own.
func (g given) message() string {
	failed := g.Object()
	text, _ := failed.Get("error").(item.String)
	return cmp.Or(item.Text(item.At(g.cause, "message")), item.Text(item.At(failed, "error", "message")), string(text), failed.Text("message"))
}

// itemFailure is the failure that an item of the error output tells of.
func (c *call) itemFailure(g given) *fault.Error {
	described := item.AsObject(g.Object().Get("error"))
	failure := c.nodeFailure(g.message(), cmp.Or(item.AsObject(g.cause), described))
	if failure.Code != fault.Expression {
		failure.Detail = described
	}
	return failure
}

// nodeFailure is a failure that the node itself reported. Cause is n8n's error, or nil if only its message is known.
func (c *call) nodeFailure(message string, cause *item.Object) *fault.Error {
	if c.readFailure != nil && message == missingNode {
		return unsent(c.readFailure)
	}
	failure := diagnose(cmp.Or(strings.TrimPrefix(message, executorPrefix), unexplained), cause)
	if c.severalWrites && failure.Delivery != fault.InDoubt {
		failure.Delivery = fault.Answered // the request that failed may not have been its first
	}
	return failure
}

// linked adds the address of n8n's execution, if it is known, to what an operator reads of a failure.
func linked(failure *fault.Error, link string) *fault.Error {
	if link != "" {
		failure.Description = strings.TrimSpace(failure.Description + "\nThe execution in n8n: " + link)
	}
	return failure
}
