package console_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/standin"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/model/item"
)

// scene is a server, an API for its workflows to call, and a browser that is signed in.
type scene struct {
	browser
	served   testbed.Served
	upstream string
}

const declined = `{"error":{"message":"The card was declined.","code":"card_declined"}}`

// TestLargeAndUntidyExecutions has its parts share one server and one browser. The first needs a server that is still empty.
func TestLargeAndUntidyExecutions(t *testing.T) {
	t.Parallel()
	served, upstream := testbed.Serve(t), testbed.NewUpstream(t)
	upstream.Intercept = func(w http.ResponseWriter, r *http.Request, _ standin.Call) bool {
		switch r.URL.Path {
		case "/declined":
			http.Error(w, declined, http.StatusPaymentRequired)
		case "/dropped":
			panic(http.ErrAbortHandler)
		default:
			return false
		}
		return true
	}
	b := newBrowser(t)
	b.onLaptop()
	b.signIn(served.URL, testbed.Key)
	for _, part := range []struct {
		name string
		play func(scene)
	}{
		{"an empty overview", anEmptyOverviewSaysHowToDeploy},
		{"finding", oneExecutionIsFoundAmongThousands},
		{"the chart", theOverviewsLinksOpenWhatItCounts},
		{"a large run", aLargeRunOpensOnItsFailure},
		{"sub-workflows", subWorkflowsAreListedWithTheFailedOneFirst},
		{"doubts", manyWritesInDoubtAreSettledTogether},
		{"causes", causesAreReadable},
		{"a retry", aRetryIsNotClaimedBeforeItHappens},
		{"a script", aRunningScriptIsUnderWayAndThenStopped},
		{"a pause", aPauseSaysWhatItHolds},
		{"held keys and undos", heldKeysAndUndosAreShown},
		{"odd names", oddNamesStayTextAndOddAddressesOpen},
		{"long names", aLongNameOnTheCanvasIsCutOnce},
		{"the audit log", theAuditLogIsReadableAndFiltered},
	} {
		t.Run(part.name, func(t *testing.T) {
			part.play(scene{b.with(t), testbed.Served{Client: served.With(t), Server: served.Server}, upstream.URL})
		})
	}
}

func (s scene) visit(path string) {
	s.t.Helper()
	s.open(s.served.URL + "/console/" + path)
}

func named(name string, w *sketch.Workflow) string {
	return strings.Replace(w.JSON(), `"Sketch"`, item.JSON(item.String(name)), 1)
}

// deploy publishes a chain behind a webhook, whose path is the workflow's name.
func (s scene) deploy(name string, nodes ...sketch.Node) string {
	return s.served.Deploy(named(name, sketch.Series(append([]sketch.Node{sketch.Webhook(name, "onReceived")}, nodes...)...)))
}

func (s scene) post(name, path string) sketch.Node {
	return sketch.Request(name, http.MethodPost, s.upstream+path)
}

func (s scene) govern(rules ...string) {
	s.served.API(http.MethodPut, "policies", `{"source":`+item.JSON(item.String("rules: ["+strings.Join(rules, ",")+"]"))+`}`)
}

func (s scene) fire(name, body string) { s.served.Send(http.MethodPost, "/webhook/"+name, body) }

// await returns the id of a workflow's latest execution with a status, once there is one.
func (s scene) await(workflowID, status string) string {
	return s.first("executions?status=" + status + "&workflowId=" + workflowID)
}

func (s scene) letter(workflowID string) string {
	return s.first("dead-letters?workflowId=" + workflowID)
}

func (s scene) first(path string) string {
	s.t.Helper()
	var found []*item.Object
	testbed.Eventually(s.t, path, func() bool { found = s.served.List(path); return len(found) > 0 })
	return found[0].Text("id")
}

// rows is a webhook's body, with what each gives for every index.
func rows(count int, each func(int) string) string {
	list := make([]string, count)
	for i := range list {
		list[i] = each(i)
	}
	return `{"rows":[` + strings.Join(list, ",") + `]}`
}

func numbered(i int) string { return fmt.Sprintf(`{"n":%d}`, i) }

// asNumber fails on each item whose field is not a number.
func asNumber(name, field string) sketch.Node {
	assignment := fmt.Sprintf(`{"name":%q,"type":"number","value":"={{ $json.%s }}"}`, field, field)
	return sketch.New(name, "set", 3.4, `{"includeOtherFields":true,"assignments":{"assignments":[`+assignment+`]}}`)
}
