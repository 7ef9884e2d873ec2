// Package limits checks that each limit gives a clear error, and that one bad execution harms no other.
package limits

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/server"
)

// failure waits for a workflow's first execution to fail, and returns its dead letter.
func failure(c testbed.Client, workflowID string) *item.Object {
	c.T.Helper()
	var letters []*item.Object
	testbed.Eventually(c.T, "a dead letter", func() bool {
		letters = c.List("dead-letters?workflowId=" + workflowID)
		return len(letters) > 0
	})
	return letters[0]
}

func hook(path string) sketch.Node { return sketch.Webhook(path, "onReceived") }

func expression(source string) sketch.Node {
	return sketch.New("Bad", "set", 3.4, `{"assignments":{"assignments":[{"name":"v","type":"string","value":`+item.JSON(item.String("={{ "+source+" }}"))+`}]}}`)
}

// runaways are workflows that would never end by themselves, with what their errors must say.
func runaways() map[string]struct {
	build func(path string) *sketch.Workflow
	says  string
} {
	only := func(n sketch.Node) func(string) *sketch.Workflow {
		return func(path string) *sketch.Workflow { return sketch.Series(hook(path), n) }
	}
	return map[string]struct {
		build func(path string) *sketch.Workflow
		says  string
	}{
		"allocation":      {only(sketch.Code("Bad", "const all = []; for (;;) all.push(new ArrayBuffer(1e6));").ErrorOutput()), "memory"},
		"recursion":       {only(sketch.Code("Bad", "const f = n => f(n + 1) + 1; return f(0);")), "stack|recurs"},
		"backtracking":    {only(expression(`/^(a+)+$/.test('a'.repeat(64) + '!')`)), "time|longer"},
		"endless-code":    {only(sketch.Code("Bad", "for (;;) { try { for (;;) {} } catch {} }")), "time|longer"},
		"endless-formula": {only(expression("(() => { for (;;) {} })()")), "time|longer"},
		"error-circle": {func(path string) *sketch.Workflow {
			return sketch.Series(hook(path), sketch.Fail("Bad", "again").ErrorOutput()).Wire("Bad", 1, "Bad", 0)
		}, "1000 failures in a row"},
		"done-circle": {func(path string) *sketch.Workflow {
			return sketch.Series(hook(path), sketch.New("Bad", "splitInBatches", 3, `{}`)).
				Branch("Bad", 1, sketch.NoOp("Pass")).Wire("Pass", 0, "Bad", 0).
				Branch("Bad", 0, sketch.New("Again", "splitInBatches", 3, `{"options":{"reset":true}}`)).Wire("Again", 1, "Again", 0)
		}, "node runs"},
		"doubling": {func(path string) *sketch.Workflow {
			return sketch.Series(hook(path), sketch.NoOp("Bad"), sketch.New("Twice", "merge", 3, `{}`)).Wire("Bad", 0, "Twice", 1).Wire("Twice", 0, "Bad", 0)
		}, "BELAY_MAX_EXECUTION_BYTES"},
		"nesting": {func(path string) *sketch.Workflow {
			wrap := sketch.New("Bad", "aggregate", 1, `{"aggregate":"aggregateAllItemData"}`)
			return sketch.Series(hook(path), wrap).Wire("Bad", 0, "Bad", 0)
		}, "nested too deeply"},
	}
}

func TestARunawayExecutionFailsAlone(t *testing.T) {
	t.Parallel()
	s := testbed.Serve(t, func(o *server.Options) {
		o.Limits.ScriptBytes, o.Limits.ExecutionBytes, o.Limits.NodeRuns = 32<<20, 64<<20, 5000
		o.Limits.ExpressionTime, o.Limits.CodeTime = time.Second, 5*time.Second
	})
	s.Deploy(sketch.Series(sketch.Webhook("healthy", "lastNode"), sketch.Code("Fine", "return [{ ok: 1 }];")).JSON())
	for name, runaway := range runaways() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := s.With(t)
			id := c.Deploy(runaway.build(name).JSON())
			c.Send(http.MethodPost, "/webhook/"+name, "{}")
			if reply := c.Send(http.MethodPost, "/webhook/healthy", "{}"); reply.Text != `{"ok":1}` {
				t.Errorf("a healthy workflow beside it answered %d %s", reply.Status, reply.Text)
			}
			letter := failure(c, id)
			if !regexp.MustCompile("(?i)"+runaway.says).MatchString(letter.Text("message")) || letter.Text("code") != "limit_exceeded" {
				t.Errorf("it failed with %s: %s", letter.Text("code"), letter.Text("message"))
			}
		})
	}
}

func TestSubWorkflowDepth(t *testing.T) {
	t.Parallel()
	s := testbed.Serve(t)
	id := s.Deploy(sketch.Series(sketch.Called(), sketch.Call("Again", "={{ $workflow.id }}", "once").Retrying(3, 0)).Branch("", 0, hook("deep")).Wire("In", 0, "Again", 0).JSON())
	s.Send(http.MethodPost, "/webhook/deep", "{}")
	if message := failure(s.Client, id).Text("message"); !strings.Contains(message, "limit of 32") {
		t.Errorf("it failed with: %s", message)
	}
	if count := len(s.Ended(id, 33)); count != 33 {
		t.Errorf("%d executions ran, want the first and 32 below it", count)
	}
}

