package scheduler

import (
	"context"
	"io"
	"net/http"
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
	if account := capacity.AccountOf(ctx); account.WasRefused() {
		account.Close()
		// A caller that is still sending would see a broken connection, and not the answer.
		_, _ = io.Copy(io.Discard, call.Request.Body)
		return node.Admission{}, capacity.ErrFull
	}
	return admission, err
}
