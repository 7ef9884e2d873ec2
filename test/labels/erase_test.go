package labels

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/redis/go-redis/v9"
	"google.golang.org/protobuf/proto"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/server"
	"github.com/belay-engine/belay/pkg/store/streams"
)

// marker is text that is nowhere else.
func marker() string { return rand.Text() }

func (r *rig) erase(label string) client.Erased {
	r.Helper()
	return must(r.operator.Erase(r.Context(), client.EraseRequest{Where: label}))
}

// eraseWhole erases again for as long as a busy machine leaves streams pending.
func (r *rig) eraseWhole(label string) client.Erased {
	r.Helper()
	erased := r.erase(label)
	testbed.Eventually(r, "no stream to be pending", func() bool { return len(erased.Pending) == 0 || len(r.erase(label).Pending) == 0 })
	return erased
}

func counts(e client.Erased) string {
	return fmt.Sprintf("%d executions, %d letters, %d stopped, remains %q", e.Executions, e.DeadLetters, e.Stopped, e.Remains)
}

func (r *rig) listed(list string, count int) (rows []*item.Object) {
	r.Helper()
	testbed.Eventually(r, fmt.Sprint(count, " rows in ", list), func() bool {
		rows = r.api.List(list + "&limit=250")
		return len(rows) == count
	})
	return rows
}

// parkNeighbour leaves an execution waiting, whose messages keep the streams' files from going by themselves.
func (r *rig) parkNeighbour() {
	r.deploy(hook("stays"), sketch.Wait("Rest", 3600))
	r.fire("stays", `{}`)
	r.liesIn("Nats-Schedule-Target", "WAKEUPS")
	r.liesIn("Belay-Epoch", "PARKED")
}

func (r *rig) redisClient() *redis.Client {
	store := redis.NewClient(&redis.Options{Addr: r.redis.Address})
	r.Cleanup(func() { _ = store.Close() })
	return store
}

func (r *rig) natsClient() *nats.Conn {
	conn := must(nats.Connect(r.nats.Address))
	r.Cleanup(conn.Close)
	return conn
}

func TestErasedBytesLeaveEveryFileAndTheirNeighboursStay(t *testing.T) {
	onBoth(t, func(r *rig) {
		r.govern(`match: {type: webhook}, labels: {order: "{{ $json.body.id }}"}`)
		handler := r.deploy(sketch.ErrorTrigger(), sketch.NoOp("Alert"))
		awaited := r.deploy(sketch.Called(), sketch.Wait("Nap", 1.1))
		// The sub-workflow that nobody awaits waits for a call, and starts the only one with a dead letter of its own.
		failing := r.deploy(sketch.Called(), sketch.Fail("Refuse", "no"))
		detach := func(id string) sketch.Node {
			return sketch.New("Detach", "executeWorkflow", 1.1, `{"workflowId":{"value":"`+id+`"},"options":{"waitForSubWorkflow":false}}`)
		}
		detached := r.deploy(sketch.Called(), detach(failing), sketch.Wait("Rest", 3600))
		r.api.Deploy(sketch.Series(hook("in"), sketch.Call("Sub", awaited, "once"), detach(detached), sketch.Fail("Refuse", "={{ $json.body.id }}")).HandledBy(handler).JSON())

		r.parkNeighbour()
		small, large, kept := marker(), marker(), marker()
		r.fire("in", `{"id":"`+kept+`"}`)
		r.fire("in", `{"id":"`+small+`"}`)
		r.fire("in", `{"id":"`+large+`","file":"`+strings.Repeat(large, 50_000)+`"}`)
		r.fire("in", `{"id":"last","file":"`+strings.Repeat(kept, 50_000)+`"}`)
		r.listed("dead-letters?", 8)
		for _, id := range []string{small, large} {
			r.api.API(http.MethodPost, "dead-letters/replay", `{"where":"order=`+id+`"}`)
		}
		r.listed("executions?status=success&workflowId="+handler, 6)
		r.listed("executions?status=waiting", 5)
		r.liesIn(small, "HISTORY", "DEADLETTERS", "PARKED", "WAKEUPS", r.ledgerFile())
		r.liesIn(large, "PAYLOADS")
		if r.redis != nil {
			check(r.redisClient().Save(r.Context()).Err())
			r.liesIn(small, "dump.rdb")
		}

		// Each order has a run and its replay, their two handlers, and three sub-workflows.
		const family = `7 executions, 2 letters, 1 stopped, remains []`
		equal(r, "a dry run", counts(must(r.operator.Erase(r.Context(), client.EraseRequest{Where: "order=" + small, DryRun: true}))), family)
		r.await("executions", "order="+small, "error", "error")
		for _, id := range []string{small, large} {
			equal(r, "the erasure", counts(r.eraseWhole("order="+id)), family)
			equal(r, "the files with the marker", r.holding(id), "")
			equal(r, "what is still found", len(r.where("executions", "order="+id))+len(r.where("dead-letters", "order="+id)), 0)
		}
		equal(r, "the other orders' executions", len(r.api.List("executions?limit=250")), 11)
		for _, letter := range r.listed("dead-letters?", 4) {
			if !strings.Contains(r.api.Ask(http.MethodGet, "dead-letters/"+letter.Text("id"), "").Text, kept) {
				r.Errorf("the letter %s has lost its data", letter.Text("id"))
			}
		}
		r.liesIn(kept, "HISTORY", "DEADLETTERS", "PARKED", "PAYLOADS", r.ledgerFile())
		entry := r.api.List("audit?limit=100")[0]
		equal(r, "the audit entry", entry.Text("request")+item.JSON(entry.Get("options")), `POST /executions/erase{"where":"order=(withheld)"}`)
	})
}

