package migration

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/n8n/migrate"
)

func hook(path string) sketch.Node { return sketch.Webhook(path, "lastNode") }

func TestSurveyChangesNothingAndNamesWhatDiffers(t *testing.T) {
	n := newN8N(t)
	n.add("native", sketch.Series(hook("a"),
		sketch.Request("Many", "GET", "http://api.test").Retrying(9, 60000),
		sketch.New("Own", "httpRequest", 4.2, `{"url":"={{ $vars.api }}","options":{"retry":{"maxRetries":2}}}`),
		sketch.New("Seen", "removeDuplicates", 2, `{"operation":"removeItemsSeenInPreviousExecutions","dedupeValue":"={{ $json.id }}"}`),
	)).SetText("versionId", "draft")
	n.add("apps", sketch.Series(sketch.New("Mail", "gmailTrigger", 1, `{}`), sketch.New("Sheet", "googleSheets", 4, `{}`)))
	n.add("orphan", sketch.Series(sketch.Called(), sketch.Call("Gone", "deleted", "once")))
	n.add("parent", sketch.Series(hook("b"), sketch.Call("Child", "orphan", "once")))
	n.add("archived", sketch.Series(hook("c"))).Set("isArchived", item.Bool(true))
	n.add("helper", sketch.Series(hook("d"))).SetText("name", "Belay helper: A / B [3f9c01ab52-77d0c2e4a1b95f306c8e]")
	n.executions = append(n.executions, object(`{"id":"1","workflowId":"native","status":"waiting"}`))

	var got []string
	entries := results[migrate.Entry](t, n, 1, "migrate")
	for _, e := range entries {
		words := slices.Concat([]string{e.ID, string(e.Verdict)}, e.Forwarded, e.Delegated)
		for _, d := range e.Differences {
			words = append(words, d.Kind)
		}
		got = append(got, strings.Join(words, " "))
	}
	want := []string{
		"native native waiting draft webhook retry retry retry variables deduplication",
		"apps delegated Mail Sheet forwarded", "orphan cannot run", "parent cannot run",
	}
	if !slices.Equal(got, want) || len(entries[0].Findings) == 0 || n.changes != nil {
		t.Errorf("got %q, findings %v, changes %v", got, entries[0].Findings, n.changes)
	}
	_, table, _ := n.run("migrate", "--from", n.URL)
	wantParts(t, table, "delegated: Mail, Sheet", `cannot run: it refers to workflow "orphan"`, "lint no-error-workflow")
	if code, _, stderr := n.run("migrate", "misspelt"); code != 2 || !strings.Contains(stderr, `no workflow "misspelt"`) {
		t.Errorf("exit %d: %s", code, stderr)
	}
	t.Setenv("BELAY_N8N_API_KEY", "wrong")
	if code, _, stderr := n.run("migrate"); code != 1 || !strings.Contains(stderr, "n8n refused the key") {
		t.Errorf("exit %d: %s", code, stderr)
	}
}

func outcomes(entries []migrate.Entry) string {
	var words []string
	for _, e := range entries {
		words = append(words, e.ID+" "+string(e.Outcome))
	}
	return strings.Join(words, ", ")
}

func published(belay testbed.Served, id string) bool {
	return belay.API(http.MethodGet, "workflows/"+id, "").Get("active") == item.Bool(true)
}

func TestCopyAndThenSwitch(t *testing.T) {
	n, belay := newN8N(t), testbed.Serve(t)
	count := sketch.Code("Count", `return [{json: {n: ++$getWorkflowStaticData('global').n}}]`)
	inUse := object(sketch.Series(hook("orders"), count, sketch.Call("Child", "child", "once")).JSON())
	n.add("orders", sketch.Series(hook("orders"), sketch.Fail("Draft", "unfinished")).HandledBy("alerts")).
		Set("activeVersion", inUse).Set("staticData", object(`{"global":{"n":1}}`))
	n.add("child", sketch.Series(sketch.Called(), sketch.NoOp("Pass")))
	n.add("alerts", sketch.Series(sketch.ErrorTrigger(), sketch.NoOp("Pass")))
	n.add("off", sketch.Series(hook("off"))).Set("active", item.Bool(false))
	n.add("other", sketch.Series(hook("other")))
	n.after = func(_ string, w *item.Object) int {
		if published(belay, "orders") {
			t.Error("it was published before n8n let go")
		}
		w.Set("staticData", object(`{"global":{"n":41}}`))
		return 0
	}
	move := func(flag, want string) {
		t.Helper()
		if got := outcomes(results[migrate.Entry](t, n, 0, "migrate", flag, "--url", belay.URL, "orders", "off", "child")); got != want {
			t.Fatalf("%s: got %s", flag, got)
		}
	}

	move("--apply", "orders copied, child copied, off copied, alerts copied")
	if published(belay, "orders") || n.changes != nil {
		t.Fatalf("copying published it, or changed n8n: %v", n.changes)
	}
	move("--switch", "orders switched, child copied, off copied, alerts copied")
	move("--switch", "orders kept, child copied, off copied, alerts copied")
	if !slices.Equal(n.changes, []string{"/api/v1/workflows/orders/deactivate"}) || published(belay, "off") {
		t.Errorf("more than the one workflow was switched: %v", n.changes)
	}
	if reply := belay.Send(http.MethodPost, "/webhook/orders", "{}"); reply.Text != `{"n":42}` {
		t.Errorf("got %d %s", reply.Status, reply.Text)
	}

	find(n.workflows, "orders").Set("active", item.Bool(true))
	if e := results[migrate.Entry](t, n, 1, "migrate", "--apply", "--url", belay.URL, "orders")[0]; e.Outcome != migrate.Unsettled {
		t.Errorf("running in both places is %q", e.Outcome)
	}
}

