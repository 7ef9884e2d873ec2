package articles_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/server"
)

func failing(path string) *sketch.Workflow {
	return hooked(path, sketch.Fail("Refuse", "Order 12 has no address."))
}

func TestAFailureAndItsHandlerLinkToEachOther(t *testing.T) {
	b := start(t, "WEBHOOK_URL", "https://belay.example.com/")
	failed := b.run(failing("go").HandledBy(b.Deploy(handler().JSON())), `{}`)
	handling := b.handling(failed)

	id, workflowID := failed.Text("id"), failed.Text("workflowId")
	expect(t, handling, fmt.Sprintf(`{"status": "success", "mode": "error", "handlerOf": %q}`, id))
	expect(t, alert(handling), fmt.Sprintf(`{
		"execution": {
			"id": %[1]q, "url": "https://belay.example.com/workflow/%[2]s/executions/%[1]s", "mode": "webhook", "lastNodeExecuted": "Refuse",
			"error": {"message": "Order 12 has no address.", "stack": "@MATCH@.", "node": {"name": "Refuse"}},
			"recentFailures": {"count": 1, "first": true}
		},
		"workflow": {"id": %[2]q, "name": "Sketch"}
	}`, id, workflowID))
	expect(t, b.ended(id), `{"status": "error"}`) // the handler's success changes nothing
	expect(t, b.deadLetter(id), fmt.Sprintf(`{"node": "Refuse", "code": "stop_and_error", "handlerId": %q}`, handling.Text("id")))
}

func TestOneHandlerServesManyWorkflowsAndCountsEachCause(t *testing.T) {
	b := start(t)
	shared := b.Deploy(handler().JSON())
	ids := map[string]string{"a": b.Deploy(failing("a").HandledBy(shared).JSON()), "b": b.Deploy(failing("b").HandledBy(shared).JSON())}
	for _, c := range []struct {
		path  string
		count int
	}{{"a", 1}, {"a", 2}, {"b", 1}, {"a", 3}} {
		expect(t, alert(b.handling(b.ended(b.call(c.path, `{}`)))),
			fmt.Sprintf(`{"workflow": {"id": %q}, "execution": {"recentFailures": {"count": %d, "first": %t}}}`, ids[c.path], c.count, c.count == 1))
	}
}

func TestWhichHandlerRuns(t *testing.T) {
	b := start(t, "BELAY_ERROR_WORKFLOW", "default")
	b.save("default", handler())
	b.save("named", handler())
	withTrigger := func(path string) *sketch.Workflow {
		return failing(path).Branch("", 0, sketch.ErrorTrigger(), sketch.NoOp("Alert"))
	}
	for path, c := range map[string]struct {
		workflow *sketch.Workflow
		handler  string
	}{
		"plain":  {failing("plain"), "default"},
		"named":  {failing("named").HandledBy("named"), "named"},
		"editor": {failing("editor").HandledBy("DEFAULT"), "default"},
		"own":    {withTrigger("own"), "itself"},
		"both":   {withTrigger("both").HandledBy("named"), "named"},
	} {
		want := strings.Replace(c.handler, "itself", b.Deploy(c.workflow.JSON()), 1)
		if got := b.handling(b.ended(b.call(path, `{}`))).Text("workflowId"); got != want {
			t.Errorf("%s: workflow %q handled the failure, want %q", path, got, want)
		}
	}
}

func TestTheDefaultHandlerDoesNotAlertItself(t *testing.T) {
	b := start(t, "BELAY_ERROR_WORKFLOW", "default")
	b.save("default", sketch.Series(sketch.ErrorTrigger(), sketch.Fail("Post", "The chat is down.")))
	handling := b.handling(b.run(failing("go"), `{}`))
	expect(t, handling, `{"status": "error", "handlerId": null}`)
	expect(t, b.deadLetter(handling.Text("id")), `{"message": "The chat is down."}`)
}

func TestAHandlerRunsItsPublishedVersionOrElseItsSavedOne(t *testing.T) {
	b := start(t)
	version := func(name string) { b.save("handler", sketch.Series(sketch.ErrorTrigger(), sketch.NoOp(name))) }
	ran := func(name string) {
		t.Helper()
		expect(t, b.handling(b.ended(b.call("go", `{}`))), fmt.Sprintf(`{"data": {"resultData": {"lastNodeExecuted": %q}}}`, name))
	}
	version("First")
	b.Deploy(failing("go").HandledBy("handler").JSON())
	ran("First")
	version("Second")
	ran("Second")
	b.API(http.MethodPost, "workflows/handler/publish", "")
	version("Draft")
	ran("Second")
}