func TestADeletedExecutionsBytesLeaveToo(t *testing.T) {
	onBoth(t, func(r *rig) {
		id := r.deploy(hook("in"), r.post("Call", "/echo"), sketch.Wait("Nap", 1.1))
		r.parkNeighbour()
		deleted := marker()
		r.fire("in", `{"id":"`+deleted+`"}`)
		r.fire("in", `{}`)
		first := r.api.Ended(id, 2)[0]
		r.liesIn(deleted, "HISTORY", "PARKED")
		r.api.API(http.MethodDelete, "executions/"+first.Text("id"), "")
		equal(r, "its status", r.api.Ask(http.MethodGet, "executions/"+first.Text("id"), "").Status, http.StatusNotFound)
		testbed.Eventually(r, "the marker to leave every file", func() bool { return r.holding(deleted) == "" })
	})
}

func TestWaitsOfOtherExecutionsStillEndAfterASweep(t *testing.T) {
	onBoth(t, func(r *rig) {
		r.govern(byOrder)
		id := r.deploy(hook("in"), sketch.Wait("Nap", 4))
		r.deploy(hook("erased"))
		r.fire("erased", `{"id":1}`)
		for range 20 {
			r.fire("in", `{}`)
		}
		testbed.Eventually(r, "a wait", func() bool { return len(r.api.List("executions?workflowId="+id+"&status=new")) == 0 })
		equal(r, "erased", r.erase("order=1").Executions, 1)
		for _, execution := range r.api.Ended(id, 20) {
			equal(r, "the status", execution.Text("status"), "success")
		}
	})
}

func TestErasingKeepsKeysAndForgetsTheirAnswers(t *testing.T) {
	onBoth(t, func(r *rig) {
		r.govern(byOrder, `match: {node: Charge}, idempotency: {key: "{{ $json.body.id }}"}`)
		id := r.deploy(sketch.Webhook("in", "lastNode"), r.post("Charge", "/echo?card={{ $json.body.id }}"))
		erased := marker()
		call := func(order, key string) testbed.Reply {
			return r.fire("in", `{"id":"`+order+`"}`, "Idempotency-Key", key)
		}
		equal(r, "the first answer has the marker", strings.Contains(call(erased, "first").Text, erased), true)
		call("kept", "other")
		r.api.Ended(id, 2)
		sealed := r.sealedResults(r.where("executions", "order="+erased)[0].Text("id"))

		equal(r, "erased", r.eraseWhole("order="+erased).Executions, 1)
		equal(r, "the files with the marker", r.holding(erased), "")
		for _, result := range sealed {
			equal(r, "the files with the encrypted answer", r.holding(result), "")
		}
		if r.redis != nil { // the keys must come back from their receipts
			check(r.redisClient().FlushAll(r.Context()).Err())
			testbed.Eventually(r, "Redis to be recovered", func() bool {
				return r.redisClient().Exists(r.Context(), "belay:{0}:epoch").Val() == 1 && call("kept", "other").Status == http.StatusOK
			})
		}
		repeat := call(erased, "first")
		equal(r, "a repeat of the call", fmt.Sprint(repeat.Status, repeat.Text), `200{"message":"This call has been handled, and its answer has since been erased."}`)
		again := call(erased, "second")
		equal(r, "another call for the order", fmt.Sprint(again.Status, strings.Contains(again.Text, erased)), "200 false")
		equal(r, "the other order's answer is kept", strings.Contains(call("kept", "third").Text, "kept"), true)
		equal(r, "the charges", len(r.upstream.Calls()), 2)
	})
}

