package articles_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/pkg/model/item"
)

func endingAt(name string) string {
	return fmt.Sprintf(`{"status": "success", "data": {"resultData": {"lastNodeExecuted": %q}}}`, name)
}

func TestTriggersRunThePublishedVersion(t *testing.T) {
	b := start(t)
	b.save("orders", hooked("go", sketch.NoOp("Old")))
	if reply := b.Send(http.MethodPost, "/webhook/go", `{}`); reply.Status != http.StatusNotFound {
		t.Errorf("a saved workflow's webhook answered %d", reply.Status)
	}
	b.API(http.MethodPost, "workflows/orders/publish", "")
	b.save("orders", hooked("go", sketch.NoOp("New")))
	expect(t, b.ended(b.call("go", `{}`)), endingAt("Old"))
	b.API(http.MethodPost, "workflows/orders/publish", "")
	expect(t, b.ended(b.call("go", `{}`)), endingAt("New"))
}

func TestAnExecutionStaysOnItsVersion(t *testing.T) {
	b := start(t)
	version := func(last string) string {
		return hooked("go", sketch.Request("Ask", "GET", b.api.URL+"/echo?resume={{ $execution.resumeUrl }}"),
			sketch.New("Approval", "wait", 1.1, `{"resume": "webhook"}`), sketch.NoOp(last)).JSON()
	}
	id := b.Deploy(version("Old"))
	waiting := b.reaches(b.call("go", `{}`), "waiting")
	b.API(http.MethodPut, "workflows/"+id, version("New"))
	b.Send(http.MethodGet, b.api.Calls()[0].Query("resume"), "")

	got := b.ended(waiting.Text("id"))
	expect(t, got, endingAt("Old"))
	expect(t, got, fmt.Sprintf(`{"workflowVersionId": %q}`, waiting.Text("workflowVersionId")))
}

func TestAFailureIsKeptWhenHistoryKeepsNoData(t *testing.T) {
	b := start(t)
	b.save("handler", handler())
	b.Deploy(hooked("go", sketch.Request("Fetch", "GET", b.api.URL+"/status/{{ $json.body.status }}")).HandledBy("handler").
		Setting("saveDataSuccessExecution", item.String("none")).Setting("saveDataErrorExecution", item.String("none")).JSON())
	var last *item.Object
	for _, status := range []string{"200", "500"} {
		id := b.call("go", `{"status": `+status+`, "customer": "private-name"}`)
		if last = b.ended(id); strings.Contains(item.JSON(last), "private-name") {
			t.Errorf("history holds the data: %s", item.JSON(last))
		}
	}
	expect(t, alert(b.handling(last)), `{"execution": {"error": {"message": "500 - \"\""}}}`)
	expect(t, b.deadLetter(last.Text("id")), `{"failedItems": [{"node": "Fetch", "json": {"body": {"customer": "private-name"}}}]}`)
}

func TestSecretsReachNeitherHistoryNorTheAlert(t *testing.T) {
	b := start(t)
	b.save("handler", handler())
	b.API(http.MethodPost, "credentials", `{"name": "Key", "type": "httpQueryAuth", "data": {"name": "key", "value": "secret-of-the-api"}}`)
	// The API echoes the credential, and the workflow copies it and its caller's secrets into its failure.
	echo := sketch.New("Echo", "httpRequest", 4.2, fmt.Sprintf(`{"url": %q, "authentication": "genericCredentialType", "genericAuthType": "httpQueryAuth"}`,
		b.api.URL+"/echo")).With(`{"credentials": {"httpQueryAuth": {"name": "Key"}}}`)
	leak := sketch.Code("Leak", `const { authorization, cookie } = $('In').first().json.headers;
		const all = [$json.query.key, authorization, cookie].join(' ');
		console.log(all);
		throw new Error('read ' + all.split('secret-of').length + ' parts: ' + all);`)
	b.Deploy(hooked("go", echo, leak).HandledBy("handler").JSON())

	failed := b.ended(b.call("go", `{}`, "Authorization", "Bearer secret-of-the-caller", "Cookie", "session=secret-of-the-browser"))
	expect(t, failed, `{"message": "@MATCH@^read 4 parts"}`)
	for what, shown := range map[string]*item.Object{"history": failed, "alert": b.handling(failed), "dead letter": b.deadLetter(failed.Text("id"))} {
		if text := item.JSON(shown); strings.Contains(text, "secret-of-the") {
			t.Errorf("the %s holds a secret: %s", what, text)
		}
	}
}
