package delegate

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/n8n"
	"github.com/belay-engine/belay/pkg/node"
)

// A node such as Send and Wait is two operations. The first asks, and succeeds with its waybill
// once n8n waits, so nothing asks again. The second is a read of the answer, which is never in doubt.

const (
	wakeNode = "Belay wake"
	// wakeHeader is not in the call's body, so that a new WEBHOOK_URL does not make it another request.
	wakeHeader = "belay-wake"
	// longestVigil bounds how late an answer is seen when its wake-up call is lost.
	longestVigil = 10 * time.Minute
)

var errNoAnswerYet = errors.New("nobody has answered yet")

// addWake has the helper tell Belay that there is an answer to read.
func addWake(c *canvas, column, row int) {
	request := object("method", "POST", "url", "={{ $('"+callNode+"').first().json.headers['"+wakeHeader+"'] }}")
	request.Set("options", item.NewObject(1).Set("timeout", item.Number(3000)))
	c.add(wakeNode, "httpRequest", 4.2, request, column, row).SetText("onError", "continueRegularOutput").
		Set("retryOnFail", item.Bool(true)).Set("maxTries", item.Number(3)).Set("waitBetweenTries", item.Number(3000))
}

// hasAsked reports whether an execution of the helper has sent its question and waits.
func (h *helper) hasAsked(execution n8n.Execution) bool {
	return h.awaits && execution.Status == "waiting"
}

func encodeWaybill(waybill *node.Waybill) []byte {
	return item.AppendJSON(nil, object("call", waybill.Call, "record", waybill.Record, "sent", waybill.Sent.Format(time.RFC3339Nano)))
}

// readWaybill returns nil if the result of an asking operation is already the answer.
func (h *helper) readWaybill(result []byte) *node.Waybill {
	if !h.awaits {
		return nil
	}
	value, _ := item.Parse(string(result))
	waybill := item.AsObject(value)
	sent, err := time.Parse(time.RFC3339Nano, waybill.Text("sent"))
	if err != nil {
		return nil
	}
	return &node.Waybill{Call: waybill.Text("call"), Record: waybill.Text("record"), Sent: sent}
}

// await returns the helper's answer once the person or the service has given theirs, or the node's time limit has come.
func (c *call) await(waybill *node.Waybill) ([]byte, error) {
	return c.context.Do(node.Operation{
		Summary: fmt.Sprintf("the answer to %s in n8n", c.node.Type), Request: [][]byte{[]byte(waybill.Call)},
		Effect: node.Read, Delegated: true, FollowsUp: true,
		Send: func(ctx context.Context, _ string) ([]byte, error) { return c.lookForAnswer(ctx, waybill) },
	})
}

func (c *call) lookForAnswer(ctx context.Context, waybill *node.Waybill) ([]byte, error) {
	// The wake-up call comes just before n8n saves the answer.
	execution, err := c.newSearch(waybill).lookUntil(ctx, func(execution n8n.Execution, err error) bool {
		return err != nil || !isUnderWay(execution) || c.hasAsked(execution)
	})
	refusal, isAnswer := errors.AsType[*client.Error](err)
	vigil := min(max(time.Since(waybill.Sent)/10, holdFor), longestVigil)
	switch {
	case errors.Is(err, node.ErrNoRecord):
		return nil, unanswerable("n8n no longer has its execution %s", waybill.Record)
	case isAnswer && isFinal(refusal.Status):
		return nil, &fault.Error{Code: Unavailable, Message: "asking n8n for the answer: " + err.Error(), Delivery: fault.Refused}
	case err != nil:
		return nil, &node.Postponed{Until: time.Now().Add(min(vigil, longestPause)), Cause: err, ForWake: true}
	case c.hasAsked(execution):
		return nil, &node.Postponed{Until: time.Now().Add(vigil), Cause: errNoAnswerYet, ForWake: true}
	case isUnderWay(execution):
		return nil, &node.Postponed{Until: time.Now().Add(min(vigil, longestWatch)), Cause: errNoAnswerYet, ForWake: true}
	}
	if answer := answerIn(execution); answer != nil {
		return answer, nil
	}
	return nil, linked(unanswerable("its execution in n8n ended as %q", execution.Status), c.api.ExecutionURL(execution.WorkflowID, execution.ID))
}

func unanswerable(format string, args ...any) *fault.Error {
	message := "the question was sent, and no answer can come: " + fmt.Sprintf(format, args...) + "; to ask again, replay from this node"
	return &fault.Error{Code: Broken, Message: message, Delivery: fault.Refused, Permanent: true}
}
