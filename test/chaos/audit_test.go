package chaos

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/belay-engine/belay/internal/fleet"
	"github.com/belay-engine/belay/internal/standin"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/model/item"
)

// resumesWithin is how soon a killed worker's executions must go on elsewhere.
const resumesWithin = 15 * time.Second

func (r *rig) wantResumed(killed time.Time, call standin.Call) {
	r.Helper()
	took := call.At.Sub(killed).Round(100 * time.Millisecond)
	if r.Logf("resumed after %v", took); took > resumesWithin {
		r.Errorf("that is over %v", resumesWithin)
	}
}

// status is empty for an execution that cannot be read now.
func (r *rig) status(id string) string {
	r.Helper()
	return item.AsObject(r.api.Ask(http.MethodGet, "executions/"+id, "").JSON()).Text("status")
}

func (r *rig) awaitStatus(id, want string) {
	r.Helper()
	var status string
	testbed.Eventually(r, "execution "+id+" to be "+want, func() bool {
		status = r.status(id)
		return status == want || status == "success" || status == "error"
	})
	if status != want {
		r.Fatalf("execution %s ended as %s, want %s:\n%.2000s", id, status, want, r.api.Ask(http.MethodGet, "dead-letters/"+id, "").Text)
	}
}

// wantReported checks that an execution fails with a code, and gives a dead letter and one run of its error workflow.
func (r *rig) wantReported(id, code string) {
	r.Helper()
	r.awaitStatus(id, "error")
	var alerts []standin.Call
	var letter testbed.Reply
	testbed.Eventually(r, "the alert and the dead letter of execution "+id, func() bool {
		alerts = slices.DeleteFunc(r.calls("alert"), func(call standin.Call) bool { return call.Query("failed") != id })
		letter = r.api.Ask(http.MethodGet, "dead-letters/"+id, "")
		return len(alerts) > 0 && letter.Status == http.StatusOK
	})
	if !sameKey(alerts) {
		r.Errorf("execution %s alerted twice", id)
	}
	if alerts[0].Query("code") != code || !strings.Contains(letter.Text, `"`+code+`"`) {
		r.Errorf("execution %s failed with %q, want %s; its dead letter is %s", id, alerts[0].Query("message"), code, letter.Text)
	}
}

func sameKey(calls []standin.Call) bool {
	return !slices.ContainsFunc(calls, func(call standin.Call) bool {
		return call.IdempotencyKey == "" || call.IdempotencyKey != calls[0].IdempotencyKey
	})
}

// wantCalls checks that a step of one execution was called so many times, always with one key.
func (r *rig) wantCalls(id, step string, count int) {
	r.Helper()
	calls := groupBy(r.calls(step), "execution")[id]
	if len(calls) != count || !sameKey(calls) {
		r.Errorf("execution %s called %s %d times, want %d; one key: %v", id, step, len(calls), count, sameKey(calls))
	}
}

func groupBy(calls []standin.Call, parameter string) map[string][]standin.Call {
	groups := map[string][]standin.Call{}
	for _, call := range calls {
		groups[call.Query(parameter)] = append(groups[call.Query(parameter)], call)
	}
	return groups
}

// wantOutage checks that the processes live but are not ready, and that webhooks get a quick 503.
func (r *rig) wantOutage(processes ...*fleet.Process) {
	r.Helper()
	for _, p := range processes {
		testbed.Eventually(r, p.Name+" to fail its readiness", func() bool { return !p.Ready() })
		if reply := r.client(p).Send(http.MethodGet, "/healthz", ""); reply.Status != http.StatusOK {
			r.Errorf("%s is not alive: %d", p.Name, reply.Status)
		}
	}
	began := time.Now()
	reply := r.api.Send(http.MethodPost, "/webhook/"+carefulPath, `{"order":-1}`)
	if took := time.Since(began); reply.Status != http.StatusServiceUnavailable || reply.Header.Get("Retry-After") == "" || took > 2*time.Second {
		r.Errorf("the webhook answered %d %s after %v, want a quick 503 with Retry-After", reply.Status, reply.Text, took)
	}
}

// wantRefusal checks that a program exits without getting ready, and says why.
func (r *rig) wantRefusal(p *fleet.Process, reason string) {
	r.Helper()
	if err := p.Start(); err == nil || !strings.Contains(err.Error(), "exit status 1") || !strings.Contains(p.LogTail(), reason) {
		r.Errorf("%s gave %v, want a refusal that says %q", p.Name, err, reason)
	}
}
