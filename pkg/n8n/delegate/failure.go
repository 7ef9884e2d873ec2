package delegate

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/node/nodetype"
	"github.com/belay-engine/belay/pkg/store/streams"
)

const unexplained = "the node failed in n8n, which gave no reason"

// A webhook answers a failure with no more than a 500, so the cause is read from
// n8n's record of the execution, which may be written just after that answer.
const (
	looks        = 4
	betweenLooks = 250 * time.Millisecond
	// newestFailures is how far down the list a look goes.
	newestFailures = 64
)

// findExecution returns the data of a call's failed execution, or nil.
func (c *call) findExecution(ctx context.Context, helperID, callID string) item.Value {
	others := map[string]bool{}
	for look := range looks {
		if !streams.Pause(ctx, time.Duration(look)*betweenLooks) {
			return nil
		}
		listed := 0
		for row, err := range c.api.Executions(ctx, helperID, "error") {
			if listed++; err != nil || listed > newestFailures {
				break
			}
			if others[row.ID] {
				continue
			}
			execution, err := c.api.Execution(ctx, row.ID)
			result := item.At(execution.Source, "data", "resultData")
			if err == nil && callOf(result) == callID {
				return result
			}
			others[row.ID] = err == nil && callOf(result) != ""
		}
	}
	return nil
}

func last(list item.Value) item.Value {
	if elements := item.AsArray(list); len(elements) > 0 {
		return elements[len(elements)-1]
	}
	return nil
}

func callOf(result item.Value) string {
	received := last(last(item.At(last(item.At(result, "runData", callNode)), "data", "main")))
	return item.Text(item.At(received, "json", "headers", callHeader))
}

// executionFailure says what became of the node in a failed execution.
func (c *call) executionFailure(result item.Value) *fault.Error {
	cause, at := item.AsObject(item.At(result, "error")), item.Text(item.At(result, "lastNodeExecuted"))
	if own := item.AsObject(item.At(last(item.At(result, "runData", c.runs.Name)), "error")); own != nil {
		cause = own
	} else if isReserved(at) {
		message := fmt.Sprintf("the helper failed at %q: %s", at, cause.Text("message"))
		if at == collectNode || at == packNode {
			return c.inDoubt("%s", message)
		}
		return &fault.Error{Code: Broken, Message: message, Delivery: fault.Unsent}
	}
	failure := c.nodeFailure(cause.Text("message"), cause.Text("httpCode"))
	failure.Description = cmp.Or(failure.Description, cause.Text("description"))
	if c.count > 1 && c.effect == node.Write {
		// n8n does not say how far it got.
		failure.Delivery = fault.InDoubt
	}
	if failure.Delivery == fault.Answered && c.failedBeforeItsTools(result) {
		failure.Delivery = fault.Refused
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

// lostContact matches n8n's words for a request of its own that may have arrived.
var lostContact = regexp.MustCompile(`(?i)ETIMEDOUT|ECONNRESET|ECONNABORTED|socket hang up|timed out|timeout of \d+ms|connection was aborted|closed unexpectedly`)

// nodeFailure is a failure that the node itself reported. The code may be empty.
func (c *call) nodeFailure(message, httpCode string) *fault.Error {
	if c.readFailure != nil && message == missingNode {
		return fault.From(c.readFailure)
	}
	failure := fault.New(fault.NodeFailed, "%s", cmp.Or(strings.TrimPrefix(message, executorPrefix), unexplained))
	if status, err := strconv.Atoi(httpCode); err == nil {
		failure.Code, failure.Status = fault.Code("http_"+httpCode), status
	} else if lostContact.MatchString(httpCode + " " + message) {
		failure.Delivery = fault.InDoubt
	}
	return failure
}

// missingNode is what n8n says when an expression gets to a read that failed here.
const missingNode = "Referenced node doesn't exist"
