package scheduler

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/lineage"
	"github.com/belay-engine/belay/pkg/store/streams"
	"github.com/belay-engine/belay/pkg/telemetry"
	"github.com/belay-engine/belay/pkg/worker/runner"
)

// earlyCallWaits is how long a call waits for its execution to reach the Wait
// node. An API that calls back at once is often quicker than the workflow.
const earlyCallWaits = 30 * time.Second

const notYet = "the execution does not wait for a call yet; try again"

// ServeResume takes a call to an execution's resume URL or wake URL.
func (d *Dispatcher) ServeResume(w http.ResponseWriter, r *http.Request) {
	d.serve(w, r, d.resume)
}

// resume publishes the call and lets the worker decide whether it came first,
// so that a call and a time limit, or two calls, cannot both end the wait.
func (d *Dispatcher) resume(w http.ResponseWriter, r *http.Request) (node.Response, error) {
	ctx, unknown := r.Context(), node.Message(http.StatusNotFound, "no execution waits at this URL")
	telemetry.Routed(r, runner.ResumePath, ":id/:token")
	if err := d.intake.Health(); err != nil {
		return node.Response{}, fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	number, rest, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, runner.ResumePath), "/")
	token, suffix, _ := strings.Cut(rest, "/")
	linkID, idErr := journal.ParseID(number)
	if r.Method == http.MethodPost && d.intake.Environment.IsWakeToken(linkID, token) {
		return d.wake(ctx, linkID)
	}
	linkNumber, genuine := d.intake.Environment.CheckResumeToken(linkID, token)
	if idErr != nil || !genuine {
		return unknown, nil
	}
	head, refused, err := d.awaitWait(ctx, linkID, linkNumber)
	if head == nil {
		return node.Message(http.StatusConflict, refused), err
	}
	id := head.Summary.Id
	plan, err := d.intake.Environment.Catalog.Plan(ctx, head.Summary.VersionId)
	if err != nil {
		// If no worker can compile it either, it becomes a dead letter, and the link then leads to its replay.
		return node.Response{}, errors.Join(ErrUnavailable, err, d.Enqueue(ctx, pb.Look(id, head.Summary.Queue)))
	}
	wait := plan.Compiled(head.CallNode)
	webhook := wait.Program.Webhook
	if webhook == nil { // the node waits to be woken
		return node.Message(http.StatusConflict, notYet), nil
	}
	if strings.Trim(suffix, "/") != webhook.Path || r.Method != http.MethodOptions && !slices.Contains(webhook.Methods, r.Method) {
		return unknown, nil
	}

	ctx, account := openAccount(r, plan.ID)
	defer account.Close()
	draft := d.intake.Environment.Draft(plan, &pb.Start{Id: id}, 0)
	admission, err := accept(ctx, draft, wait, d.call(w, r, item.NewObject(0), runner.ResumePath+number))
	if err != nil || admission.Items == nil {
		return admission.Response, err
	}
	caller, answered := d.callers.expect(wait.Name)
	defer d.callers.forget(caller)
	result := &pb.ChildResult{Items: journal.EncodeItems(admission.Items), Secrets: draft.Secrets()}
	signal := &pb.Signal{Caller: caller, LinkNumber: linkNumber, SealedResult: d.intake.Environment.Keyring.SealMessage(result)}
	if err := d.Enqueue(ctx, d.callTask(ctx, head.Summary, signal)); err != nil {
		return node.Response{}, err
	}
	prepared := admission.Response
	account.Close()
	answer, err := d.await(ctx, id, answered, lookEvery, answerTo(caller))
	return d.compose(id, prepared, answer, err)
}

// wake has a worker go on with the execution that a wake URL leads to. The task finds
// the execution parked or waits until it is, so a call that comes early is not lost.
func (d *Dispatcher) wake(ctx context.Context, linkID uint64) (node.Response, error) {
	id, err := lineage.Heir(ctx, d.intake.Ledger, linkID)
	if err != nil {
		return node.Response{}, fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	head, _, err := d.head(ctx, id)
	if head != nil && !head.Summary.Status.Ended() {
		err = d.Enqueue(ctx, d.callTask(ctx, head.Summary, nil))
	}
	return node.Message(http.StatusAccepted, "accepted"), err
}

// ErrUnanswered means that a task is on disk, and that no worker has answered for it in time.
var ErrUnanswered = errors.New("no worker has answered")

// EndWait sends an operator's signal to an execution, and reports whether it ended the wait.
func (d *Dispatcher) EndWait(ctx context.Context, execution *pb.Summary, signal *pb.Signal) (bool, error) {
	caller, answered := d.callers.expect(signal.Slot.Node)
	defer d.callers.forget(caller)
	signal.Caller, signal.Resumption.Call = caller, caller.Call
	if err := d.Enqueue(ctx, d.callTask(ctx, execution, signal)); err != nil {
		return false, err
	}
	select {
	case answer := <-answered:
		return answer.SealedResponse == nil, nil
	case <-ctx.Done():
		return false, ErrUnanswered
	}
}

func (d *Dispatcher) callTask(ctx context.Context, execution *pb.Summary, signal *pb.Signal) *pb.Task {
	return &pb.Task{
		Kind: pb.Task_KIND_CALL, Id: execution.Id, Queue: execution.Queue, WorkflowId: execution.WorkflowId, Signal: signal,
		CatalogRevision: d.intake.Environment.Catalog.Revision(), Sender: telemetry.Encode(trace.SpanContextFromContext(ctx)),
	}
}

// awaitWait returns the head of the execution that waits for a link's call, or else why none does.
func (d *Dispatcher) awaitWait(ctx context.Context, linkID uint64, linkNumber uint32) (head *pb.Head, refused string, err error) {
	began := time.Now()
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, 500*time.Millisecond) {
		id, err := lineage.Heir(ctx, d.intake.Ledger, linkID)
		if err != nil {
			return nil, "", fmt.Errorf("%w: %w", ErrUnavailable, err)
		}
		head, _, err := d.head(ctx, id)
		switch {
		case err != nil:
			return nil, "", err
		case head == nil || head.Summary.Status.Ended():
			return nil, "the execution has ended; if it is replayed, this resume URL leads to the replay", nil
		case head.LinkNumber != linkNumber:
			return nil, "this resume URL has been used, or its wait is over", nil
		case head.CallNode != "":
			return head, "", nil
		case head.Summary.Approvals > 0 || time.Since(began) > earlyCallWaits || !streams.Pause(ctx, pause):
			return nil, notYet, nil
		}
	}
}
