package agents

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/standin"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/server"
)

// desk is a server as an operator uses it, and the API with its workflows' model and tool.
type desk struct {
	*testing.T
	testbed.Served
	dir      string
	operator *client.Client
	upstream testbed.Upstream
	// refundFails is a status with which refunds fail, or hangsUp.
	refundFails atomic.Int32
}

const hangsUp = -1

func newDesk(t *testing.T, rules ...string) *desk {
	t.Parallel()
	d := &desk{T: t, dir: t.TempDir(), upstream: testbed.NewUpstream(t)}
	d.upstream.Intercept = func(w http.ResponseWriter, r *http.Request, _ standin.Call) bool {
		status := int(d.refundFails.Load())
		if r.URL.Path != "/refund" || status == 0 {
			return false
		}
		if status == hangsUp {
			panic(http.ErrAbortHandler)
		}
		w.WriteHeader(status)
		return true
	}
	d.serve()
	d.API(http.MethodPost, "credentials", sketch.ClerkCredential)
	d.govern(rules...)
	return d
}

func (d *desk) serve(options ...func(*server.Options)) {
	d.Served = testbed.Serve(d.T, append(options, func(o *server.Options) { o.DataDir = d.dir })...)
	var err error
	d.operator, err = client.New(d.URL, testbed.Key)
	d.check(err)
}

func (d *desk) restart(options ...func(*server.Options)) {
	d.Server.Shutdown(d.Context())
	d.serve(options...)
}

func (d *desk) check(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

// is compares how two values print.
func (d *desk) is(what string, got, want any) {
	d.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		d.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func (d *desk) has(what, text, part string) {
	d.Helper()
	if !strings.Contains(text, part) {
		d.Fatalf("%s: %q lacks %q", what, text, part)
	}
}

// govern returns the notes on the rules.
func (d *desk) govern(rules ...string) []string {
	d.Helper()
	source := "rules:\n"
	for i, rule := range rules {
		source += "- {name: rule" + strconv.Itoa(i) + ", " + rule + "}\n"
	}
	change, err := d.operator.SavePolicies(d.Context(), client.PoliciesRequest{Source: &source})
	d.check(err)
	return change.Notes
}

// behindHook is a workflow whose webhook answers at once.
func behindHook(nodes ...sketch.Node) *sketch.Workflow {
	return sketch.Series(append([]sketch.Node{sketch.Webhook("in", "onReceived")}, nodes...)...)
}

func (d *desk) refunding() *sketch.Workflow {
	return behindHook(sketch.Clerk("{}")).Serving(d.upstream.URL, sketch.RefundScript)
}

// start deploys a workflow, and calls it with three rows.
func (d *desk) start(w *sketch.Workflow) client.ID {
	d.Helper()
	d.Deploy(w.JSON())
	id, err := client.ParseID(d.Send(http.MethodPost, "/webhook/in", `{"rows":[{"n":1},{"n":2},{"n":3}]}`).Header.Get(client.ExecutionHeader))
	d.check(err)
	return id
}

func (d *desk) ends(id client.ID, status client.Status) (e client.Execution) {
	d.Helper()
	testbed.Eventually(d.T, "the end", func() bool {
		e, _ = d.operator.Execution(d.Context(), id)
		return e.Status.Ended()
	})
	d.is("the status, with the message "+e.Message, e.Status, status)
	return e
}

func (d *desk) letter(id client.ID) (letter client.DeadLetterDetails) {
	d.Helper()
	testbed.Eventually(d.T, "the dead letter", func() bool {
		letter, _ = d.operator.DeadLetter(d.Context(), id)
		return letter.State == client.LetterOpen
	})
	return letter
}

func (d *desk) replay(id client.ID, options string) client.ID {
	d.Helper()
	d.letter(id)
	replay, err := client.ParseID(d.API(http.MethodPost, "dead-letters/"+id.String()+"/replay", options).Text("id"))
	d.check(err)
	return replay
}

// asked waits until so many calls await approval.
func (d *desk) asked(count int) (approvals []client.Approval) {
	d.Helper()
	testbed.Eventually(d.T, fmt.Sprint(count, " calls to approve"), func() bool {
		approvals = nil
		for approval, err := range d.operator.Approvals(d.Context(), client.Filter{}) {
			d.check(err)
			approvals = append(approvals, approval)
		}
		return len(approvals) == count
	})
	return approvals
}

func (d *desk) approve(approval client.Approval) {
	d.Helper()
	_, err := d.operator.Approve(d.Context(), approval.ID, "")
	d.check(err)
}

// sent counts the requests to a path, which is "/model" for any turn.
func (d *desk) sent(path string) int {
	return len(slices.DeleteFunc(d.upstream.Calls(), func(call standin.Call) bool { return call.Request.Text("path") != path }))
}

func clerkSaid(e client.Execution) string {
	return string(e.Data.ResultData.RunData["Clerk"][0].Data.Main[0][0].JSON)
}

// callsMade lists an execution's calls by their sub-nodes, with the code of each that failed.
func callsMade(calls []client.SubCall) (names []string) {
	for _, call := range calls {
		name := strings.Join(append(call.Within, call.SubNode), "/")
		if call.Error != nil {
			name += "!" + call.Error.Code
		}
		names = append(names, name)
	}
	return names
}