// sealedResults returns what Redis remembers of the answers to an execution's writes, which is encrypted.
func (r *rig) sealedResults(id string) (results []string) {
	if r.redis == nil {
		return nil
	}
	store := r.redisClient()
	for _, key := range must(store.Keys(r.Context(), "belay:swapped:*").Result()) {
		var claim pb.Claim
		if check(proto.Unmarshal(must(store.Get(r.Context(), key).Bytes()), &claim)); fmt.Sprint(claim.Execution) == id {
			results = append(results, string(claim.SealedResult))
			r.liesIn(string(claim.SealedResult), "RECEIPTS", "appendonly")
		}
	}
	equal(r, "the remembered answers", len(results), 1)
	return results
}

func TestAWriteThatIsUnderWayLeavesNoLetterAndIsNotSentAgain(t *testing.T) {
	onBoth(t, func(r *rig) {
		r.govern(byOrder, `match: {node: Charge}, idempotency: {key: "{{ $json.body.id }}"}`)
		r.deploy(hook("in"), r.post("Charge", "/slow/600000"))
		order := marker()
		r.fire("in", `{"id":"`+order+`"}`)
		testbed.Eventually(r, "the charge to be sent", func() bool { return len(r.upstream.Calls()) == 1 })
		erased := r.eraseWhole("order=" + order)
		equal(r, "stopped, and in doubt", fmt.Sprint(erased.Stopped, erased.InDoubt), "1 1")
		equal(r, "the files with the marker", r.holding(order), "")
		equal(r, "the letters", len(r.api.List("dead-letters?")), 0)

		r.fire("in", `{"id":"`+order+`"}`)
		equal(r, "the next call's letter", r.await("dead-letters", "order="+order, "open")[0].Text("code"), "outcome_unknown")
		equal(r, "the charges", len(r.upstream.Calls()), 1)
	})
}

func TestWhatCannotBeDoneYetIsSaidAndAnotherSchedulerFinishesIt(t *testing.T) {
	t.Parallel()
	r := withoutWorker(t)
	stuck := r.deploy(hook("stuck"))
	r.govern(byOrder, `match: {workflow: `+stuck+`}, queue: later`)
	r.deploy(hook("in"), r.post("Charge", "/echo"))
	order := marker()
	r.fire("stuck", `{}`)
	r.fire("in", `{"id":"`+order+`"}`)
	refusal := r.api.Ask(http.MethodPost, "executions/erase", `{"where":"order=`+order+`"}`)
	equal(r, "with no worker", fmt.Sprint(refusal.Status, strings.Contains(refusal.Text, "nothing was erased")), "409 true")

	r.join(false, "default")
	first := r.join(true)
	erased := must(must(client.New(first.URL, testbed.Key)).Erase(r.Context(), client.EraseRequest{Where: "order=" + order}))
	equal(r, "erased", erased.Executions, 1)
	equal(r, "TASKS is pending", slices.Contains(erased.Pending, "TASKS"), true)
	equal(r, "the other scheduler's list", len(r.where("executions", "order="+order)), 0)
	first.Server.Close()

	r.join(false, "later")
	js := must(jetstream.New(r.natsClient()))
	testbed.Eventually(r, "the erasure to be finished", func() bool { return must(js.Stream(r.Context(), "ERASURES")).CachedInfo().State.Msgs == 0 })
	equal(r, "the files with the marker", r.holding(order), "")
	equal(r, "the task that was in the way", r.api.Ended(stuck, 1)[0].Text("status"), "success")
	equal(r, "the charges", len(r.upstream.Calls()), 0)
}

func TestAnErrorWorkflowThatHasYetToStartNeverDoes(t *testing.T) {
	t.Parallel()
	r := withoutWorker(t)
	r.govern(byOrder)
	r.joinAs(func(o *server.Options) { o.Schedules, o.HandlesErrors = false, false })
	handler := r.deploy(sketch.ErrorTrigger(), r.post("Alert", "/echo?order={{ $json.execution.labels.order }}"))
	r.api.Deploy(sketch.Series(hook("in"), sketch.Fail("Refuse", "no")).HandledBy(handler).JSON())
	order := marker()
	r.fire("in", `{"id":"`+order+`"}`)
	r.await("executions", "order="+order, "error")
	equal(r, "FAILURES is pending", slices.Contains(r.erase("order="+order).Pending, "FAILURES"), true)

	r.join(false)
	r.fire("in", `{"id":"kept"}`)
	r.api.Ended(handler, 1)
	testbed.Eventually(r, "the marker to leave every file", func() bool { return r.holding(order) == "" })
	equal(r, "the letter", labelsOf(r.listed("dead-letters?", 1)[0]), `{"order":"kept"}`)
	equal(r, "the alerts", len(r.upstream.Calls()), 1)
}

