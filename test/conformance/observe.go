package conformance

import (
	"cmp"
	"crypto/rand"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/belay-engine/belay/internal/standin"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/model/item"
)

// quiet is how long nothing may change before a case's executions count as complete.
const quiet = 250 * time.Millisecond

// placeholders pairs each placeholder of a case with what it stands for in this run.
type placeholders [][2]string

func (p placeholders) fill(value item.Value) string {
	text := item.JSON(value)
	for _, pair := range p {
		text = strings.ReplaceAll(text, pair[0], pair[1])
	}
	return text
}

func (p placeholders) restore(value item.Value) *item.Object {
	text := item.JSON(value)
	for _, pair := range p {
		text = strings.ReplaceAll(text, pair[1], pair[0])
	}
	restored, _ := item.ParseStored(text)
	return item.AsObject(restored)
}

// observe plays a case, and returns what happened in the form of its "expect".
func observe(t *testing.T, scheduler testbed.Client, recorded *item.Object) *item.Object {
	api, path := &standin.API{}, "c"+strings.ToLower(rand.Text()[:12])
	upstream := httptest.NewServer(http.StripPrefix("/"+path, api))
	defer upstream.Close()
	names := placeholders{{"@UPSTREAM@", upstream.URL + "/" + path}, {"@PATH@", path}}
	created := func(role, kind, id string) {
		names = append(names, [2]string{"@ID:" + role + "@", id})
		t.Cleanup(func() { scheduler.Ask(http.MethodDelete, kind+"/"+id, "") })
	}
	for role, credential := range item.AsObject(recorded.Get("credentials")).All() {
		if !item.AsObject(credential).Has("name") {
			credential = item.AsObject(credential).Clone().SetText("name", role)
		}
		created(role, "credentials", scheduler.API(http.MethodPost, "credentials", names.fill(credential)).Text("id"))
	}
	ids := item.NewObject(0)
	for role, workflow := range item.AsObject(recorded.Get("workflows")).All() {
		ids.SetText(role, scheduler.Deploy(names.fill(workflow)))
		created(role, "workflows", ids.Text(role))
	}

	began := time.Now()
	seen := item.NewObject(5).Set("response", callWebhook(scheduler, path, item.AsObject(recorded.Get("request"))))
	seen.Set("executions", settle(scheduler, ids, item.At(recorded, "expect", "executions")))
	describeCalls(seen, api.Calls(), began)
	return names.restore(seen)
}

func callWebhook(scheduler testbed.Client, path string, request *item.Object) item.Value {
	var body string
	switch given := request.Get("body").(type) {
	case item.String:
		body = string(given)
	case nil, item.Null:
	default:
		body = item.JSON(given)
	}
	var headers []string
	for name, value := range item.AsObject(request.Get("headers")).All() {
		headers = append(headers, name, item.Text(value))
	}
	reply := scheduler.Send(cmp.Or(request.Text("method"), http.MethodPost), "/webhook/"+path+request.Text("suffix"), body, headers...)

	var watched []string
	for _, name := range item.AsArray(request.Get("watch")) {
		watched = append(watched, item.Text(name))
	}
	shown := item.NewObject(len(watched))
	for _, name := range slices.Sorted(slices.Values(watched)) {
		if values := reply.Header.Values(name); len(values) > 0 {
			shown.SetText(name, values[len(values)-1])
		}
	}
	answer := reply.JSON()
	if answer == nil || !strings.Contains(reply.Header.Get("Content-Type"), "json") {
		answer = item.String(reply.Text)
	}
	return item.NewObject(3).Set("status", item.Number(reply.Status)).Set("headers", shown).Set("body", answer)
}

// settle returns each role's executions, once the expected ones have ended and no more turn up.
func settle(scheduler testbed.Client, ids *item.Object, expected item.Value) item.Value {
	var before item.Value
	for {
		found := item.NewObject(ids.Len())
		for role, id := range ids.All() {
			summaries := item.Array{}
			for _, ended := range scheduler.Ended(item.Text(id), len(item.AsArray(item.At(expected, role)))) {
				summaries = append(summaries, Summary(ended))
			}
			found.Set(role, summaries)
		}
		if item.Equal(found, before) {
			return found
		}
		before = found
		time.Sleep(quiet)
	}
}