func TestPublishingRefusesAHandlerThatCannotRun(t *testing.T) {
	b := start(t)
	b.save("triggerless", sketch.Series(sketch.Called()))
	for id, cause := range map[string]string{"missing": `no workflow \"missing\"`, "triggerless": "no Error Trigger"} {
		created := b.API(http.MethodPost, "workflows", failing("go").HandledBy(id).JSON())
		reply := b.Ask(http.MethodPost, "workflows/"+created.Text("id")+"/publish", "")
		if reply.Status != http.StatusBadRequest || !strings.Contains(reply.Text, "errorWorkflow") || !strings.Contains(reply.Text, cause) {
			t.Errorf("%s: got %d %s", id, reply.Status, reply.Text)
		}
	}
	if reply := b.Send(http.MethodPost, "/webhook/go", `{}`); reply.Status != http.StatusNotFound {
		t.Errorf("the webhook answered %d", reply.Status)
	}
}

func TestTheDeadLetterSaysThatTheHandlerWentMissing(t *testing.T) {
	b := start(t)
	b.save("handler", handler())
	b.Deploy(failing("go").HandledBy("handler").JSON())
	b.API(http.MethodDelete, "workflows/handler", "")
	expect(t, b.deadLetter(b.call("go", `{}`)), `{"handlerId": null, "handlerProblem": "@MATCH@no workflow \"handler\""}`)
}

func TestManualRunsAndCancellationsAlertNobody(t *testing.T) {
	b := start(t)
	b.save("handler", handler())
	id := b.Deploy(hooked("go", sketch.New("Pause", "wait", 1.1, `{"amount": "={{ $json.body?.seconds ?? 0 }}"}`), sketch.Fail("Refuse", "No.")).
		HandledBy("handler").JSON())
	plan, err := b.Server.Catalog.Runnable(t.Context(), id)
	if err != nil {
		t.Fatal(err)
	}
	manual, err := b.Server.Scheduler.StartManual(t.Context(), plan, plan.Entry(node.OnWebhook), []item.Item{item.Empty()}, false)
	if err != nil {
		t.Fatal(err)
	}
	expect(t, b.ended(fmt.Sprint(manual)), `{"status": "error", "mode": "manual", "handlerId": null}`)

	waiting := b.reaches(b.call("go", `{"seconds": 3600}`), "waiting")
	expect(t, b.API(http.MethodPost, "executions/"+waiting.Text("id")+"/stop", ""), `{"status": "canceled", "handlerId": null}`)

	// Once a later failure has been reported, the earlier ones would have been too.
	production := b.call("go", `{}`)
	b.deadLetter(production)
	b.handling(b.ended(production))
	if letters, alerts := b.List("dead-letters?"), b.Ended("handler", 1); len(letters) != 1 || len(alerts) != 1 {
		t.Errorf("got %d dead letters and %d alerts, want one of each", len(letters), len(alerts))
	}
}

func TestAFailedReplayAlertsAgainWithRetryOf(t *testing.T) {
	b := start(t)
	failed := b.run(failing("go").HandledBy(b.Deploy(handler().JSON())), `{}`)
	b.deadLetter(failed.Text("id"))
	replay := b.API(http.MethodPost, "executions/"+failed.Text("id")+"/retry", "")
	expect(t, alert(b.handling(replay)), fmt.Sprintf(`{"execution": {"id": %q, "mode": "retry", "retryOf": %q}}`, replay.Text("id"), failed.Text("id")))
}

func TestATriggersFailureHasTheTriggerForm(t *testing.T) {
	b := start(t)
	b.save("handler", handler())
	schedule := sketch.New("Clock", "scheduleTrigger", 1.2, `{"rule": {"interval": [{"field": "seconds", "secondsInterval": 1}]}}`)
	id := b.Deploy(sketch.Series(schedule, sketch.NoOp("Work")).HandledBy("handler").JSON())
	b.Server.Close()
	time.Sleep(7 * time.Second) // the outage itself: ticks that are over five seconds late are skipped
	again := testbed.Serve(t, func(options *server.Options) { options.DataDir = b.Server.DataDir })
	got := alert(again.Ended("handler", 1)[0])
	expect(t, got, fmt.Sprintf(`{"trigger": {"mode": "trigger", "error": {"message": "@MATCH@.", "node": {"name": "Clock"}}}, "workflow": {"id": %q}}`, id))
	if item.At(got, "execution") != nil {
		t.Errorf("got %s", item.JSON(got))
	}
}