func TestAnEventLeavesItsStreamAndSubscribersHearNoLetterTwice(t *testing.T) {
	t.Parallel()
	r := onFleet(t)
	r.govern(byOrder)
	r.deploy(hook("in"), sketch.Fail("Refuse", "no"))
	conn, heard := r.natsClient(), make(chan string, 10)
	listening, stop := context.WithCancel(r.Context())
	defer stop()
	go func() {
		_ = streams.Subscribe(listening, conn, streams.Subscription{Failures: true, FromStart: true}, func(summary *pb.Summary) error {
			heard <- summary.Labels["order"]
			return nil
		})
	}()
	order := marker()
	for _, id := range []string{"before", order} {
		must(must(jetstream.New(conn)).Publish(r.Context(), "belay.events.in", []byte(`{"id":"`+id+`"}`)))
		equal(r, "the letter's event", <-heard, id)
	}
	r.eraseWhole("order=" + order)
	equal(r, "the files with the marker", r.holding(order), "")
	r.fire("in", `{"id":"after"}`)
	equal(r, "the next event", <-heard, "after")
	r.listed("dead-letters?", 2)
}

func TestWhatBelayCannotReachIsNamed(t *testing.T) {
	t.Parallel()
	r := withoutWorker(t, "user default on nopass ~* &* +@all -bgrewriteaof")
	r.join(false, "default")
	r.govern(`match: {type: executeWorkflowTrigger}, labels: {order: "{{ $json.id }}"}`)
	batch := r.deploy(hook("in"), sketch.Rows(), sketch.Call("Each", r.deploy(sketch.Called()), "each"))
	r.fire("in", `{"rows":[{"id":1},{"id":2}]}`)
	parent := r.api.Ended(batch, 1)[0].Text("id")
	erased := r.erase("order=1")
	equal(r, "erased", erased.Executions, 1)
	equal(r, "what remains", strings.Join(erased.Remains, "\n"),
		"The executions that started some of these lack the label, and keep what they passed on and got back: "+parent+".\n"+
			"Redis refuses BGREWRITEAOF, so its append-only file keeps the data until the server writes it anew.")
	r.await("executions", "order=2", "success")
}

func TestErasingFreesAHeldKeyAndKeepsTheOrderOfTheRest(t *testing.T) {
	onBoth(t, func(r *rig) {
		r.govern(byOrder, `match: {workflow: "*"}, executions: {key: "{{ $json.body.customer }}", onFailure: hold}`)
		r.deploy(hook("in"), r.post("Charge", "/reply?status={{ $json.body.status }}&n={{ $json.body.n }}"))
		held, queued := marker(), marker()
		for n, order := range []string{held, "a", queued, "b", "c"} {
			status := http.StatusOK
			if order == held {
				status = http.StatusBadRequest
			}
			r.fire("in", fmt.Sprintf(`{"customer":7,"id":%q,"n":%d,"status":%d}`, order, n, status))
		}
		r.await("dead-letters", "order="+held, "open")
		r.await("executions", "order="+queued, "new")
		r.liesIn(queued, "LINES")
		erased := r.erase("order=" + queued)
		equal(r, "the queued one", counts(erased), "1 executions, 0 letters, 1 stopped, remains []")
		equal(r, "LINES is pending", slices.Contains(erased.Pending, "LINES"), true)
		equal(r, "the held one", counts(r.eraseWhole("order="+held)), "1 executions, 1 letters, 0 stopped, remains []")
		r.await("executions", "order=c", "success")
		var order string
		for _, call := range r.upstream.Calls() {
			order += call.Query("n")
		}
		equal(r, "the charges", order, "0134")
		equal(r, "the files with a marker", r.holding(held)+r.holding(queued), "")
	})
}

func TestANATSClusterForgetsInEveryServersStreams(t *testing.T) {
	t.Parallel()
	r := onCluster(t)
	r.govern(byOrder)
	r.deploy(hook("in"), sketch.Wait("Nap", 1.1), sketch.Fail("Refuse", "no"))
	r.parkNeighbour()
	order := marker()
	r.fire("in", `{"id":"`+order+`"}`)
	r.fire("in", `{"id":"kept"}`)
	r.listed("dead-letters?", 2)
	r.liesIn(order, "HISTORY", "DEADLETTERS", "PARKED")
	equal(r, "what remains", strings.Contains(strings.Join(r.eraseWhole("order="+order).Remains, " "), "Raft log"), true)
	testbed.Eventually(r, "the followers to catch up", func() bool { return !strings.Contains(r.holding(order), "/streams/") })
	r.await("dead-letters", "order=kept", "open")
}
