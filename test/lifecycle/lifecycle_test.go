// Package lifecycle checks how executions start, wait and stop.
package lifecycle

import (
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/standin"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/scheduler"
	"github.com/belay-engine/belay/pkg/server"
)

func awaitCalls(t *testing.T, api testbed.Upstream, count int) []standin.Call {
	t.Helper()
	testbed.Eventually(t, "calls to the API", func() bool { return len(api.Calls()) >= count })
	return api.Calls()
}

func awaitStatus(c testbed.Client, id, status string) {
	c.T.Helper()
	testbed.Eventually(c.T, "execution "+id+" to be "+status, func() bool {
		return item.Text(item.At(c.Ask(http.MethodGet, "executions/"+id, "").JSON(), "status")) == status
	})
}

func start(c testbed.Client, path, body string) (executionID string) {
	c.T.Helper()
	return c.Send(http.MethodPost, "/webhook/"+path, body).Header.Get(scheduler.ExecutionHeader)
}

func TestAnIdempotencyKeyStartsOneExecution(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"onReceived", "lastNode"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			s, api := testbed.Serve(t), testbed.NewUpstream(t)
			id := s.Deploy(sketch.Series(sketch.Webhook("in", mode), sketch.Request("Charge", "POST", api.URL+"/slow/200?n={{ Math.random() }}")).JSON())
			replies := make([]testbed.Reply, 9)
			var together sync.WaitGroup
			for i := range 8 {
				together.Go(func() { replies[i], _ = s.Try(http.MethodPost, "/webhook/in", "{}", "Idempotency-Key", "order-7") })
			}
			together.Wait()
			s.Ended(id, 1)
			replies[8] = s.Send(http.MethodPost, "/webhook/in", "{}", "Idempotency-Key", "order-7")
			first := replies[0].Header.Get(scheduler.ExecutionHeader)
			for _, reply := range replies {
				if reply.Status != http.StatusOK || reply.Text != replies[0].Text || reply.Header.Get(scheduler.ExecutionHeader) != first {
					t.Errorf("got %+v, and also %+v", replies[0], reply)
				}
			}
			s.Send(http.MethodPost, "/webhook/in", "{}", "Idempotency-Key", "order-8")
			if executions, calls := len(s.Ended(id, 2)), len(api.Calls()); executions != 2 || calls != 2 {
				t.Errorf("two keys gave %d executions and %d calls", executions, calls)
			}
		})
	}
}

func waitForCall(name, parameters string) sketch.Node {
	return sketch.New(name, "wait", 1.1, `{"resume":"webhook","httpMethod":"POST"`+parameters+`}`)
}

func announce(name string, api testbed.Upstream) sketch.Node {
	return sketch.Request(name, "GET", api.URL+"/echo?url={{ encodeURIComponent($execution.resumeUrl) }}")
}

func TestAResumeURLEndsOneWaitOnce(t *testing.T) {
	t.Parallel()
	s, api := testbed.Serve(t), testbed.NewUpstream(t)
	id := s.Deploy(sketch.Series(sketch.Webhook("in", "onReceived"), announce("Ask", api), waitForCall("First", ""), announce("Ask again", api),
		waitForCall("Second", `,"responseMode":"lastNode"`), sketch.Code("Sum", "return [{ sum: $('First').first().json.body.n + $json.body.n }];")).JSON())
	start(s.Client, "in", "{}")
	url := awaitCalls(t, api, 1)[0].Query("url")

	if reply := s.Send(http.MethodPost, url[:len(url)-4]+"AAAA", "{}"); reply.Status != http.StatusNotFound {
		t.Errorf("a guessed URL got %d", reply.Status)
	}
	statuses := make([]int, 4)
	var together sync.WaitGroup
	for i := range statuses {
		together.Go(func() {
			reply, _ := s.Try(http.MethodPost, url, `{"n":1}`)
			statuses[i] = reply.Status
		})
	}
	together.Wait()
	if slices.Sort(statuses); !slices.Equal(statuses, []int{200, 409, 409, 409}) {
		t.Errorf("four calls at once got %v", statuses)
	}
	second := awaitCalls(t, api, 2)[1].Query("url")
	if reply := s.Send(http.MethodPost, url, `{"n":100}`); reply.Status != http.StatusConflict {
		t.Errorf("the first URL ended the second wait: %d", reply.Status)
	}
	if reply := s.Send(http.MethodPost, second, `{"n":2}`); reply.Text != `{"sum":3}` {
		t.Errorf("the second call got %d %s", reply.Status, reply.Text)
	}
	if status := s.Ended(id, 1)[0].Text("status"); status != "success" {
		t.Errorf("it ended as %s", status)
	}
}

func TestAWaitForACallEndsAtItsTimeLimit(t *testing.T) {
	t.Parallel()
	s, api := testbed.Serve(t), testbed.NewUpstream(t)
	s.Deploy(sketch.Series(sketch.Webhook("in", "onReceived"), announce("Ask", api),
		waitForCall("Pause", `,"limitWaitTime":true,"resumeAmount":1,"resumeUnit":"seconds"`), sketch.Request("After", "GET", api.URL+"/echo?input={{ $json.method }}")).JSON())
	start(s.Client, "in", "{}")
	calls := awaitCalls(t, api, 2)
	if waited := calls[1].At.Sub(calls[0].At); waited < time.Second || calls[1].Query("input") != "GET" {
		t.Errorf("it went on after %s with %s", waited, item.JSON(calls[1].Request))
	}
	if reply := s.Send(http.MethodPost, calls[0].Query("url"), "{}"); reply.Status != http.StatusConflict {
		t.Errorf("a late call got %d", reply.Status)
	}
}

