package migration

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/standin"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/n8n/migrate"
	"github.com/belay-engine/belay/pkg/node/nodetype"
)

func TestDebugPinsWhatFinishedAndSendsNoSecret(t *testing.T) {
	n, belay, upstream := newN8N(t), serve(t), testbed.NewUpstream(t)
	upstream.Intercept = func(w http.ResponseWriter, r *http.Request, _ standin.Call) bool {
		quotes := r.URL.Path == "/quote"
		if quotes {
			_, _ = io.WriteString(w, r.Header.Get("X-Key"))
		}
		return quotes
	}
	belay.API(http.MethodPost, "credentials", `{"name":"Key","type":"httpHeaderAuth","data":{"name":"X-Key","value":"secret-of-credential"}}`)
	charge := sketch.New("Charge", "httpRequest", 4.2, `{"method":"POST","url":"=`+upstream.URL+`/{{ $json.path }}",
		"authentication":"genericCredentialType","genericAuthType":"httpHeaderAuth"}`)
	w := sketch.Series(hook("orders"), sketch.Rows(), using(charge, "httpHeaderAuth", "Key").ErrorOutput().With(`{"unknownToN8n":1}`),
		sketch.New("Check", "if", 2, `{}`), sketch.New("File", "convertToFile", 1.1, `{"operation":"toJson"}`),
		sketch.Request("Ship", "POST", upstream.URL+"/status/422"), sketch.Request("Tell", "POST", upstream.URL+"/echo"))
	w.Branch("", 0, sketch.New("Nightly", "scheduleTrigger", 1.2, `{}`)).Setting("saveDataErrorExecution", item.String("none"))
	id := belay.Deploy(item.JSON(object(w.JSON()).Set("staticData", object(`{"global":{"token":"secret-of-static-data"}}`))))
	belay.Send(http.MethodPost, "/webhook/orders", `{"rows":[{"path":"quote"},{"path":"status/404"}]}`, "Authorization", "Bearer secret-of-caller")
	testbed.Eventually(t, "the dead letter", func() bool { return len(belay.List("dead-letters")) == 1 })

	code, stdout, stderr := n.run("executions", "debug", belay.Ended(id, 1)[0].Text("id"))
	if code != 0 || stdout != n.URL+"/workflow/created\n" || !slices.Equal(n.changes, []string{"/api/v1/workflows"}) {
		t.Fatalf("exit %d, changes %v: %s%s", code, n.changes, stdout, stderr)
	}
	wantParts(t, stderr, "Pinned: In, Rows, Charge.", `"Charge" gave 1 of its items to outputs other than the first`, "for real: Ship, Tell.")
	sent := item.JSON(find(n.workflows, "created"))
	if strings.Contains(sent, "secret-of") || strings.Contains(sent, "unknownToN8n") || strings.Count(sent, "[redacted ") < 2 {
		t.Errorf("n8n was sent %s", sent)
	}
	copied, err := workflow.Read([]byte(sent))
	if err != nil {
		t.Fatal(err)
	}
	for _, node := range copied.Nodes {
		if nodetype.Has(node, nodetype.Trigger) && !node.Disabled && !nodetype.Is(node, "manualTrigger") {
			t.Errorf("node %q could start the copy", node.Name)
		}
	}
	if got := len(copied.Node("Rows").Pinned); got != 2 {
		t.Errorf("Rows has %d items pinned", got)
	}
	if surveyed := results[migrate.Entry](t, n, 0, "migrate"); len(surveyed) > 0 {
		t.Errorf("the copy can be selected: %+v", surveyed)
	}
	if code, _, stderr := n.run("executions", "debug", "999"); code != 1 || len(n.workflows) != 1 {
		t.Errorf("exit %d: %s", code, stderr)
	}
}

func TestDebugLeavesALoopToRunAgain(t *testing.T) {
	n, belay, upstream := newN8N(t), serve(t), testbed.NewUpstream(t)
	w := sketch.Series(hook("orders"), sketch.Rows(), sketch.New("Loop", "splitInBatches", 3, `{}`))
	w.Branch("Loop", 1, sketch.Code("Shape", `return $input.all()`), sketch.Request("Charge", "POST", upstream.URL+"/echo")).Wire("Charge", 0, "Loop", 0)
	id := belay.Deploy(w.JSON())
	belay.Send(http.MethodPost, "/webhook/orders", `{"rows":[{"n":1},{"n":2}]}`)
	_, _, stderr := n.run("executions", "debug", belay.Ended(id, 1)[0].Text("id"))
	wantParts(t, stderr, "Pinned: In, Rows, Charge.", `"Charge" ran 2 times`)
}
