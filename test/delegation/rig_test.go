//go:build n8n

package delegation

import (
	"context"
	"crypto/rand"
	"net/http"
	"os"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/n8n"
	"github.com/belay-engine/belay/pkg/server"
)

// peer is the n8n under test.
type peer struct {
	*n8n.Client
	key string
}

// newPeer is the n8n that the environment names. It must reach this machine's loopback.
func newPeer(t *testing.T) peer {
	t.Helper()
	key := os.Getenv("N8N_API_KEY")
	api, err := n8n.New(os.Getenv("N8N_URL"), key)
	if err != nil {
		t.Fatalf("set N8N_URL and N8N_API_KEY: %v", err)
	}
	return peer{api, key}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// serve starts a Belay that delegates to the peer, and removes its workflows there afterwards.
func (p peer) serve(t *testing.T, configure ...func(*server.Options)) testbed.Served {
	belay := testbed.Serve(t, append(configure, func(o *server.Options) { o.N8N.URL, o.N8N.APIKey = p.URL, p.key })...)
	t.Cleanup(func() {
		belay.Server.Close()
		if err := belay.Server.Delegator.RemoveAll(context.Background()); err != nil {
			t.Error(err)
		}
	})
	return belay
}

// credential creates one in n8n, and returns a node's setting for it.
func (p peer) credential(t *testing.T, credentialType, data string) string {
	name := "Belay test " + credentialType
	id := must(p.CreateCredential(t.Context(), n8n.NewCredential(name, credentialType, item.AsObject(must(item.Parse(data)))))).ID
	t.Cleanup(func() { _ = p.DeleteCredential(context.Background(), id) }) // not every release of n8n allows it
	return `{"credentials":{"` + credentialType + `":{"id":"` + id + `","name":"` + name + `"}}}`
}

// deploy activates a workflow in n8n until the returned function is called or the test ends.
func (p peer) deploy(t *testing.T, export string) (id string, remove func()) {
	id = must(p.CreateWorkflow(t.Context(), item.AsObject(must(item.Parse(export))))).ID
	remove = func() { _ = p.DeleteWorkflow(context.WithoutCancel(t.Context()), id) }
	t.Cleanup(remove)
	must(p.Activate(t.Context(), id))
	return id, remove
}

// hook is a webhook that answers with all the items of the last node.
func hook() (trigger sketch.Node, path string) {
	path = rand.Text()
	return sketch.New("In", "webhook", 2, `{"httpMethod":"POST","path":"`+path+`","responseMode":"lastNode","responseData":"allEntries"}`), "/webhook/" + path
}

func quote(text string) string { return item.JSON(item.String(text)) }

func expect[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// reachable gives Belay the public address that it listens on.
func reachable(o *server.Options) { o.PublicURL = "http://" + o.Listener.Addr().String() }

func awaitPark(belay testbed.Client, workflowID string) {
	testbed.Eventually(belay.T, "the park", func() bool { return len(belay.List("executions?status=waiting&workflowId="+workflowID)) > 0 })
}

// awaitLetter returns the path of an execution's dead letter.
func awaitLetter(belay testbed.Client, execution *item.Object) string {
	letter := "dead-letters/" + execution.Text("id")
	testbed.Eventually(belay.T, "the dead letter", func() bool { return belay.Ask(http.MethodGet, letter, "").Status == http.StatusOK })
	return letter
}

// replay returns the status with which a letter's replay ends.
func replay(belay testbed.Client, letter string) string {
	return item.Text(item.At(belay.API(http.MethodPost, letter+"/replay", `{"wait":true}`), "execution", "status"))
}
