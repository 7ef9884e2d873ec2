// Package guarantees holds Belay to its guarantees where retries, replays, stops
// and scripts meet. Each test drives `belay serve` as a user would.
package guarantees

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/server"
)

// rig is a server, its data folder, and the API that its workflows call.
type rig struct {
	*testing.T
	testbed.Served
	dir  string
	shop *shop
}

type option = func(*server.Options)

func newRig(t *testing.T, options ...option) *rig {
	t.Parallel()
	r := &rig{T: t, dir: t.TempDir(), shop: newShop(t)}
	r.serve(options...)
	return r
}

func (r *rig) serve(options ...option) {
	r.Served = testbed.Serve(r.T, append(options, func(o *server.Options) { o.DataDir = r.dir })...)
}

func (r *rig) restart(options ...option) {
	r.Server.Shutdown(r.Context())
	r.serve(options...)
}

func equal[T comparable](r *rig, what string, got, want T) {
	r.Helper()
	if got != want {
		r.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func (r *rig) eventually(what string, happened func() bool) {
	r.Helper()
	testbed.Eventually(r.T, what, happened)
}

func text(value item.Value, path ...string) string { return item.Text(item.At(value, path...)) }

func count(object *item.Object, list string) int { return len(item.AsArray(object.Get(list))) }

const carryOn = `{"onError":"continueRegularOutput"}`

func (r *rig) post(name, path string) sketch.Node {
	return sketch.Request(name, http.MethodPost, r.shop.URL+path)
}

// script is a Code node in which send(path) posts to the shop, and read(path) gets from it.
func (r *rig) script(name, code string) sketch.Node {
	return sketch.Code(name, fmt.Sprintf(`const send = (path) => this.helpers.httpRequest({ method: 'POST', url: '%[1]s' + path });
		const read = (path) => this.helpers.httpRequest({ url: '%[1]s' + path });
		%[2]s;
		return [{ json: {} }];`, r.shop.URL, code))
}

// approval waits for a call to the resume URL.
func approval(name string) sketch.Node { return sketch.New(name, "wait", 1.1, `{"resume":"webhook"}`) }

// ask sends the resume URL to the shop, as a mail to an approver would.
func (r *rig) ask(name string) sketch.Node {
	return r.post(name, "/ask?link={{ encodeURIComponent($execution.resumeUrl) }}")
}

// link waits for the shop to be sent its nth resume URL, counted from 1, and returns its path.
func (r *rig) link(n int) string {
	r.Helper()
	r.awaitCalls("/ask", n)
	_, path, _ := strings.Cut(r.shop.callsTo("/ask")[n-1].Query("link"), "/webhook-waiting/")
	return "/webhook-waiting/" + path
}

func (r *rig) click(link string) int { return r.Send(http.MethodGet, link, "").Status }

// detach starts a sub-workflow for each item, and does not wait for it.
func detach(name, workflowID string) sketch.Node {
	return sketch.New(name, "executeWorkflow", 1.1, `{"workflowId":{"value":"`+workflowID+`"},"mode":"each","options":{"waitForSubWorkflow":false}}`)
}

// hooked is a workflow behind the webhook "in", which answers at once.
func hooked(nodes ...sketch.Node) *sketch.Workflow {
	return sketch.Series(sketch.Webhook("in", "onReceived")).Branch("In", 0, nodes...)
}

// answering is hooked with a webhook that answers with the last node's item.
func answering(nodes ...sketch.Node) *sketch.Workflow {
	return sketch.Series(sketch.Webhook("in", "lastNode")).Branch("In", 0, nodes...)
}

func called(nodes ...sketch.Node) *sketch.Workflow {
	return sketch.Series(sketch.Called()).Branch("Called", 0, nodes...)
}

func (r *rig) deploy(w *sketch.Workflow) string {
	r.Helper()
	return r.Deploy(w.JSON())
}

func (r *rig) govern(rule string) {
	r.Helper()
	r.API(http.MethodPut, "policies", item.JSON(item.NewObject(1).SetText("source", "rules:\n  - {name: rule, "+rule+"}\n")))
}

func (r *rig) fire(body string, headers ...string) testbed.Reply {
	r.Helper()
	return r.Send(http.MethodPost, "/webhook/in", body, headers...)
}

// start calls the webhook, and returns the execution's id.
func (r *rig) start(body string) string {
	r.Helper()
	reply := r.fire(body)
	id := reply.Header.Get(client.ExecutionHeader)
	if id == "" {
		r.Fatalf("the webhook answered %d %s, with no execution", reply.Status, reply.Text)
	}
	return id
}

const threeRows = `{"rows":[{"n":1},{"n":2},{"n":3}]}`

// reaches waits for an execution to have a status, and fails at once if it ends with another.
func (r *rig) reaches(id, status string) {
	r.Helper()
	var execution *item.Object
	r.eventually("the status "+status, func() bool {
		execution = item.AsObject(r.Ask(http.MethodGet, "executions/"+id, "").JSON())
		return slices.Contains([]string{status, "success", "error", "canceled"}, execution.Text("status"))
	})
	equal(r, "the status, with the message "+execution.Text("message"), execution.Text("status"), status)
}

// executions waits until a workflow has so many executions in a status.
func (r *rig) executions(workflowID, status string, want int) {
	r.Helper()
	r.eventually(fmt.Sprint(want, " executions in the status ", status), func() bool {
		return len(r.List("executions?status="+status+"&workflowId="+workflowID)) == want
	})
}

func (r *rig) letters(want int) (letters []*item.Object) {
	r.Helper()
	r.eventually(fmt.Sprint(want, " dead letters"), func() bool {
		letters = r.List("dead-letters?limit=100")
		return len(letters) == want
	})
	return letters
}

// letter waits for an execution's dead letter.
func (r *rig) letter(id string) *item.Object {
	r.Helper()
	var reply testbed.Reply
	r.eventually("the dead letter", func() bool {
		reply = r.Ask(http.MethodGet, "dead-letters/"+id, "")
		return reply.Status == http.StatusOK
	})
	return item.AsObject(reply.JSON())
}

// replay starts a dead letter's replay, and returns the new execution's id.
func (r *rig) replay(id, options string) string {
	r.Helper()
	r.letter(id)
	return r.API(http.MethodPost, "dead-letters/"+id+"/replay", options).Text("id")
}

func (r *rig) settle(id string, done bool) testbed.Reply {
	return r.Ask(http.MethodPost, "dead-letters/"+id+"/settle", fmt.Sprintf(`{"done":%t}`, done))
}

func (r *rig) stopAll(workflowID string) *item.Object {
	r.Helper()
	return r.API(http.MethodPost, "executions/stop", `{"status":["running","waiting"],"workflowId":"`+workflowID+`"}`)
}

func (r *rig) awaitCalls(path string, want int) {
	r.Helper()
	r.eventually(fmt.Sprint(want, " calls to ", path), func() bool { return len(r.shop.callsTo(path)) >= want })
}

// took checks all that has taken effect at the shop. The calls may have come in any order.
func (r *rig) took(want ...string) {
	r.Helper()
	slices.Sort(want)
	equal(r, "the effects", strings.Join(r.shop.effects(), ", "), strings.Join(want, ", "))
}
