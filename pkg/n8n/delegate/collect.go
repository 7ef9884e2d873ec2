package delegate

import (
	"context"
	"errors"
	"time"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/n8n"
	"github.com/belay-engine/belay/pkg/node"
)

// The times between looks at a long call. The shortest is long enough for its execution to park.
const (
	shortestWatch = engine.ShortWait + 200*time.Millisecond
	longestWatch  = 30 * time.Second
)

// Collect implements node.Remote.
func (c *call) Collect(ctx context.Context, waybill *node.Waybill, parts []node.Remote) ([]node.Outcome, error) {
	c = c.join(parts)
	execution, err := c.newSearch(waybill).look(ctx)
	body, err := c.readRecord(execution, err, waybill)
	if err != nil {
		return nil, err
	}
	return c.outcomes(ctx, body, waybill)
}

// recover gets from n8n's record what a call's connection did not give, for the reason that lost tells.
func (c *call) recover(ctx context.Context, record *search, lost string) ([]byte, error) {
	execution, err := record.lookUntil(ctx, func(execution n8n.Execution, err error) bool {
		return c.hasAsked(execution) || !errors.Is(err, node.ErrNoRecord) && !isUnderWay(execution)
	})
	body, err := c.readRecord(execution, err, record.waybill)
	if errors.Is(err, node.ErrNoRecord) {
		return nil, c.inDoubt("%s", lost)
	}
	return body, err
}

// readRecord returns the helper's answer from what a look has given.
func (c *call) readRecord(execution n8n.Execution, lookErr error, waybill *node.Waybill) ([]byte, error) {
	refusal, isAnswer := errors.AsType[*client.Error](lookErr)
	overdue := time.Since(waybill.Sent) > c.allowedTime()
	switch {
	case errors.Is(lookErr, node.ErrNoRecord), isAnswer && isFinal(refusal.Status):
		return nil, node.ErrNoRecord
	case c.hasAsked(execution):
		return encodeWaybill(waybill), nil
	case lookErr != nil && overdue && c.context.Ctx.Err() == nil:
		return nil, c.inDoubt("n8n has not told how the call ended within BELAY_N8N_TIMEOUT: %v", lookErr)
	case lookErr != nil, isUnderWay(execution) && !overdue:
		return nil, c.pending(waybill)
	}
	if answer := answerIn(execution); answer != nil {
		return answer, nil
	}
	link, result := c.api.ExecutionURL(execution.WorkflowID, execution.ID), item.At(execution.Source, "data", "resultData")
	switch {
	case isUnderWay(execution):
		return nil, linked(c.inDoubt("the call has taken longer than BELAY_N8N_TIMEOUT"), link)
	case execution.Status == "error":
		return nil, linked(c.executionFailure(result), link)
	}
	return nil, linked(c.inDoubt("its execution there ended as %q, with no answer", execution.Status), link)
}

// recordedFailure returns the failure of a node that failed as a whole, in an execution that went on. It is nil if the node did not.
func (c *call) recordedFailure(ctx context.Context, waybill *node.Waybill) error {
	execution, err := c.newSearch(waybill).lookUntil(ctx, func(execution n8n.Execution, err error) bool {
		return err == nil && !isUnderWay(execution)
	})
	if _, err := c.readRecord(execution, err, waybill); err != nil {
		return err
	}
	result := item.At(execution.Source, "data", "resultData")
	if item.At(last(item.At(result, "runData", batchNode)), "error") == nil {
		return nil
	}
	return linked(c.executionFailure(result), c.api.ExecutionURL(execution.WorkflowID, execution.ID))
}

// answerIn returns the helper's answer from n8n's record, or nil.
func answerIn(execution n8n.Execution) []byte {
	result := item.At(execution.Source, "data", "resultData")
	for _, name := range answerNodes() {
		if packed := item.At(outputOf(result, name), "json"); packed != nil {
			return item.AppendJSON(nil, packed)
		}
	}
	return nil
}

// pending spaces the looks at a call so that they add about a tenth to its time.
func (c *call) pending(waybill *node.Waybill) error {
	return &node.Pending{Until: time.Now().Add(min(max(time.Since(waybill.Sent)/10, shortestWatch), longestWatch))}
}
