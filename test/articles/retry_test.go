package articles_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/standin"
	"github.com/belay-engine/belay/pkg/model/item"
)

func TestEveryAttemptIsRecorded(t *testing.T) {
	b := start(t)
	got := b.run(hooked("go", sketch.Request("Fetch", "GET", b.api.URL+"/flaky/2").Retrying(3, 150)), `{}`)
	expect(t, got, `{"status": "success", "handled": 0, "attempts": [
		{"node": "Fetch", "item": 0, "try": 1, "error": {"code": "http_503", "message": "503 - \"\""}, "delayMs": 150},
		{"node": "Fetch", "item": 0, "try": 2, "error": {"code": "http_503"}, "delayMs": 150},
		{"node": "Fetch", "item": 0, "try": 3, "error": null, "delayMs": null}
	]}`)
	attempts := item.AsArray(got.Get("attempts"))
	for i := 1; i < len(attempts); i++ {
		if gap := timeAt(t, attempts[i], "startedAt").Sub(timeAt(t, attempts[i-1], "stoppedAt")); gap < 149*time.Millisecond || took(t, attempts[i]) < 0 {
			t.Errorf("try %d began %s after the one before", i+1, gap)
		}
	}
}

func TestAHandledFailureMarksTheRunAndAlertsNobody(t *testing.T) {
	b := start(t)
	w := hooked("go", sketch.Request("Fetch", "GET", b.api.URL+"/status/503").Retrying(3, 1).ErrorOutput()).
		Branch("Fetch", 1, sketch.NoOp("Do Without")).HandledBy(b.Deploy(handler().JSON()))
	expect(t, b.run(w, `{}`), `{"status": "success", "handlerId": null, "handled": 1,
		"handledFailures": [{"node": "Fetch", "items": 1, "tries": 3, "cause": {"message": "503 - \"\""}}]}`)
}

func TestRetriesComeBeforeTheAlert(t *testing.T) {
	b := start(t)
	failed := b.run(hooked("go", sketch.Request("Fetch", "GET", b.api.URL+"/status/400").Retrying(3, 1)).HandledBy(b.Deploy(handler().JSON())), `{}`)
	expect(t, alert(b.handling(failed)), `{"execution": {"lastNodeExecuted": "Fetch", "error": {"httpCode": "400"}}}`)
	if calls := len(b.api.Calls()); calls != 3 {
		t.Errorf("got %d calls, want 3", calls)
	}
}

func TestRetryAfterAsADateLengthensTheWait(t *testing.T) {
	b := start(t)
	b.api.Intercept = func(w http.ResponseWriter, _ *http.Request, call standin.Call) bool {
		if len(b.api.Calls()) == 1 {
			w.Header().Set("Retry-After", call.At.Add(3*time.Second).UTC().Format(http.TimeFormat))
		}
		return false
	}
	expect(t, b.run(hooked("go", sketch.Request("Fetch", "GET", b.api.URL+"/flaky/1?status=429").Retrying(2, 1)), `{}`), `{"status": "success"}`)
	calls := b.api.Calls()
	if notBefore := calls[0].At.Add(3 * time.Second).Truncate(time.Second); calls[1].At.Before(notBefore) {
		t.Errorf("the second try came at %s, before %s", calls[1].At, notBefore)
	}
}

func TestRetryAfterNeitherShortensTheWaitNorPassesItsLimit(t *testing.T) {
	b := start(t, "BELAY_MAX_RETRY_AFTER", "200ms")
	expect(t, b.run(hooked("go",
		sketch.Request("Past", "GET", b.api.URL+"/flaky/1?after=Mon, 01 Jan 2001 00:00:00 GMT").Retrying(2, 50),
		sketch.Request("Nonsense", "GET", b.api.URL+"/flaky/1?after=soon").Retrying(2, 50),
		sketch.Request("Far", "GET", b.api.URL+"/flaky/1?after=86400").Retrying(2, 50),
	), `{}`), `{"attempts": [{"node": "Past", "delayMs": 50}, {}, {"node": "Nonsense", "delayMs": 50}, {}, {"node": "Far", "delayMs": 200}, {}]}`)
}

func TestRetryOnFailWinsOverTheRequestsOwnOption(t *testing.T) {
	b := start(t)
	request := func(name string) sketch.Node {
		return sketch.New(name, "httpRequest", 4.2, fmt.Sprintf(`{"url": %q, "options": {"retry": {"maxRetries": 2, "waitBetweenRetries": 7}}}`,
			b.api.URL+"/status/503")).With(`{"onError": "continueRegularOutput"}`)
	}
	expect(t, b.run(hooked("go", request("Option"), request("Both").Retrying(2, 11)), `{}`), `{"attempts": [
		{"node": "Option", "delayMs": 7}, {"node": "Option", "delayMs": 7}, {"node": "Option", "delayMs": null},
		{"node": "Both", "delayMs": 11}, {"node": "Both", "delayMs": null}
	]}`)
}

func TestOneBadItemOfTwoHundredIsRetriedAndRoutedAlone(t *testing.T) {
	b := start(t)
	lineage := `return $input.all().map((_, i) => ({row: $('Rows').itemMatching(i).json.n}))`
	w := hooked("go", sketch.Code("Rows", `return Array.from({length: 200}, (_, n) => ({n}))`),
		sketch.Request("Create", "POST", b.api.URL+"/flaky/0?n={{ $json.n }}&fail={{ $json.n == 77 ? 9 : 0 }}").Retrying(3, 1).ErrorOutput(),
		sketch.Code("Created", lineage),
	).Branch("Create", 1, sketch.Code("Set Aside", lineage))
	got := b.run(w, `{}`)

	expect(t, outputs(got, "Set Aside"), `[[{"row": 77}]]`)
	created := item.AsArray(item.AsArray(outputs(got, "Created"))[0])
	expect(t, item.Array{item.Number(len(created)), created[76], created[77]}, `[199, {"row": 76}, {"row": 78}]`)
	keys := map[string]bool{}
	for _, call := range b.api.Calls() {
		keys[call.IdempotencyKey] = true
	}
	if calls := len(b.api.Calls()); calls != 202 || len(keys) != 200 {
		t.Errorf("got %d calls under %d keys, want 202 under 200", calls, len(keys))
	}
}

func TestOnlyAnAnswerGivesAnErrorAResponse(t *testing.T) {
	b := start(t)
	failure := func(path, url string, timeout int) item.Value {
		request := sketch.New("Fetch", "httpRequest", 4.2, fmt.Sprintf(`{"url": %q, "options": {"timeout": %d}}`, url, timeout))
		b.Deploy(hooked(path, request.ErrorOutput()).JSON())
		return item.At(item.AsArray(item.AsArray(outputs(b.ended(b.call(path, `{}`)), "Fetch"))[1])[0], "error")
	}
	expect(t, failure("answer", b.api.URL+`/reply?status=502&h_x-trace=7&body={"why":"down"}`, 30_000),
		`{"message": "@MATCH@^502 - ", "status": 502, "response": {"status": 502, "headers": {"x-trace": "7"}, "body": {"why": "down"}}}`)
	for path, got := range map[string]item.Value{
		"timeout": failure("timeout", b.api.URL+"/slow/60000", 50),
		"dropped": failure("dropped", b.api.URL+"/drop/9", 30_000),
		// A label this long is no domain name, so the lookup fails without asking any server.
		"dns": failure("dns", "http://"+strings.Repeat("a", 64)+".invalid/", 30_000),
	} {
		if item.AsObject(got).Text("code") == "" || item.At(got, "response") != nil {
			t.Errorf("%s: got %s", path, item.JSON(got))
		}
	}
}
