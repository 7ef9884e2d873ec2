package console_test

import (
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/standin"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/server"
	"github.com/belay-engine/belay/pkg/store/history"
)

func TestALargeExecutionIsShownAPageAtATime(t *testing.T) {
	t.Parallel()
	served := testbed.Serve(t)
	loop := sketch.New("Loop", "splitInBatches", 3, `{"batchSize":20}`)
	id := served.Deploy(sketch.Series(sketch.Webhook("many", "lastNode"), sketch.Rows(), loop).
		Branch("Loop", 1, sketch.NoOp("Each")).Wire("Each", 0, "Loop", 0).JSON())
	served.Send(http.MethodPost, "/webhook/many", `{"rows":[`+strings.Repeat(`{"n":1},`, 19_999)+`{"n":"last"}]}`)
	var rows []*item.Object
	testbed.Eventually(t, "the run", func() bool { rows = served.List("executions?status=success&workflowId=" + id); return len(rows) == 1 })
	path, v := "/console/executions/"+rows[0].Text("id"), visit(served.Client, testbed.Key)

	expect(t, "the page is small", len(v.page(path+"?node=Rows", "20,000 items", "1,000 runs", "1–25 of 2,003")) < 100_000, true)
	v.page(path+"?node=Rows&out0=19990", `data-index="19999"`, "&#34;last&#34;")
	v.page(path+"?node=Each&run=99999&item=-7&try=9&steps=99999999&in0=-4", "1,000 of 1,000", "2,003 of 2,003")
	v.page(path+"?node=Nobody", "no finished run")
	for _, bad := range []string{"executions?since=yesterday", "executions?status=odd", "dead-letters?where=order", "access?until=1"} {
		expect(t, bad, v.get("/console/"+bad).Status, http.StatusBadRequest)
	}
	for _, missing := range []string{"/console/executions/404", "/console/executions/x", "/console/dead-letters/404", "/console/workflows/x", "/console/x"} {
		expect(t, missing, v.get(missing).Status, http.StatusNotFound)
	}
}

func TestAListRefusesAPositionThatItDidNotGive(t *testing.T) {
	t.Parallel()
	v := visit(testbed.Serve(t).Client, testbed.Key)
	for _, list := range []string{"executions", "dead-letters", "approvals", "access"} {
		for _, after := range []string{"x", "12", "12-", "12-34x", "12-34-56", "12-99999999999999999999"} {
			reply := v.get("/console/" + list + "?after=" + after)
			if reply.Status != http.StatusBadRequest || !strings.Contains(reply.Text, "after must be") {
				t.Errorf("%s after %s: got %d, and want a 400 that names the parameter", list, after, reply.Status)
			}
		}
		v.page("/console/" + list + "?after=")
	}
}

func TestOutcomesFollowHistory(t *testing.T) {
	t.Parallel()
	served := testbed.Serve(t)
	throw := sketch.Code("Check", `throw new Error("bad row")`)
	runs := map[string]history.Counts{"fine": {Success: 52}, "handled": {Handled: 2}, "failing": {Failed: 3}}
	ids := map[string]string{}
	for path, last := range map[string]sketch.Node{"fine": sketch.NoOp("Done"), "handled": throw.ErrorOutput(), "failing": throw} {
		ids[path] = served.Deploy(sketch.Series(sketch.Webhook(path, "onReceived"), last).JSON())
		for range runs[path].Total() {
			served.Send(http.MethodPost, "/webhook/"+path, "{}")
		}
	}
	agrees := func() bool {
		for _, step := range []time.Duration{history.FineGrain, history.CoarseGrain} {
			outcomes, err := served.Server.Scheduler.History.Outcomes(t.Context(), time.Now().Truncate(step).Add(-10*step), step, 12)
			expect(t, "counting", err, nil)
			for path, want := range runs {
				if outcomes.ByWorkflow[ids[path]] != want {
					return false
				}
			}
		}
		return true
	}
	testbed.Eventually(t, "the counts", agrees)
	v := visit(served.Client, testbed.Key)
	for _, shown := range []string{"hour", "day", "fortnight"} {
		v.page("/console/?range="+shown, "52 succeeded", "2 with handled failures", "3 failed", "bad row")
	}
	testbed.Eventually(t, "the worker to be listed", func() bool { return !strings.Contains(v.page("/console/"), "No worker answers") })
	v.page("/console/executions/"+served.Ended(ids["handled"], 2)[0].Text("id"), `class="node handled`, "1 failure handled", "Output: error")

	older := regexp.MustCompile(`rel="next" href="([^"]+)"`).FindStringSubmatch(v.page("/console/executions?workflow=" + ids["fine"]))[1]
	expect(t, "rows on the second page", strings.Count(v.page("/console/executions"+strings.ReplaceAll(older, "&amp;", "&")), "data-row"), 2)

	deleted := served.Ended(ids["failing"], 3)[0].Text("id")
	testbed.Eventually(t, "the dead letters", func() bool { return len(served.List("dead-letters?workflowId="+ids["failing"])) == 3 })
	served.API(http.MethodDelete, "executions/"+deleted, "")
	runs["failing"] = history.Counts{Failed: 2}
	testbed.Eventually(t, "the counts after a deletion", agrees)
	v.page("/console/executions/"+deleted, "bad row", "Replay")
}

