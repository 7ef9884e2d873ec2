package runner

import (
	"context"
	"net/http"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/pb"
)

// SealResponse encodes an answer, which may repeat the caller's secrets.
func (e *Environment) SealResponse(response node.Response) []byte {
	encoded := &pb.Response{Status: int32(response.Status), Body: response.Body}
	for name, values := range response.Header {
		for _, value := range values {
			encoded.Headers = append(encoded.Headers, []byte(name), []byte(value))
		}
	}
	return e.Keyring.SealMessage(encoded)
}

// OpenResponse reverses SealResponse.
func (e *Environment) OpenResponse(sealed []byte) (node.Response, error) {
	var encoded pb.Response
	err := e.Keyring.OpenMessage(sealed, &encoded)
	response := node.Response{Status: int(encoded.Status), Header: http.Header{}, Body: encoded.Body}
	for pair := encoded.Headers; len(pair) >= 2; pair = pair[2:] {
		response.Header.Add(string(pair[0]), string(pair[1]))
	}
	return response, err
}

func (r *Runner) callerWaits() bool {
	return r.State.Caller != nil && r.head.Answer.GetCall() != r.State.Caller.Call
}

// answer puts the caller's answer in the head. The lease sends it once that is durable.
func (r *Runner) answer(sealed []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.head.Answer, r.head.Inbox = &pb.Answer{Call: r.State.Caller.Call, SealedResponse: sealed}, r.State.Caller.Inbox
	if r.State.Start.Remember > 0 && r.State.Calls == 0 {
		r.head.SealedFirstAnswer = sealed
	}
	r.headStale, r.answerUnsent = true, true
}

func (r *Runner) commitAnswer() error {
	if !r.answerUnsent {
		return nil
	}
	r.answerUnsent = false
	return r.commit()
}

// callerWebhook returns how the waiting caller is to be answered, or nil if none waits.
func (r *Runner) callerWebhook() *node.Webhook {
	if !r.callerWaits() {
		return nil
	}
	return r.Plan.Compiled(r.State.Caller.Node).Program.Webhook
}

// answerFinally answers a caller that no node has answered.
func (r *Runner) answerFinally(ctx context.Context, failure *fault.Error) {
	webhook := r.callerWebhook()
	if webhook == nil {
		return
	}
	response := node.Message(http.StatusOK, "")
	response.Body = nil
	if failure != nil {
		// The cause is for operators; a webhook's caller may be anyone.
		response = node.Message(http.StatusInternalServerError, "Error in workflow")
	} else if webhook.Mode == node.FromLastNode {
		t, items := r.outsideStep(ctx, r.Plan.Compiled(r.State.Caller.Node)), r.State.Runs.Result()
		t.Inputs = [][]item.Item{items}
		err := t.call(func(c *node.Context) (err error) {
			response, err = webhook.Answer(c, items)
			return err
		})
		if err != nil {
			response = node.Message(http.StatusInternalServerError, r.State.Mask.Hide(err.Error()))
		}
	}
	r.answer(r.env.SealResponse(response))
}
