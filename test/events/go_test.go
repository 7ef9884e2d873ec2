package events

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/custom"
	"github.com/belay-engine/belay/pkg/n8n/delegate"
	"github.com/belay-engine/belay/pkg/server"
)

// buildOutside copies the Go examples to a module of their own, and returns the folder with their programs.
func buildOutside(t *testing.T) string {
	const belay = "github.com/belay-engine/belay"
	checkout, module, bin := must(filepath.Abs("../.."))(t), t.TempDir(), t.TempDir()
	must(true, os.CopyFS(module, os.DirFS(filepath.Join(checkout, "examples/go"))))(t)
	// It lists what Belay requires, as `go mod tidy` would, so that the build needs no network.
	requires := strings.Replace(string(must(os.ReadFile(filepath.Join(checkout, "go.mod")))(t)), belay, "example.com/acme", 1)
	requires += fmt.Sprintf("require %s v0.0.0\nreplace %[1]s => %q\n", belay, checkout)
	must(true, os.WriteFile(filepath.Join(module, "go.mod"), []byte(requires), 0o600))(t)
	must(true, os.WriteFile(filepath.Join(module, "go.sum"), must(os.ReadFile(filepath.Join(checkout, "go.sum")))(t), 0o600))(t)

	args := []string{"build", "-ldflags=-w", "-o", bin}
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		args = append(args, "-race") // so that the packages built for this test serve again
	}
	build := exec.CommandContext(t.Context(), "go", append(args, "./...")...)
	build.Dir, build.Env = module, append(os.Environ(), "GOWORK=off")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return bin
}

func TestTheExamplesRunFromAnotherModule(t *testing.T) {
	t.Parallel()
	bin, r, ctx := buildOutside(t), newRig(t), t.Context()

	example := exec.CommandContext(ctx, filepath.Join(bin, "client"))
	example.Env = []string{"BELAY_URL=" + r.URL, "BELAY_API_KEY=" + testbed.Key}
	output, err := example.CombinedOutput()
	want := "failed at Greet: code_failed\nreplayed: {\"greeting\":\"Hello, world\"}\nlisted: retry success\nlisted: webhook error\n"
	if err != nil || string(output) != want {
		t.Errorf("the client example gave %v and\n%s", err, output)
	}

	// The version is compiled, and refused, before its type is known.
	export := must(os.ReadFile("../../examples/go/worker/workflow.json"))(t)
	id := r.API("POST", "workflows", strings.Replace(string(export), `"id": "charge",`, "", 1)).Text("id")
	if _, err := r.belay.Publish(ctx, id, client.PublishRequest{}); !errors.Is(err, client.ErrInvalid) {
		t.Fatalf("publishing an unknown type gave %v", err)
	}
	env := []string{"BELAY_NATS_URL=" + r.natsURL("belay"), "BELAY_REDIS_URL=" + r.redis, "BELAY_ENCRYPTION_KEY=" + testbed.Key}
	worker := started(t, must(r.fleet.Belay("billing", "", env, filepath.Join(bin, "worker")))(t))
	must(true, r.Server.Catalog.Sync(ctx))(t)
	must(r.belay.Publish(ctx, id, client.PublishRequest{}))(t)

	charge := func(card string) client.Execution {
		call := must(r.belay.Start(ctx, client.StartRequest{Path: "charge", Body: map[string]any{"card": card, "cents": 1250}}))(t)
		return must(r.belay.Wait(ctx, call.ID))(t)
	}
	retried := charge("busy")
	equal(t, "the tries of a busy card", len(retried.Attempts), 2)
	equal(t, "where it went", retried.Data.ResultData.LastNodeExecuted, "Paid")
	equal(t, "whether it has a receipt", strings.Contains(string(retried.Output()[0].JSON), `"cents":1250`), true)
	declined := charge("expired")
	equal(t, "the tries of an expired card", len(declined.Attempts), 1)
	equal(t, "its item", string(declined.Output()[0].JSON), `{"problem":"the card was declined for 1250 cents"}`)

	// While its worker is away, the type stays known and its executions wait.
	must(true, worker.Stop())(t)
	r.publish("charge", `{"card":"good","cents":1}`)
	r.settled()
	started(t, worker)
	equal(t, "the status of one that waited", r.Ended(id, 3)[2].Text("status"), "success")
}

type echo struct {
	Give  json.RawMessage `json:"give"`
	Panic bool            `json:"panic"`
}

