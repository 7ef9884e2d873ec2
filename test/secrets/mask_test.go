package secrets

import (
	"encoding/json"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/model/item"
)

var placeholder = regexp.MustCompile(`\[redacted \w+\]`)

func TestAnEscapedEchoIsMasked(t *testing.T) {
	t.Parallel()
	const secret = `MADEUP"a\b/c<d>&é'z`
	asJSON := func(text string) string {
		encoded, _ := json.Marshal(map[string]string{"bad": text})
		return string(encoded)
	}
	echoes := map[string]func(string) string{
		"text": func(key string) string { return "bad key " + key },
		"go":   asJSON,
		"php":  func(key string) string { return strings.NewReplacer("/", `\/`, "é", `\u00e9`).Replace(quote(key)) },
		"html": html.EscapeString,
		"url":  url.QueryEscape,
	}
	api := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(http.StatusUnauthorized)
		fmt.Fprint(w, echoes[r.URL.Path[1:]](r.FormValue("key")))
	})
	belay, alerts := testbed.Serve(t), testbed.NewUpstream(t)
	store(belay, "httpQueryAuth", `{"name":"key","value":`+quote(secret)+`}`)
	handler := belay.Deploy(sketch.Series(sketch.ErrorTrigger(), sketch.Request("Alert", "POST", alerts.URL)).JSON())
	for name := range echoes {
		call := authenticated(api+"/"+name, "httpQueryAuth")
		id := belay.Deploy(sketch.Series(sketch.Webhook(name, "lastNode"), call).HandledBy(handler).JSON())
		belay.Send(http.MethodPost, "/webhook/"+name, "{}")
		failed := belay.Ended(id, 1)[0]
		mustHold(t, failed.Text("message"), "401 - ", "[redacted ")
		mustLack(t, item.JSON(failed), "MADEUP")

		sendOn := sketch.Code("Quote", "return [{ text: JSON.stringify($json) }];")
		handled := runOnce(belay, name+"-handled", "{}", call.With(`{"onError":"continueRegularOutput"}`), sendOn)
		mustLack(t, item.JSON(handled), "MADEUP")
	}
	belay.Ended(handler, len(echoes))
	for _, alert := range alerts.Calls() {
		mustLack(t, item.JSON(alert.Request), "MADEUP")
	}
}

func TestACallersKeysAreMaskedAndStillReadable(t *testing.T) {
	t.Parallel()
	belay := testbed.Serve(t)
	id := belay.Deploy(sketch.Series(sketch.Webhook("in", "lastNode"), sketch.Wait("Park", 1.1), sketch.Code("Read", "return [$json.headers];")).JSON())
	headers := []string{"X-Api-Key", "MADEUP-key", "X-Gitlab-Token", `MADEUP"token`, "Stripe-Signature", "t=1,v1=MADEUP", "X-Request-Id", "plain-to-see"}
	for _, name := range []string{"Cf-Access-Jwt-Assertion", "X-Amzn-Oidc-Data", "X-Functions-Key"} {
		headers = append(headers, name, "MADEUP-"+name)
	}
	mustHold(t, belay.Send(http.MethodPost, "/webhook/in", "{}", headers...).Text, "MADEUP-key", "t=1,v1=MADEUP")
	history := item.JSON(belay.Ended(id, 1)[0])
	mustLack(t, history, "MADEUP")
	mustHold(t, history, "plain-to-see")
	if got := belay.Send(http.MethodPost, "/webhook/in", "{}", "X-Api-Key", strings.Repeat("k", 70_000)).Status; got != http.StatusRequestHeaderFieldsTooLarge {
		t.Errorf("a huge key gave %d", got)
	}
}

// Whoever reads history knows the placeholders. Each way in must leave one the text that it is.
func TestAPlaceholderFromOutsideStaysText(t *testing.T) {
	t.Parallel()
	const secret = "madeup-secret"
	shout := sketch.Code("Shout", "return [{ loud: String($json.body.name).toUpperCase() }];")
	start := func(t *testing.T, belay testbed.Served, nodes ...sketch.Node) (workflowID, executionID, seen string) {
		workflowID = belay.Deploy(sketch.Series(append([]sketch.Node{sketch.Webhook("in", "onReceived")}, nodes...)...).JSON())
		belay.Send(http.MethodPost, "/webhook/in", "{}", "Authorization", secret)
		testbed.Eventually(t, "the execution to show", func() bool {
			list := "executions?includeData=true&workflowId=" + workflowID
			for _, row := range append(belay.List(list+"&status=running"), belay.List(list)...) {
				executionID, seen = row.Text("id"), placeholder.FindString(item.JSON(item.At(row, "data", "resultData", "runData")))
			}
			return seen != ""
		})
		return workflowID, executionID, seen
	}
	check := func(t *testing.T, execution *item.Object, seen string) {
		mustHold(t, item.JSON(execution), strings.ToUpper(seen))
		mustLack(t, item.JSON(execution), strings.ToUpper(secret))
	}
	t.Run("a replay's input", func(t *testing.T) {
		belay := testbed.Serve(t)
		workflowID, id, seen := start(t, belay, shout)
		belay.Ended(workflowID, 1)
		check(t, belay.API(http.MethodPost, "executions/"+id+"/retry", `{"confirm":true,"input":{"body":{"name":`+quote(seen)+`}}}`), seen)
	})
	t.Run("a resume call, on its way through a sub-workflow", func(t *testing.T) {
		belay, link := testbed.Serve(t), make(chan string, 1)
		mail := serve(t, func(_ http.ResponseWriter, r *http.Request) { link <- r.FormValue("link") })
		child := belay.Deploy(sketch.Series(sketch.Called(), sketch.NoOp("Pass")).JSON())
		workflowID, _, seen := start(t, belay,
			sketch.Request("Mail", "GET", mail+"/?link={{ encodeURIComponent($execution.resumeUrl) }}"),
			sketch.New("Approval", "wait", 1.1, `{"resume":"webhook","httpMethod":"POST"}`), sketch.Call("Child", child, "once"), shout)
		belay.Send(http.MethodPost, <-link, `{"name":`+quote(seen)+`}`)
		check(t, belay.Ended(workflowID, 1)[0], seen)
	})
	t.Run("an API's answer", func(t *testing.T) {
		belay, answer := testbed.Serve(t), make(chan string, 1)
		api := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprintf(w, `{"body":{"name":%q}}`, <-answer)
		})
		workflowID, _, seen := start(t, belay, sketch.Request("Ask", "GET", api), sketch.Wait("After", 1.1), shout)
		answer <- seen
		check(t, belay.Ended(workflowID, 1)[0], seen)
	})
}
