package order

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/server"
)

func numbered(prefix string, count int) string {
	names := make([]string, count)
	for n := range names {
		names[n] = fmt.Sprint(prefix, n)
	}
	return strings.Join(names, " ")
}

func TestAKeysExecutionsRunInOrderAndOthersDoNotWait(t *testing.T) {
	onBoth(t, func(r *rig) {
		r.govern("in-order", "executions: {"+byCustomer+"}")
		workflow := r.deployOrders("onReceived")
		release := r.block("a0")
		var ids []client.ID
		for n := range 20 { // more than there are slots
			ids = append(ids, r.order("a", n))
		}
		r.wantCalls("a", "a0")
		var senders sync.WaitGroup
		for _, customer := range []string{"b", "c", "d"} {
			senders.Go(func() {
				for n := range 10 {
					r.order(customer, n)
				}
			})
		}
		senders.Wait()
		for _, customer := range []string{"b", "c", "d"} {
			r.wantCalls(customer, numbered(customer, 10))
		}

		waiting := must(r.Execution(r.Context(), ids[7]))
		equal(r, "the status", waiting.Status, "new")
		equal(r, "what it waits for", *waiting.WaitsFor, client.WaitsFor{Rule: "in-order", ExecutionID: ids[0]})
		equal(r, "the nodes that it shows", len(waiting.Data.ResultData.RunData), 1)
		listed := r.api.List("executions?status=new&workflowId=" + workflow)
		equal(r, "those listed as new", len(listed), 19)
		equal(r, "the rule in the list", item.Text(item.At(listed[0], "waitsFor", "rule")), "in-order")
		state := r.state()
		equal(r, "those that wait", state.Waiting, 19)
		equal(r, "the longest line", state.Lines[0], client.Line{WorkflowID: workflow, WorkflowName: waiting.WorkflowName, Key: `"a"`, Waiting: 19})
		if metrics := r.api.Send(http.MethodGet, "/metrics", "").Text; !strings.Contains(metrics, `belay_policy_waiting_executions{rule="in-order"} 19`) {
			r.Errorf("the metrics do not count those that wait:\n%s", metrics)
		}

		release()
		r.wantCalls("a", numbered("a", 20))
		r.awaitEmptyLines()
	}, func(o *server.Options) { o.Slots = 4 })
}

func TestABoundWithoutAKeyIsTheWorkflows(t *testing.T) {
	onBoth(t, func(r *rig) {
		r.govern("two", "executions: {concurrency: 2}")
		r.deployOrders("onReceived")
		releaseFirst, releaseSecond, releaseThird := r.block("a0"), r.block("b1"), r.block("c2")
		first := r.order("a", 0)
		r.wantCalls("", "a0")
		r.order("b", 1)
		r.order("c", 2)
		last := r.order("d", 3)
		r.wantCalls("", "a0 b1")
		releaseSecond()
		r.wantCalls("", "a0 b1 c2")
		r.awaitWaitsFor(last, client.WaitsFor{Rule: "two", ExecutionID: first})
		releaseFirst()
		r.wantCalls("", "a0 b1 c2 d3")
		releaseThird()
		r.awaitEmptyLines()
	})
}

func TestItemsThatLackTheKeyShareOne(t *testing.T) {
	onBoth(t, func(r *rig) {
		r.govern("in-order", "executions: {"+byCustomer+"}")
		r.deployOrders("onReceived")
		release := r.block("0")
		first, second := r.order("", 0), r.order("", 1)
		r.await(r.order("a", 2), client.Success)
		r.awaitWaitsFor(second, client.WaitsFor{Rule: "in-order", ExecutionID: first})
		equal(r, "the key", r.state().Lines[0].Key, "(no key)")
		release()
		r.await(second, client.Success)
	})
}

