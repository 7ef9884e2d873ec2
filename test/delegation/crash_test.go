//go:build n8n

package delegation

import (
	"context"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/belay-engine/belay/internal/fleet"
	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/standin"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/n8n"
	"github.com/belay-engine/belay/pkg/n8n/delegate"
)

// interrupted is a delegated write of three items, with a kill while the API holds the second.
type interrupted struct {
	t        *testing.T
	belay    testbed.Client
	api      testbed.Upstream
	id, path string
}

func interrupt(t *testing.T, belay testbed.Client, kill func()) interrupted {
	run := interrupted{t: t, belay: belay, api: testbed.NewUpstream(t)}
	held, killed := make(chan struct{}), make(chan struct{})
	var once sync.Once
	run.api.Intercept = func(_ http.ResponseWriter, _ *http.Request, call standin.Call) bool {
		if call.Query("name") == "bob" {
			once.Do(func() { close(held) })
			<-killed
		}
		return false
	}
	write := sketch.New("Node", "graphql", 1.1, `{"endpoint":"=`+run.api.URL+`/echo?name={{ $json.name }}","query":"mutation"}`)
	run.id, run.path = belay.Deploy(sketch.Series(sketch.Webhook("crash", "onReceived"), sketch.Rows(), write).JSON()), "/webhook/crash"
	belay.Send(http.MethodPost, run.path, rows)
	<-held
	kill()
	close(killed)
	return run
}

func (run interrupted) expectSent(want ...string) {
	run.t.Helper()
	var names []string
	for _, call := range run.api.Calls() {
		names = append(names, call.Query("name"))
	}
	if !slices.Equal(names, want) {
		run.t.Fatalf("the API got %v, want %v", names, want)
	}
}

// program is `belay serve` as a process, which can be killed.
type program struct {
	*fleet.Process
	testbed.Client
}

// build compiles the belay command of a source folder.
func build(t *testing.T, source string) string {
	path := filepath.Join(t.TempDir(), "belay")
	if output, err := exec.Command("go", "build", "-C", source, "-o", path, "./cmd/belay").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return path
}

// launch starts a Belay that delegates to the peer, and afterwards removes the workflows that it made there.
func (p peer) launch(t *testing.T, path string) program {
	processes, began := fleet.ForTest(t), time.Now()
	env := []string{"BELAY_API_KEY=" + testbed.Key, "BELAY_N8N_URL=" + p.URL, "BELAY_N8N_API_KEY=" + p.key}
	process := must(processes.Belay("belay", "", env, path, "serve", "--data", processes.DataDir("belay")))
	belay := program{process, testbed.Client{T: t, URL: "http://" + process.Address}}
	process.Env = append(process.Env, "WEBHOOK_URL="+belay.URL)
	t.Cleanup(func() {
		process.Kill()
		for _, w := range p.madeSince(began) {
			_ = p.DeleteWorkflow(context.Background(), w.ID)
		}
	})
	belay.start()
	return belay
}

func (p program) start() {
	p.T.Helper()
	if err := p.Start(); err != nil {
		p.T.Fatal(err)
	}
}

// madeSince lists the helpers and forwarders of tests' workflows.
func (p peer) madeSince(began time.Time) (made []n8n.Workflow) {
	for w, err := range p.Workflows(context.Background(), ": Sketch / ") {
		if delegate.IsOwnName(must(w, err).Name) && w.CreatedAt.After(began) {
			made = append(made, w)
		}
	}
	return made
}

func TestAKilledWorkersCallIsReadFromN8n(t *testing.T) {
	belay := newPeer(t).launch(t, build(t, "../.."))
	run := interrupt(t, belay.Client, belay.Kill)
	belay.start()
	ended := belay.Ended(run.id, 1)[0]
	expect(t, "the end", ended.Text("status")+" "+ended.Text("inDoubt"), "success 0")
	expect(t, "the items", len(lastOutput(ended, "Node")), 3)
	run.expectSent("ann", "bob", "cy")
}
