package scheduler

import (
	"context"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/capacity"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/worker/runner"
)

const (
	// roomWaits is how long a caller waits for room in memory before it is told to come again.
	roomWaits = 2 * time.Second
	// taskCopies counts a call's items in the journal, the task and the bundle.
	taskCopies = 3
	// answerCopies counts an answer as it is read from the ledger, decoded and opened.
	answerCopies = 3
	// The bodies of refused calls are read at discardRate bytes a second in all, which leaves the processors to others.
	discardRate = 128 << 20
	discardStep = 256 << 10
	// discardTime bounds how many connections that can keep open.
	discardTime = 5 * time.Second
)

// openAccount returns the context of a call to a workflow. Its account must be closed once the call's task is stored.
func openAccount(r *http.Request, workflowID string) (context.Context, *capacity.Account) {
	ctx, account := capacity.Open(r.Context(), workflowID)
	if account != nil {
		account.Patience = roomWaits
	}
	return ctx, account
}

// accept lets a webhook decide on a call, and takes room for the task that it gives. It fails with capacity.ErrFull if there is none.
func accept(ctx context.Context, draft runner.Draft, webhook *engine.Node, call *node.Call) (node.Admission, error) {
	admission, err := draft.Accept(ctx, webhook, call)
	size := 0
	for _, it := range admission.Items {
		size += item.EncodedSize(it.JSON)
		for _, file := range it.Files {
			size += len(file.Data)
		}
	}
	if err == nil {
		err = capacity.Reserve(ctx, taskCopies*size)
	}
	if capacity.AccountOf(ctx).WasRefused() {
		return node.Admission{}, capacity.ErrFull
	}
	return admission, err
}

// reserveAnswer takes room for an answer from the ledger, until its request ends. Answers
// have a share apart from their workflow's, whose backlog would keep them until the ledger forgot them.
func reserveAnswer(ctx context.Context, size int) error {
	if size < capacity.Step {
		return nil
	}
	counting, account := capacity.Open(ctx, "answers of "+capacity.AccountOf(ctx).Owner())
	context.AfterFunc(ctx, account.Close)
	return capacity.Reserve(counting, answerCopies*size)
}

// refuseMidway answers a caller that is still sending. It then reads on, because
// many clients send all before they read, and would only see a broken connection.
func (d *Dispatcher) refuseMidway(w http.ResponseWriter, r *http.Request, err error) (status int) {
	connection, response := http.NewResponseController(w), refusal(err)
	response.Header.Set("Content-Length", strconv.Itoa(len(response.Body)))
	response.Header.Set("Connection", "close")
	_ = connection.EnableFullDuplex() // without it, the rest is not read
	status = respond(w, response, nil)
	ctx, cancel := context.WithTimeout(r.Context(), discardTime)
	defer cancel()
	for err = connection.Flush(); err == nil; {
		if err = d.discarding.WaitN(ctx, discardStep); err == nil {
			_, err = io.CopyN(io.Discard, r.Body, discardStep)
		}
	}
	return status
}