func TestAWriteInDoubtCanBeSettled(t *testing.T) {
	t.Parallel()
	served, upstream := testbed.Serve(t), testbed.NewUpstream(t)
	upstream.Intercept = func(http.ResponseWriter, *http.Request, standin.Call) bool { panic(http.ErrAbortHandler) }
	served.Deploy(sketch.Series(sketch.Webhook("pay", "lastNode"), sketch.Request("Pay", http.MethodPost, upstream.URL+"/pay")).JSON())
	served.Send(http.MethodPost, "/webhook/pay", "{}")
	testbed.Eventually(t, "the dead letter", func() bool { return len(served.List("dead-letters?limit=10")) == 1 })
	letter, v := "dead-letters/"+served.List("dead-letters?limit=10")[0].Text("id"), visit(served.Client, testbed.Key)
	v.page("/console/"+letter, "1 write in doubt", "unsettled", upstream.Calls()[0].IdempotencyKey)
	v.Send(http.MethodPost, "/console/api/"+letter+"/settle", `{"done":true}`, "Cookie", v.cookie, "X-Belay-Token", v.token)
	v.page("/console/"+letter, "settled as done")
}

func TestAnExecutionWithoutDataStillLinksToItsTrace(t *testing.T) {
	t.Parallel()
	served := testbed.Serve(t, func(o *server.Options) { o.TraceURL = "https://traces.example.com/trace/{traceId}" })
	summary := &pb.Summary{Id: 7, Origin: 7, Status: pb.Status_STATUS_SUCCESS, Started: 1, Stopped: 2, TraceId: "0af7651916cd43dd"}
	expect(t, "archiving", served.Server.Scheduler.Streams.Archive(t.Context(), &pb.Record{Summary: summary}), nil)
	v := visit(served.Client, testbed.Key)
	v.page("/console/executions/7", `href="https://traces.example.com/trace/0af7651916cd43dd"`, "History keeps no node data")
	v.page("/console/executions", `href="/console/executions/7"`)
}

func TestAWaitingExecutionShowsWhereItIsAndCanBeStopped(t *testing.T) {
	t.Parallel()
	served := testbed.Serve(t)
	served.Deploy(sketch.Series(sketch.Webhook("ask", "onReceived"), sketch.New("Approval", "wait", 1.1, `{"resume":"webhook"}`)).JSON())
	served.Send(http.MethodPost, "/webhook/ask", "{}")
	testbed.Eventually(t, "the wait", func() bool { return len(served.List("executions?status=waiting")) == 1 })
	path, v := "executions/"+served.List("executions?status=waiting")[0].Text("id"), visit(served.Client, testbed.Key)
	v.page("/console/"+path, "Approval (wait): Waiting", "Approval waits for a call", "data-live", `data-path="`+path+`/stop"`)
	v.Send(http.MethodPost, "/console/api/"+path+"/stop", "{}", "Cookie", v.cookie, "X-Belay-Token", v.token)
	testbed.Eventually(t, "the stop", func() bool { return strings.Contains(v.page("/console/"+path), "Canceled") })
}
