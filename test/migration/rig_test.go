package migration

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/cli"
	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/nodes"
)

const n8nKey = "the-key-of-n8n"

// fakeN8N serves the part of n8n's API that the commands use.
type fakeN8N struct {
	URL string

	mu                                 sync.Mutex
	workflows, executions, credentials []*item.Object
	// changes lists the requests that were not reads.
	changes []string
	// after, if set, follows a change. A status other than 0 replaces the answer.
	after func(action string, w *item.Object) (status int)
	// listed, if set, comes before each listing of the workflows.
	listed func()
	// outage is how many requests are still to fail.
	outage int
}

func newN8N(t *testing.T) *fakeN8N {
	t.Setenv("BELAY_N8N_API_KEY", n8nKey)
	t.Setenv("BELAY_API_KEY", testbed.Key)
	n, mux := &fakeN8N{}, http.NewServeMux()
	for kind, rows := range map[string]*[]*item.Object{"workflows": &n.workflows, "executions": &n.executions, "credentials": &n.credentials} {
		mux.HandleFunc("GET /api/v1/"+kind, func(w http.ResponseWriter, r *http.Request) {
			matching := slices.DeleteFunc(slices.Clone(*rows), func(row *item.Object) bool {
				excludes := func(key string) bool { return r.FormValue(key) != "" && r.FormValue(key) != row.Text(key) }
				return excludes("workflowId") || excludes("status")
			})
			_ = json.NewEncoder(w).Encode(client.Page[*item.Object]{Data: matching})
		})
		mux.HandleFunc("GET /api/v1/"+kind+"/{id}", func(w http.ResponseWriter, r *http.Request) {
			_ = json.NewEncoder(w).Encode(find(*rows, r.PathValue("id")))
		})
	}
	mux.HandleFunc("POST /api/v1/workflows/{id}/{action}", n.change)
	mux.HandleFunc("POST /api/v1/workflows", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		created := object(string(body)).SetText("id", "created")
		n.workflows = append(n.workflows, created)
		_ = json.NewEncoder(w).Encode(created)
	})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		n.mu.Lock()
		defer n.mu.Unlock()
		if r.Method != http.MethodGet {
			n.changes = append(n.changes, r.URL.Path)
		}
		if r.URL.Path == "/rest/settings" {
			_, _ = io.WriteString(w, `{"data":{"settingsMode":"public","userManagement":{"authenticationMethod":"email"}}}`)
			return
		}
		if n.outage > 0 {
			n.outage--
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		if r.URL.Path == "/api/v1/workflows" && n.listed != nil {
			n.listed()
		}
		if r.Header.Get(client.KeyHeader) != n8nKey {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		mux.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	n.URL = server.URL
	t.Setenv("BELAY_N8N_URL", n.URL)
	// A test without a Belay must not reach one that runs on this machine.
	absent := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(absent.Close)
	t.Setenv("BELAY_URL", absent.URL)
	return n
}

func find(rows []*item.Object, id string) *item.Object {
	return rows[slices.IndexFunc(rows, func(row *item.Object) bool { return row.Text("id") == id })]
}

func (n *fakeN8N) change(w http.ResponseWriter, r *http.Request) {
	workflow, action := find(n.workflows, r.PathValue("id")), r.PathValue("action")
	body, _ := io.ReadAll(r.Body)
	workflow.Set("active", item.Bool(action == "activate")).SetText("activeVersionId", object(string(body)).Text("versionId"))
	if n.after != nil {
		if status := n.after(action, workflow); status != 0 {
			w.WriteHeader(status)
		}
	}
	_ = json.NewEncoder(w).Encode(workflow)
}

func object(text string) *item.Object {
	value, err := item.Parse(text)
	if err != nil {
		panic(err)
	}
	return item.AsObject(value)
}

// add stores an active workflow whose name is its id.
func (n *fakeN8N) add(id string, w *sketch.Workflow) *item.Object {
	stored := object(w.JSON()).SetText("id", id).SetText("name", id).Set("active", item.Bool(true)).
		SetText("versionId", "published").SetText("activeVersionId", "published")
	n.workflows = append(n.workflows, stored)
	return stored
}

// edit changes the stand-in while a command runs.
func (n *fakeN8N) edit(change func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	change()
}

// draw saves a workflow as the editor does one that is inactive and has the tag "belay".
func (n *fakeN8N) draw(id string, w *sketch.Workflow) (stored *item.Object) {
	n.workflows = slices.DeleteFunc(n.workflows, func(old *item.Object) bool { return old.Text("id") == id })
	stored = n.add(id, w).Set("active", item.Bool(false)).Set("tags", item.Array{object(`{"id":"1","name":"belay"}`)})
	stored.Delete("activeVersionId")
	return stored
}

// serve starts a Belay for the commands to talk to.
func serve(t *testing.T) testbed.Served {
	belay := testbed.Serve(t)
	t.Setenv("BELAY_URL", belay.URL)
	return belay
}

func wantParts(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

// activeVersion is empty for an inactive workflow.
func (n *fakeN8N) activeVersion(id string) string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return find(n.workflows, id).Text("activeVersionId")
}

// run runs a command against the stand-in, and returns its exit code and all that it printed.
func (n *fakeN8N) run(args ...string) (code int, stdout, stderr string) {
	var out, notes bytes.Buffer
	command := cli.Belay(nodes.All())
	command.SetArgs(args)
	command.SetOut(&out)
	command.SetErr(&notes)
	return cli.Main(command), out.String(), notes.String()
}

// results runs a command with --json.
func results[T any](t *testing.T, n *fakeN8N, wantCode int, args ...string) (list []T) {
	t.Helper()
	code, stdout, stderr := n.run(append(args, "--json")...)
	if err := json.Unmarshal([]byte(stdout), &list); err != nil || code != wantCode {
		t.Fatalf("exit %d, want %d: %s%s", code, wantCode, stdout, stderr)
	}
	return list
}
