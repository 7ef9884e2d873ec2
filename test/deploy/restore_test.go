package deploy

import (
	"net/http"
	"net/url"
	"os"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/belay-engine/belay/internal/fleet"
	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/standin"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/model/item"
)

// installation is a running Belay, and the folders that a backup of it copies.
type installation struct {
	api, webhooks     testbed.Client
	folders           []string
	start, stop, kill func()
}

func TestABackupOfServeRestores(t *testing.T) {
	t.Parallel()
	f := fleet.ForTest(t)
	// It makes its own encryption key, which the backup must therefore hold.
	serve, err := f.Belay("serve", "", []string{"BELAY_API_KEY=" + testbed.Key}, "belay", "serve", "--data", f.DataDir("serve"))
	must(t, err)
	must(t, serve.Start())
	client := testbed.Client{T: t, URL: "http://" + serve.Address}
	testRestore(t, installation{
		api: client, webhooks: client, folders: []string{f.DataDir("serve")},
		start: func() { must(t, serve.Start()) }, stop: func() { must(t, serve.Stop()) }, kill: serve.Kill,
	})
}

// testRestore follows docs/deployment.md. Work goes on between the backup and the loss, to show what a restore repeats.
func testRestore(t *testing.T, in installation) {
	s := newScene(t, in)
	approval, poll, failed := s.trigger("approval"), s.trigger("poll"), s.trigger("failing")
	s.awaitStatus(approval, "waiting")
	s.awaitStatus(poll, "waiting")
	testbed.Eventually(t, "the dead letter", func() bool { return in.api.Ask(http.MethodGet, "dead-letters/"+failed, "").Status == http.StatusOK })
	testbed.Eventually(t, "the error workflow", func() bool { return len(s.calls("alert")) == 1 })
	resume, err := url.Parse(s.calls("ask")[0].Query("url"))
	must(t, err)

	in.stop()
	for _, folder := range in.folders {
		run(t, "tar", "-czf", folder+".tar.gz", "-C", folder, ".")
	}
	in.start()

	call(in.webhooks, http.MethodGet, resume.RequestURI())
	s.awaitStatus(approval, "success")

	in.kill()
	for _, folder := range in.folders {
		must(t, os.RemoveAll(folder))
		must(t, os.Mkdir(folder, 0o700))
		run(t, "tar", "-xzf", folder+".tar.gz", "-C", folder)
	}
	in.start()

	s.awaitStatus(approval, "waiting")
	call(in.webhooks, http.MethodGet, resume.RequestURI())
	s.awaitStatus(approval, "success")
	paid := s.calls("pay")
	if len(paid) != 2 || paid[0].IdempotencyKey == "" || paid[0].IdempotencyKey != paid[1].IdempotencyKey {
		t.Fatalf("want the write after the backup twice, with one key; got %v", paid)
	}
	if token := item.Text(item.At(paid[1].Request, "headers", "x-token")); token != "hunter2" {
		t.Errorf("the restored credential sent %q", token)
	}

	s.mended.Store(true)
	s.awaitStatus(poll, "success")
	replay := in.api.API(http.MethodPost, "dead-letters/"+failed+"/replay", `{"wait":true}`)
	if status := item.Text(item.At(replay, "execution", "status")); status != "success" {
		t.Errorf("the replay of the restored dead letter: %s", item.JSON(replay))
	}
	for _, step := range []string{"ask", "reserve", "alert"} {
		if count := len(s.calls(step)); count != 1 {
			t.Errorf("%s, done before the backup, was called %d times", step, count)
		}
	}
}

// scene has a workflow that waits for a call, one that waits on timers, and one that fails.
type scene struct {
	installation
	t        *testing.T
	upstream testbed.Upstream
	// Until mended is set, the step "broken" is refused.
	mended atomic.Bool
}

func newScene(t *testing.T, in installation) *scene {
	s := &scene{installation: in, t: t, upstream: testbed.NewUpstream(t)}
	s.upstream.Intercept = func(w http.ResponseWriter, _ *http.Request, call standin.Call) bool {
		refused := call.Query("step") == "broken" && !s.mended.Load()
		if refused {
			w.WriteHeader(http.StatusUnprocessableEntity)
		}
		return refused
	}
	address := s.upstream.URL + "/echo?step="
	write := func(step string) sketch.Node { return sketch.Request(step, http.MethodPost, address+step) }

	credential := in.api.API(http.MethodPost, "credentials", `{"name":"Bank","type":"httpHeaderAuth","data":{"name":"X-Token","value":"hunter2"}}`)
	pay := sketch.New("pay", "httpRequest", 4.2,
		`{"method":"POST","url":"`+address+`pay","authentication":"genericCredentialType","genericAuthType":"httpHeaderAuth"}`).
		With(`{"credentials":{"httpHeaderAuth":{"id":"` + credential.Text("id") + `","name":"Bank"}}}`)
	ask := sketch.Request("ask", http.MethodPost, address+"ask&url={{ encodeURIComponent($execution.resumeUrl) }}")
	in.api.Deploy(sketch.Series(sketch.Webhook("approval", "onReceived"), ask, sketch.New("Wait", "wait", 1.1, `{"resume":"webhook"}`), pay).JSON())

	look := sketch.Request("Look", http.MethodGet, address+"broken").ErrorOutput()
	in.api.Deploy(sketch.Series(sketch.Webhook("poll", "onReceived"), sketch.Wait("Wait", 2), look).Wire("Look", 1, "Wait", 0).JSON())

	handler := in.api.Deploy(sketch.Series(sketch.ErrorTrigger(), write("alert")).JSON())
	in.api.Deploy(sketch.Series(sketch.Webhook("failing", "onReceived"), write("reserve"), write("broken")).HandledBy(handler).JSON())
	return s
}

func (s *scene) calls(step string) []standin.Call {
	return slices.DeleteFunc(s.upstream.Calls(), func(call standin.Call) bool { return call.Query("step") != step })
}

func (s *scene) trigger(path string) string {
	return call(s.webhooks, http.MethodPost, "/webhook/"+path).Header.Get("Belay-Execution-Id")
}

func (s *scene) awaitStatus(id, status string) {
	s.t.Helper()
	testbed.Eventually(s.t, "execution "+id+" to be "+status, func() bool {
		return item.Text(item.At(s.api.Ask(http.MethodGet, "executions/"+id, "").JSON(), "status")) == status
	})
}

// call repeats a request, under one key, while a scheduler lacks the workflow or the stores elect leaders.
func call(client testbed.Client, method, path string) (reply testbed.Reply) {
	client.T.Helper()
	testbed.Eventually(client.T, path+" to accept a call", func() bool {
		reply = client.Send(method, path, "", "Idempotency-Key", client.URL+path)
		return reply.Status == http.StatusOK
	})
	return reply
}