func TestAWaitUntilATimeSurvivesARestartAndHoldsNoSlot(t *testing.T) {
	t.Parallel()
	dir, api := t.TempDir(), testbed.NewUpstream(t)
	configure := func(o *server.Options) { o.DataDir, o.Slots = dir, 1 }
	s := testbed.Serve(t, configure)
	s.Deploy(sketch.Series(sketch.Webhook("later", "onReceived"), sketch.New("Pause", "wait", 1.1, `{"resume":"specificTime","dateTime":"={{ $json.body.at }}"}`),
		sketch.Request("After", "POST", api.URL+"/echo")).JSON())
	s.Deploy(sketch.Series(sketch.Webhook("now", "lastNode")).JSON())
	awaitStatus(s.Client, start(s.Client, "later", `{"at":"2200-01-01T00:00:00Z"}`), "waiting")
	if reply := s.Send(http.MethodPost, "/webhook/now", "{}"); reply.Status != http.StatusOK {
		t.Errorf("beside a waiting execution, another got %d", reply.Status)
	}
	due := time.Now().Add(3 * time.Second).Truncate(time.Millisecond)
	id := start(s.Client, "later", `{"at":"`+due.Format(time.RFC3339Nano)+`"}`)
	s.Server.Shutdown(t.Context())

	s = testbed.Serve(t, configure)
	awaitStatus(s.Client, id, "success")
	if calls := api.Calls(); len(calls) != 1 || calls[0].At.Before(due) {
		t.Errorf("the wait until %s was followed by %v", due, calls)
	}
}

func TestStoppingInterruptsTheNodeAndItsChildren(t *testing.T) {
	t.Parallel()
	s := testbed.Serve(t)
	for name, blocked := range map[string]func(api testbed.Upstream) sketch.Node{
		"request": func(api testbed.Upstream) sketch.Node { return sketch.Request("Block", "GET", api.URL+"/slow/600000") },
		"code":    func(testbed.Upstream) sketch.Node { return sketch.Code("Block", "for (;;) {}") },
		"wait":    func(testbed.Upstream) sketch.Node { return sketch.Wait("Block", 600) },
	} {
		t.Run(name, func(t *testing.T) {
			c, api := s.With(t), testbed.NewUpstream(t)
			child := c.Deploy(sketch.Series(sketch.Called(), sketch.Request("Began", "GET", api.URL+"/echo?began=1"), blocked(api).ErrorOutput()).
				Branch("Block", 1, sketch.Request("Never", "GET", api.URL+"/echo?never=1")).JSON())
			detached := sketch.New("Detach", "executeWorkflow", 1, `{"workflowId":"`+child+`","options":{"waitForSubWorkflow":false}}`)
			parent := c.Deploy(sketch.Series(sketch.Webhook(name, "onReceived"), detached, sketch.Call("Await", child, "once").Retrying(3, 0)).JSON())
			id := start(c, name, "{}")
			testbed.Eventually(t, "both children to begin", func() bool {
				return len(slices.DeleteFunc(api.Calls(), func(call standin.Call) bool { return call.Query("began") == "" })) == 2
			})
			c.API(http.MethodPost, "executions/"+id+"/stop", "")
			testbed.Eventually(t, "all three to be canceled", func() bool {
				return len(c.List("executions?status=canceled&workflowId="+child)) == 2 && len(c.List("executions?status=canceled&workflowId="+parent)) == 1
			})
			if slices.ContainsFunc(api.Calls(), func(call standin.Call) bool { return call.Query("never") != "" }) {
				t.Error("the stop took the error output")
			}
		})
	}
	if letters := s.List("dead-letters?limit=10"); len(letters) > 0 {
		t.Errorf("a stop left the dead letter %s", item.JSON(letters[0]))
	}
}

func TestLargePayloadsGoThroughUnnoticed(t *testing.T) {
	t.Parallel()
	s := testbed.Serve(t)
	body := `{"text":"` + strings.Repeat("0123456789", 300_000) + `"}`
	child := s.Deploy(sketch.Series(sketch.Called(), sketch.Wait("Pause", 1.2)).JSON())
	id := s.Deploy(sketch.Series(sketch.Webhook("in", "lastNode"), sketch.Call("Child", child, "once"),
		sketch.Code("Out", "if ($json.query.fail) throw new Error('no'); return [$json.body];")).JSON())
	if reply := s.Send(http.MethodPost, "/webhook/in", body); reply.Text != body {
		t.Errorf("the answer is %d, of %d bytes", reply.Status, len(reply.Text))
	}
	if stored := item.JSON(s.Ended(id, 1)[0]); !strings.Contains(stored, body) {
		t.Errorf("history holds %d bytes, without the body", len(stored))
	}
	failed := start(s.Client, "in?fail=1", body)
	testbed.Eventually(t, "a dead letter with the body", func() bool {
		return strings.Contains(s.Ask(http.MethodGet, "dead-letters/"+failed, "").Text, body)
	})
}