func TestAWaitingExecutionCanBeStopped(t *testing.T) {
	onBoth(t, func(r *rig) {
		r.govern("in-order", "executions: {"+byCustomer+"}")
		workflow := r.deployOrders("onReceived")
		release := r.block("a0")
		first, second, third, fourth := r.order("a", 0), r.order("a", 1), r.order("a", 2), r.order("a", 3)
		r.wantCalls("a", "a0")
		must(r.Stop(r.Context(), second, client.StopRequest{}))
		r.await(second, client.Canceled)
		r.awaitWaitsFor(third, client.WaitsFor{Rule: "in-order", ExecutionID: first})
		r.api.API(http.MethodPost, "executions/stop", `{"status":["queued"],"workflowId":"`+workflow+`"}`)
		r.await(third, client.Canceled)
		r.await(fourth, client.Canceled)
		r.order("a", 4)
		release()
		r.wantCalls("a", "a0 a4")
		r.awaitEmptyLines()
	})
}

func TestATimeoutBeginsWithTheTurnAndAPauseKeepsTheOrder(t *testing.T) {
	onBoth(t, func(r *rig) {
		r.govern("in-order", "executions: {}")
		const timeout = 4
		workflow := r.api.Deploy(sketch.Series(sketch.Webhook("in", "onReceived"), r.write("Write", "{{ $json.body.n }}")).Setting("executionTimeout", item.Number(timeout)).JSON())
		must(r.Pause(r.Context(), client.PauseWorkflow, workflow, ""))
		first := r.order("a", 0)
		r.await(first, client.Waiting)
		r.order("a", 1)
		last := r.order("a", 2)
		time.Sleep(timeout * time.Second) // the timeout itself
		must(r.Resume(r.Context(), client.PauseWorkflow, workflow, ""))
		r.await(last, client.Success)
		r.wantCalls("", "0 1 2")
	})
}

func TestRepeatsOfAWaitingCallKeepItsPlace(t *testing.T) {
	onBoth(t, func(r *rig) {
		r.govern("in-order", "executions: {"+byCustomer+"}")
		r.deployOrders("onReceived")
		release := r.block("a0")
		r.order("a", 0)
		second := r.order("a", 1, "Idempotency-Key", "once")
		r.order("a", 2)
		equal(r, "the repeat's execution", r.order("a", 1, "Idempotency-Key", "once"), second)
		release()
		r.wantCalls("a", "a0 a1 a2")
		equal(r, "a later repeat's execution", r.order("a", 1, "Idempotency-Key", "once"), second)
		r.order("a", 3)
		r.wantCalls("a", "a0 a1 a2 a3")
	})
}

func TestACallerGetsItsResultOrIsToldThatItWaits(t *testing.T) {
	onBoth(t, func(r *rig) {
		r.govern("in-order", "executions: {"+byCustomer+", onFailure: hold}")
		r.deployOrders("lastNode")
		if reply := r.api.Send(http.MethodPost, "/webhook/in", body("a", 0)); reply.Status != http.StatusOK || !strings.Contains(reply.Text, "a0") {
			r.Errorf("the first caller got %d %s", reply.Status, reply.Text)
		}
		r.refused.Store("a1", true)
		failed := r.order("a", 1)
		reply := r.api.Send(http.MethodPost, "/webhook/in", body("a", 2))
		equal(r, "the status behind a dead letter", reply.Status, http.StatusAccepted)
		r.awaitLetter(failed)
		r.api.API(http.MethodDelete, "dead-letters/"+failed.String(), "")
		r.await(r.idOf(reply), client.Success)
	})
}

func TestADeadLetterHoldsItsKeyAndItsReplayTakesItsPlace(t *testing.T) {
	onBoth(t, func(r *rig) {
		r.govern("in-order", "executions: {"+byCustomer+", onFailure: hold}")
		r.deployOrders("onReceived")
		r.refused.Store("a0", true)
		failed, next := r.order("a", 0), r.order("a", 1)
		held := client.WaitsFor{Rule: "in-order", DeadLetterID: failed}
		r.awaitWaitsFor(next, held)
		r.await(r.order("b", 0), client.Success)
		state := r.state()
		equal(r, "the held keys", state.HeldKeys, 1)
		equal(r, "the letter", state.Lines[0].DeadLetterID, failed)

		r.awaitLetter(failed)
		equal(r, "a replay that fails again", must(r.Replay(r.Context(), failed, client.ReplayRequest{Wait: true})).Execution.Status, client.Failed)
		r.awaitWaitsFor(next, held)
		r.refused.Clear()
		release := r.block("a0")
		replay := must(r.Replay(r.Context(), failed, client.ReplayRequest{}))
		r.wantCalls("a", "a0 a0 a0")

		// The replay keeps the place even if the hold is lifted under it.
		r.govern("in-order", "executions: {"+byCustomer+"}")
		r.eventually("the hold to be lifted", func() bool { return r.state().HeldKeys == 0 })
		r.await(r.order("b", 1), client.Success)
		r.awaitWaitsFor(next, client.WaitsFor{Rule: "in-order", ExecutionID: replay.ID})
		release()
		r.wantCalls("a", "a0 a0 a0 a1")
		r.awaitEmptyLines()
	})
}

