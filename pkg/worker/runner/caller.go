package runner

import (
	"context"
	"net/http"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/pb"
)

// caller answers the HTTP request that waits on an execution. An answer goes in
// the head, and the lease sends it once that is durable.
type caller struct {
	*execution
	// unsent is true while an answer waits for a commit.
	unsent bool
}

func (c *caller) waits() bool {
	return c.state.Caller != nil && c.recorder.head.Answer.GetCall() != c.state.Caller.Call
}

// takes reports whether a caller waits who is to be answered in that way.
func (c *caller) takes(mode node.AnswerMode) bool {
	if !c.waits() || c.node() == nil {
		return false
	}
	webhook := c.node().Program.Webhook // nil if the node no longer compiles
	return webhook != nil && webhook.Mode == mode
}

func (c *caller) node() *engine.Node { return c.plan.Compiled(c.state.Caller.Node) }

// answer takes nil for the answer that the scheduler has prepared.
func (c *caller) answer(sealed []byte) {
	c.recorder.locked(func() {
		head := c.recorder.head
		head.Answer, head.Inbox = &pb.Answer{Call: c.state.Caller.Call, SealedResponse: sealed}, c.state.Caller.Inbox
		if c.state.Start.Remember > 0 && c.state.Calls == 0 {
			head.SealedFirstAnswer = sealed
		}
		c.recorder.headStale = true
	})
	c.unsent = true
}

func (c *caller) commitAnswer() error {
	if !c.unsent {
		return nil
	}
	c.unsent = false
	return c.recorder.commit()
}

// firstAnswer returns the status that a call with a de-duplication key was given, or 0.
func (c *caller) firstAnswer() int {
	sealed := c.recorder.head.SealedFirstAnswer
	if sealed == nil {
		return 0
	}
	response, _ := c.env.OpenResponse(sealed) // one that cannot be read keeps its key
	return response.Status
}

// respond passes on what a Respond node gave.
func (c *caller) respond(response node.Response) {
	if c.takes(node.FromRespondNode) {
		c.answer(c.env.SealResponse(response))
	}
}

func (c *caller) answerPaused() {
	if c.waits() {
		c.answer(c.env.SealResponse(node.Message(http.StatusAccepted, "The event was accepted, and its work is paused.")))
	}
}

// answerFinally answers a caller that no node has answered.
func (c *caller) answerFinally(ctx context.Context, failure *fault.Error) {
	if !c.waits() {
		return
	}
	var response node.Response
	switch {
	case failure != nil:
		// The cause is for operators; a webhook's caller may be anyone.
		response = node.Message(http.StatusInternalServerError, "Error in workflow")
	case c.takes(node.FromLastNode):
		response = c.fromLastNode(ctx)
	default:
		response = node.Message(http.StatusOK, "")
		response.Body = nil
	}
	c.answer(c.env.SealResponse(response))
}

func (c *caller) fromLastNode(ctx context.Context) (response node.Response) {
	t, items := newTry(ctx, c.execution, c.node()), c.state.Runs.Result()
	t.Inputs = [][]item.Item{items}
	err := t.call(func(at *node.Context) (err error) {
		response, err = t.node.Program.Webhook.Answer(at, items)
		return err
	})
	if err != nil {
		return node.Message(http.StatusInternalServerError, c.recorder.hide(err.Error()))
	}
	return response
}
