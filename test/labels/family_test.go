package labels

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/operator/erasure"
	"github.com/belay-engine/belay/pkg/server"
	"github.com/belay-engine/belay/pkg/store/ledger"
)

// slowLedger lets something happen before its first answer.
type slowLedger struct {
	ledger.Ledger
	meanwhile func()
}

func (l slowLedger) Peek(ctx context.Context, id uint64, withJournal bool) (ledger.Entry, error) {
	l.meanwhile()
	return l.Ledger.Peek(ctx, id, withJournal)
}

func TestAnErrorWorkflowThatRunsDuringAnErasureGoesWithAllThatItLeft(t *testing.T) {
	t.Parallel()
	r := withoutWorker(t)
	r.govern(byOrder)
	r.joinAs(func(o *server.Options) { o.Schedules, o.HandlesErrors = false, false })
	handler := r.deploy(sketch.ErrorTrigger(), sketch.Call("Tell", r.deploy(sketch.Called()), "once"), sketch.Fail("Refuse", "={{ $json.execution.labels.order }}"))
	r.api.Deploy(sketch.Series(hook("in"), sketch.Fail("Refuse", "no")).HandledBy(handler).JSON())
	order := marker()
	r.fire("in", `{"id":"`+order+`"}`)
	r.await("executions", "order="+order, "error")

	scheduler := r.join(true).Server
	operator := *scheduler.Operator
	operator.Ledger = slowLedger{operator.Ledger, sync.OnceFunc(func() {
		r.join(false)
		r.listed("dead-letters?", 2)
	})}
	eraser := erasure.New(erasure.Stores{
		Operator: &operator, History: scheduler.Scheduler.History, Streams: scheduler.Scheduler.Streams, Files: scheduler.Operator.Ledger.(ledger.Eraser),
	})
	report := must(eraser.Erase(r.Context(), journal.Label{Name: "order", Value: order}, false))
	equal(r, "the erased executions", report.Executions, 3)
	equal(r, "the executions that are still listed", len(r.api.List("executions?limit=10")), 0)
	equal(r, "the letters that are still listed", len(r.api.List("dead-letters?")), 0)
}

func TestAnErasureNamesWhatWasDeletedWithItsWorkflow(t *testing.T) {
	t.Parallel()
	r := onServe(t)
	r.govern(byOrder)
	workflow := r.deploy(hook("in"), sketch.Fail("Refuse", "no"))
	shredded, dropped := marker(), marker()
	idOf := func(order string) string {
		r.fire("in", `{"id":"`+order+`"}`)
		return r.await("dead-letters", "order="+order, "open")[0].Text("id")
	}
	r.api.API(http.MethodDelete, "executions/"+idOf(shredded), "")
	id := idOf(dropped)
	r.api.API(http.MethodDelete, "workflows/"+workflow, "")

	equal(r, "the one that was deleted by itself", counts(r.eraseWhole("order="+shredded)), "0 executions, 1 letters, 0 stopped, remains []")
	equal(r, "the files with its marker", r.holding(shredded), "")
	erased := r.eraseWhole("order=" + dropped)
	r.liesIn(dropped, "HISTORY")
	equal(r, "what remains of the other", strings.Join(erased.Remains, "\n"),
		"History had already dropped some of these, whose bytes may lie in its files until the executions beside them have expired: "+id+".")
}

func TestAnErasureCountsTheWritesThatWereNotUndone(t *testing.T) {
	t.Parallel()
	r := onServe(t)
	r.govern(byOrder, `match: {node: Charge}, undo: Refund`)
	r.api.Deploy(sketch.Series(hook("in"), r.post("Charge", "/echo"), sketch.Fail("Ship", "no")).Branch("", 0, sketch.Fail("Refund", "no")).JSON())
	r.fire("in", `{"id":1}`)
	r.await("dead-letters", "order=1", "open")
	equal(r, "the writes that stand", r.erase("order=1").NotUndone, 1)
}