func TestResolvingALetterFreesItsKey(t *testing.T) {
	onBoth(t, func(r *rig) {
		r.govern("in-order", "executions: {"+byCustomer+", onFailure: hold}")
		r.deployOrders("onReceived")
		r.refused.Store("a0", true)
		failed := r.order("a", 0)
		r.order("a", 1)
		r.awaitLetter(failed)
		r.refused.Clear()
		must(r.Replay(r.Context(), failed, client.ReplayRequest{}))
		r.wantCalls("a", "a0 a0 a1")
		r.awaitEmptyLines()
	})
}

func TestWithoutHoldAFailureFreesItsKeyAndItsReplayWaits(t *testing.T) {
	onBoth(t, func(r *rig) {
		r.govern("in-order", "executions: {"+byCustomer+"}")
		r.deployOrders("onReceived")
		r.refused.Store("a0", true)
		release := r.block("a1")
		failed, next := r.order("a", 0), r.order("a", 1)
		r.wantCalls("a", "a0 a1")
		r.awaitLetter(failed)
		r.refused.Clear()
		replay := must(r.Replay(r.Context(), failed, client.ReplayRequest{}))
		r.awaitWaitsFor(replay.ID, client.WaitsFor{Rule: "in-order", ExecutionID: next})
		release()
		r.wantCalls("a", "a0 a1 a0")
	})
}

func TestAKeyStaysTakenDuringAnUndo(t *testing.T) {
	onBoth(t, func(r *rig) {
		r.govern("in-order", "executions: {"+byCustomer+"}}, {name: refund, match: {node: Charge}, undo: Refund")
		r.api.Deploy(sketch.Series(sketch.Webhook("in", "onReceived"), r.write("Charge", "charge{{ $json.body.n }}"), r.write("Ship", "ship{{ $('In').item.json.body.n }}")).
			Branch("", 0, r.write("Refund", "refund")).JSON())
		r.refused.Store("ship0", true)
		release := r.block("refund")
		failed, next := r.order("a", 0), r.order("a", 1)
		r.wantCalls("", "charge0 ship0 refund")
		r.awaitWaitsFor(next, client.WaitsFor{Rule: "in-order", ExecutionID: failed})
		release()
		r.wantCalls("", "charge0 ship0 refund charge1 ship1")
	})
}

func TestAWorkflowsOwnAlertPassesTheKeyThatItsFailureHolds(t *testing.T) {
	onBoth(t, func(r *rig) {
		r.govern("alone", "executions: {onFailure: hold}")
		r.api.Deploy(sketch.Series(sketch.Webhook("in", "onReceived"), sketch.Fail("Refuse", "no")).Branch("", 0, sketch.ErrorTrigger(), r.write("Alert", "alert")).JSON())
		r.order("a", 0)
		r.wantCalls("", "alert")
	})
}

func TestRulesChangeWhileExecutionsWait(t *testing.T) {
	onBoth(t, func(r *rig) {
		r.govern("before", "executions: {"+byCustomer+"}")
		r.deployOrders("onReceived")
		releaseFirst, releaseSecond := r.block("a0"), r.block("a1")
		first := r.order("a", 0)
		r.wantCalls("a", "a0")
		r.order("a", 1)

		r.govern("renamed", "executions: {"+byCustomer+"}")
		third := r.order("a", 2)
		r.awaitWaitsFor(third, client.WaitsFor{Rule: "renamed", ExecutionID: first})
		r.govern("wider", "executions: {"+byCustomer+", concurrency: 2}")
		r.wantCalls("a", "a0 a1")

		r.govern("", "")
		r.await(r.order("a", 3), client.Success)
		releaseSecond()
		r.awaitWaitsFor(third, client.WaitsFor{Rule: "renamed", ExecutionID: first})
		releaseFirst()
		r.wantCalls("a", "a0 a1 a3 a2")
	})
}

