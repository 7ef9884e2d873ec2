//go:build n8n

package delegation

import (
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/belay-engine/belay/internal/fleet"
	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/standin"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/model/item"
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
	run.id, run.path = belay.Deploy(sketch.Chain(sketch.Webhook("crash", "onReceived"), sketch.Rows(), write).JSON()), "/webhook/crash"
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

// expectDoubt returns the dead letter's id and the key of its write in doubt.
func (run interrupted) expectDoubt() (letter, key string) {
	run.t.Helper()
	ended := run.belay.Ended(run.id, 1)[0]
	if ended.Text("code") != "outcome_unknown" || ended.Text("inDoubt") != "1" {
		run.t.Fatalf("ended with code %q and %s in doubt: %s", ended.Text("code"), ended.Text("inDoubt"), ended.Text("message"))
	}
	run.expectSent("ann", "bob")
	letter = "dead-letters/" + ended.Text("id")
	testbed.Eventually(run.t, "the dead letter", func() bool { return run.belay.Ask(http.MethodGet, letter, "").Status == http.StatusOK })
	return letter, item.AsObject(item.AsArray(ended.Get("doubts"))[0]).Text("key")
}

// settleAndReplay says that the write took effect, after which a replay must succeed.
func (run interrupted) settleAndReplay(letter, key string) {
	run.t.Helper()
	run.belay.API(http.MethodPost, letter+"/settle", `{"keys":["`+key+`"],"done":true}`)
	replay := run.belay.API(http.MethodPost, letter+"/replay", `{"wait":true}`)
	if item.Text(item.At(replay, "execution", "status")) != "success" {
		run.t.Fatalf("the replay gave %s", item.JSON(replay))
	}
}

func TestKillingTheWorker(t *testing.T) {
	peer, processes := newPeer(t), &fleet.Fleet{Dir: t.TempDir()}
	defer processes.Close()
	program := filepath.Join(t.TempDir(), "belay")
	if output, err := exec.Command("go", "build", "-o", program, "../../cmd/belay").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	env := []string{"BELAY_API_KEY=" + testbed.Key, "BELAY_N8N_URL=" + peer.URL, "BELAY_N8N_API_KEY=" + peer.key}
	process := must(processes.Belay("belay", "", env, program, "serve", "--data", processes.DataDir("belay")))
	start := func() {
		if err := process.Start(); err != nil {
			t.Fatal(err)
		}
	}
	start()
	belay := testbed.Client{T: t, URL: "http://" + process.Address}
	run := interrupt(t, belay, process.Kill)
	defer func() {
		// Only this run's helper names its stand-in.
		for w, err := range peer.Workflows(t.Context(), "Belay helper: Sketch / Node") {
			if strings.Contains(item.JSON(must(w, err).Source), run.api.URL+"/") {
				_ = peer.DeleteWorkflow(t.Context(), w.ID)
			}
		}
	}()
	start()
	run.settleAndReplay(run.expectDoubt())
	run.expectSent("ann", "bob", "cy")
}