func TestACustomNodeWinsOverDelegationAndFailsSafely(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(o *server.Options) { o.Nodes = append(o.Nodes, delegate.Offline()) })
	deploy := func(path, parameters string) string {
		return r.Deploy(sketch.Series(sketch.Webhook(path, "onReceived"), sketch.New("Echo", "stripe", 1, parameters)).JSON())
	}
	id := deploy("echo", `{"give":"={{ $json.body.give }}","panic":"={{ !!$json.body.panic }}"}`)
	equal(t, "the nodes that are delegated at first", len(must(r.belay.Workflow(t.Context(), id))(t).DelegatedNodes), 1)
	deploy("typo", `{"gift":1}`)

	own := custom.Node[echo, json.RawMessage]{Type: "n8n-nodes-base.stripe", Run: func(_ context.Context, _ string, e echo) (json.RawMessage, error) {
		if e.Panic {
			panic("a bug")
		}
		return e.Give, nil
	}}
	r.join(func(o *server.Options) {
		o.Nodes, o.Queues, o.Schedules, o.HandlesErrors = append(o.Nodes, own.Spec("own")), []string{"own"}, false, false
	})
	must(true, r.Server.Catalog.Sync(t.Context()))(t)
	run := func(path, body string) (client.Execution, error) {
		call := must(r.belay.Start(t.Context(), client.StartRequest{Path: path, Body: json.RawMessage(body)}))(t)
		return r.belay.Wait(t.Context(), call.ID)
	}
	for give, want := range map[string]string{`{"b":1,"a":2}`: `{"b":1,"a":2}`, `[{"a":1},2]`: `{"a":1}{"data":2}`, `null`: ``} {
		var got strings.Builder
		for _, it := range must(run("echo", `{"give":`+give+`}`))(t).Output() {
			got.Write(it.JSON)
		}
		equal(t, "the items for "+give, got.String(), want)
	}
	crashed, _ := run("echo", `{"panic":true}`)
	equal(t, "the writes in doubt after a panic", crashed.InDoubt, 1)
	// The scheduler plans this replay with its stand-in. Were the function called again, it would panic again.
	r.letters(1)
	must(r.belay.Settle(t.Context(), crashed.ID, nil, true))(t)
	equal(t, "the replay once that is settled", must(r.belay.Retry(t.Context(), crashed.ID, client.ReplayOptions{}))(t).Status, client.Success)
	if _, err := run("typo", `{}`); err == nil || !strings.Contains(err.Error(), `unknown field "gift"`) {
		t.Errorf("a parameter that the type lacks gave %v", err)
	}
}

func TestTheClientsErrorsHaveTypes(t *testing.T) {
	t.Parallel()
	served, ctx := testbed.Serve(t), t.Context()
	belay := must(client.New(served.URL, testbed.Key))(t)
	served.Deploy(sketch.Series(hook(`{"httpMethod":"POST","path":"never","options":{"onlyRunIf":"={{ false }}"}}`)).JSON())
	served.Deploy(sketch.Series(sketch.Webhook("fails", "lastNode"), sketch.Fail("Fail", "no")).JSON())

	_, err := belay.Start(ctx, client.StartRequest{Path: "missing"})
	equal(t, "whether a missing webhook is ErrNotFound", errors.Is(err, client.ErrNotFound), true)
	_, err = belay.Start(ctx, client.StartRequest{Path: "never"})
	equal(t, "whether a call that is passed over is ErrNotStarted", errors.Is(err, client.ErrNotStarted), true)
	_, err = belay.Deploy(ctx, json.RawMessage(`{"nodes":1}`))
	equal(t, "whether a broken export is ErrInvalid", errors.Is(err, client.ErrInvalid), true)

	call := must(belay.Start(ctx, client.StartRequest{Path: "fails"}))(t)
	equal(t, "the answer of a workflow that failed", call.Status, 500)
	_, err = belay.Wait(ctx, call.ID)
	_, failed := errors.AsType[*client.ExecutionError](err)
	equal(t, "whether its failure is an ExecutionError", failed, true)
	_, err = must(client.New(served.URL, "wrong"))(t).Wait(ctx, call.ID)
	equal(t, "whether a wrong key is ErrUnauthorized", errors.Is(err, client.ErrUnauthorized), true)
	brief, cancel := context.WithTimeout(ctx, 50*time.Millisecond)
	defer cancel()
	_, err = belay.Wait(brief, 987654321)
	equal(t, "whether waiting for nothing ends with its context", errors.Is(err, context.DeadlineExceeded), true)
}