// breaking passes requests on to Belay, until the one that publishes. That is left to mishap, and the rest fail if down is set.
func breaking(t *testing.T, belay testbed.Served, down bool, mishap func(w http.ResponseWriter, deliver func())) string {
	address, _ := url.Parse(belay.URL)
	proxy := httputil.NewSingleHostReverseProxy(address)
	var broken atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		switch {
		case broken.Load():
			w.WriteHeader(http.StatusBadGateway)
		case mishap != nil && bytes.Contains(body, []byte(`"publish":true}`)):
			broken.Store(down)
			mishap(w, func() { proxy.ServeHTTP(httptest.NewRecorder(), r) })
		default:
			proxy.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestAFailedSwitchLeavesTheWorkflowInN8N(t *testing.T) {
	belay := testbed.Serve(t)
	belay.Deploy(sketch.Series(hook("taken")).JSON())
	loseAnswer := func(w http.ResponseWriter, deliver func()) {
		deliver()
		w.WriteHeader(http.StatusBadGateway)
	}
	refuse := func(w http.ResponseWriter, _ func()) { w.WriteHeader(http.StatusBadRequest) }
	failing := func(failed string) func(string, *item.Object) int {
		return func(action string, w *item.Object) int {
			if action != failed {
				return 0
			}
			w.Set("active", item.Bool(false)).Delete("activeVersionId")
			return http.StatusInternalServerError
		}
	}
	withKey := sketch.Request("Call", "GET", "http://api.test").With(`{"credentials":{"httpHeaderAuth":{"id":"1","name":"Key"}}}`)
	for id, c := range map[string]struct {
		last      sketch.Node
		mishap    func(http.ResponseWriter, func())
		after     func(string, *item.Object) int
		down      bool
		untouched bool
		unsettled bool
		why       string
	}{
		"taken":        {untouched: true, why: "not switched: checking it with Belay"},
		"credential":   {last: withKey, untouched: true, why: `credential "Key", which Belay lacks`},
		"delegated":    {last: sketch.New("Sheet", "googleSheets", 4, `{}`), untouched: true, why: "not supported"},
		"deactivation": {after: failing("deactivate"), why: "deactivating it in n8n"},
		"running":      {last: sketch.Code("Count", `return [$getWorkflowStaticData('global')]`), why: "still running in n8n"},
		"refused":      {mishap: refuse, down: true, why: "active in n8n, as before"},
		"answer-lost":  {mishap: loseAnswer, why: "active in n8n, as before"},
		"belay-gone":   {mishap: loseAnswer, down: true, unsettled: true, why: "belay workflows publish belay-gone"},
		"n8n-gone":     {mishap: refuse, after: failing("activate"), unsettled: true, why: "activate it in n8n by hand"},
	} {
		t.Run(id, func(t *testing.T) {
			n, w := newN8N(t), sketch.Series(hook(id))
			if c.last != (sketch.Node{}) {
				w.Branch("In", 0, c.last)
			}
			n.add(id, w).SetText("versionId", "draft")
			n.after, n.executions = c.after, []*item.Object{object(`{"id":"1","workflowId":"running","status":"running"}`)}

			e := results[migrate.Entry](t, n, 1, "migrate", "--switch", "--patience", "100ms", "--url", breaking(t, belay, c.down, c.mishap))[0]
			if (e.Outcome == migrate.Unsettled) != c.unsettled || !strings.Contains(e.Why, c.why) || (n.changes == nil) != c.untouched {
				t.Errorf("%s: %s; changes in n8n: %v", e.Outcome, e.Why, n.changes)
			}
			inN8N, inBelay := n.activeVersion(id), published(belay, id)
			if inN8N != "" && inBelay || !c.unsettled && inN8N != "published" {
				t.Errorf("n8n runs version %q, and published in Belay is %v", inN8N, inBelay)
			}
		})
	}
}