func TestOneKeyCannotFillTheLines(t *testing.T) {
	onBoth(t, func(r *rig) {
		r.govern("in-order", "executions: {"+byCustomer+"}")
		r.deployOrders("onReceived")
		defer r.block("a0")()
		for n := range 20 {
			r.order("a", n)
		}
		r.state() // by now this scheduler has seen them all
		if reply := r.api.Send(http.MethodPost, "/webhook/in", body("a", 20)); reply.Status != http.StatusTooManyRequests || !strings.Contains(reply.Text, "BELAY_MAX_QUEUED_TASKS") {
			r.Errorf("a call past the limit got %d %s", reply.Status, reply.Text)
		}
		r.await(r.order("b", 0), client.Success)
	}, func(o *server.Options) { o.Limits.QueuedTasks = 40 })
}

func TestALargeCallKeepsItsPlace(t *testing.T) {
	onBoth(t, func(r *rig) {
		r.govern("in-order", "executions: {"+byCustomer+"}")
		r.deployOrders("onReceived")
		release := r.block("a0")
		r.order("a", 0)
		r.idOf(r.api.Send(http.MethodPost, "/webhook/in", `{"customer":"a","n":1,"file":"`+strings.Repeat("x", 2<<20)+`"}`))
		r.order("a", 2)
		release()
		r.wantCalls("a", "a0 a1 a2")
	})
}

func TestOverlap(t *testing.T) {
	deploy := func(r *rig, overlap string) (release func()) {
		r.govern("alone", "overlap: "+overlap)
		release = r.block("sync")
		clock := sketch.New("Clock", "scheduleTrigger", 1.2, `{"rule":{"interval":[{"field":"seconds","secondsInterval":1}]}}`)
		r.api.Deploy(sketch.Series(clock, r.write("Sync", "sync&at={{ new Date($json.timestamp).getTime() / 1000 }}")).JSON())
		return release
	}
	seconds := func(r *rig) (all []int) {
		for _, call := range r.upstream.Calls() {
			var second int
			must(fmt.Sscan(call.Query("at"), &second))
			all = append(all, second)
		}
		return all
	}
	t.Parallel()
	t.Run("skip", func(t *testing.T) {
		onBoth(t, func(r *rig) {
			release := deploy(r, "skip")
			r.eventually("ticks to be skipped", func() bool { return r.state().SkippedTicks >= 2 })
			r.wantCalls("", "sync")
			equal(r, "the ticks that wait", r.state().Waiting, 0)
			again := r.block("sync")
			release()
			r.wantCalls("", "sync sync")
			counted, ran := r.state().SkippedTicks, seconds(r)
			elapsed := int(time.Now().Unix()) - ran[0]
			if counted < 2 || counted > elapsed-1 {
				r.Errorf("of %d ticks after the first, one ran and %d were counted as skipped", elapsed, counted)
			}
			again()
		})
	})
	t.Run("queue", func(t *testing.T) {
		onBoth(t, func(r *rig) {
			release := deploy(r, "queue")
			r.eventually("ticks to wait", func() bool { return r.state().Waiting >= 2 })
			r.wantCalls("", "sync")
			release()
			r.eventually("them to run", func() bool { return len(r.calls("")) >= 3 })
			if ran := seconds(r); !slices.IsSorted(ran) || len(slices.Compact(slices.Clone(ran))) != len(ran) {
				r.Errorf("the ticks ran as %v", ran)
			}
		})
	})
	t.Run("allow", func(t *testing.T) {
		onBoth(t, func(r *rig) {
			defer deploy(r, "allow")()
			r.eventually("two ticks to run together", func() bool { return len(r.calls("")) >= 2 })
		})
	})
}