func TestRequestsPastALimitAreRefused(t *testing.T) {
	t.Parallel()
	s := testbed.Serve(t)
	id := s.Deploy(sketch.Series(hook("in")).JSON())
	nested := func(levels int) string { return strings.Repeat("[", levels) + strings.Repeat("]", levels) }
	oversized := sketch.Series()
	for i := range workflow.MaxNodes + 1 {
		oversized.Branch("", 0, sketch.NoOp(fmt.Sprint(i)))
	}
	for name, test := range map[string]struct {
		reply  testbed.Reply
		status int
		says   string
	}{
		"webhook body":  {s.Send(http.MethodPost, "/webhook/in", `"`+strings.Repeat("x", 16<<20)+`"`), http.StatusRequestEntityTooLarge, "16"},
		"nesting":       {s.Send(http.MethodPost, "/webhook/in", nested(item.MaxDepth+1)), http.StatusUnprocessableEntity, "1000"},
		"workflow file": {s.Ask(http.MethodPost, "workflows", `"`+strings.Repeat("x", workflow.MaxBytes)+`"`), http.StatusRequestEntityTooLarge, "16"},
		"nodes":         {s.Ask(http.MethodPost, "workflows", oversized.JSON()), http.StatusBadRequest, "2000"},
	} {
		if test.reply.Status != test.status || !strings.Contains(test.reply.Text, test.says) {
			t.Errorf("%s: %d %.200s", name, test.reply.Status, test.reply.Text)
		}
	}
	s.Send(http.MethodPost, "/webhook/in", nested(item.MaxDepth))
	testbed.Eventually(t, "the deepest body that is allowed to run", func() bool { return len(s.List("executions?status=success&workflowId="+id)) == 1 })
}

func TestResponseSize(t *testing.T) {
	t.Parallel()
	s, api := testbed.Serve(t, func(o *server.Options) { o.Limits.ResponseBytes = 1000 }), testbed.NewUpstream(t)
	id := s.Deploy(sketch.Series(hook("in"), sketch.Request("Get", "GET", api.URL+"/reply?body="+strings.Repeat("1", 1001))).JSON())
	s.Send(http.MethodPost, "/webhook/in", "{}")
	if message := failure(s.Client, id).Text("message"); !strings.Contains(message, "limit") {
		t.Errorf("it failed with: %s", message)
	}
}

func TestRetryAfterIsCapped(t *testing.T) {
	t.Parallel()
	s, api := testbed.Serve(t, func(o *server.Options) { o.Limits.RetryAfter = 200 * time.Millisecond }), testbed.NewUpstream(t)
	s.Deploy(sketch.Series(sketch.Webhook("in", "lastNode"), sketch.Request("Get", "GET", api.URL+"/flaky/1?after=86400").Retrying(2, 0)).JSON())
	if reply := s.Send(http.MethodPost, "/webhook/in", "{}"); reply.Status != http.StatusOK {
		t.Fatalf("%d %s", reply.Status, reply.Text)
	}
	if calls := api.Calls(); calls[1].At.Sub(calls[0].At) < 200*time.Millisecond {
		t.Errorf("the second try came after %s", calls[1].At.Sub(calls[0].At))
	}
}

func TestAFullQueueAnswers429(t *testing.T) {
	t.Parallel()
	s := testbed.Serve(t, func(o *server.Options) { o.Limits.QueuedTasks, o.Queues = 5, nil })
	s.Deploy(sketch.Series(hook("in")).JSON())
	accepted := 0
	var reply testbed.Reply
	testbed.Eventually(t, "a refusal", func() bool {
		if reply = s.Send(http.MethodPost, "/webhook/in", "{}"); reply.Status == http.StatusOK {
			accepted++
		}
		return reply.Status != http.StatusOK
	})
	if reply.Status != http.StatusTooManyRequests || reply.Header.Get("Retry-After") == "" || accepted < 5 {
		t.Errorf("after %d calls: %d %v %s", accepted, reply.Status, reply.Header, reply.Text)
	}
}

func TestHistoryIsPrunedButNotDeadLettersOrOpenExecutions(t *testing.T) {
	t.Parallel()
	s := testbed.Serve(t, func(o *server.Options) { o.History.Count = 3 })
	failing := s.Deploy(sketch.Series(hook("fails"), sketch.Fail("Refuse", "no")).JSON())
	waiting := s.Deploy(sketch.Series(hook("waits"), sketch.Wait("Pause", 3600)).JSON())
	passing := s.Deploy(sketch.Series(hook("passes")).JSON())
	s.Send(http.MethodPost, "/webhook/waits", "{}")
	s.Send(http.MethodPost, "/webhook/fails", "{}")
	s.Ended(failing, 1)
	testbed.Eventually(t, "the failed execution to be pruned", func() bool {
		s.Send(http.MethodPost, "/webhook/passes", "{}")
		return len(s.List("executions?workflowId="+failing)) == 0
	})
	testbed.Eventually(t, "three executions to be left", func() bool { return len(s.List("executions?workflowId="+passing)) == 3 })
	if message := s.API(http.MethodGet, "dead-letters/"+failure(s.Client, failing).Text("id"), "").Text("message"); message != "no" {
		t.Errorf("the dead letter says %q", message)
	}
	if open := s.List("executions?status=waiting&workflowId=" + waiting); len(open) != 1 {
		t.Errorf("%d executions wait, want 1", len(open))
	}
}
