package guarantees

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/model/item"
)

func TestALetterRefusesActionsThatWouldCrossItsReplay(t *testing.T) {
	r := newRig(t)
	r.shop.fail("/charge", hangUp, hangUp)
	r.deploy(hooked(r.post("Charge", "/charge").Retrying(2, 10)))
	id := r.start("{}")
	equal(r, "the state", r.letter(id).Text("state"), "open")
	release := r.shop.stall("/charge")
	replay := r.replay(id, "{}")

	equal(r, "a discard", r.Ask(http.MethodDelete, "dead-letters/"+id, "").Status, http.StatusConflict)
	equal(r, "a settlement", r.settle(id, true).Status, http.StatusConflict)
	equal(r, "a replay with other options", r.Ask(http.MethodPost, "dead-letters/"+id+"/replay", `{"loadWorkflow":true}`).Status, http.StatusConflict)
	equal(r, "a bulk discard", item.JSON(r.API(http.MethodPost, "dead-letters/discard", `{"all":true}`)), `{"discarded":0,"replaying":1}`)
	equal(r, "the letter", r.letter(id).Text("state")+" "+r.letter(id).Text("replayId"), "replaying "+replay)
	r.eventually("the list to show the state", func() bool { return r.letters(1)[0].Text("state") == "replaying" })
	release()
	r.reaches(replay, "success")
	r.letters(0)
}

func TestALetterCanBeDiscardedOnceItsReplayIsStopped(t *testing.T) {
	r := newRig(t)
	r.shop.fail("/charge", 503)
	r.deploy(hooked(r.post("Charge", "/charge"), sketch.Wait("Day", 86400)))
	id := r.start("{}")
	replay := r.replay(id, "{}")
	r.reaches(replay, "waiting")
	equal(r, "a discard", r.Ask(http.MethodDelete, "dead-letters/"+id, "").Status, http.StatusConflict)
	r.API(http.MethodPost, "executions/"+replay+"/stop", "")
	r.reaches(replay, "canceled")
	equal(r, "the state", r.API(http.MethodDelete, "dead-letters/"+id, "").Text("state"), "discarded")
	r.restart()
	r.letters(0)
}

func TestAWriteUnderABusinessKeyIsNotListedAsARepeat(t *testing.T) {
	r := newRig(t)
	r.govern(`match: {node: Charge}, idempotency: {key: "{{ $json.body.n }}"}`)
	r.shop.fail("/ship", 503)
	r.deploy(hooked(r.post("Charge", "/charge"), r.post("Mail", "/mail"), r.post("Ship", "/ship")))
	id := r.start(`{"n":7}`)
	r.letter(id)
	replay := r.API(http.MethodPost, "dead-letters/"+id+"/replay", `{"from":"Charge","confirm":true}`)
	nodes := func(list string) (names string) {
		for _, effect := range item.AsArray(replay.Get(list)) {
			names += text(effect, "node") + " "
		}
		return names
	}
	equal(r, "the repeats", strings.ReplaceAll(nodes("repeats"), "Ship ", ""), "Mail ")
	equal(r, "the keyed writes", nodes("keyed"), "Charge ")
	r.reaches(replay.Text("id"), "success")
	r.took("/charge", "/mail", "/mail", "/ship")
}

func TestADoubtMustBeSettledBeforeAReplayAndThenShowsAsSettled(t *testing.T) {
	r := newRig(t)
	r.shop.fail("/charge", hangUp)
	alerts := r.deploy(sketch.Series(sketch.ErrorTrigger(), r.post("Alert", "/alert")))
	workflow := r.deploy(hooked(r.post("Charge", "/charge"), r.post("Ship", "/ship")).HandledBy(alerts))
	id := r.start("{}")
	r.letter(id)
	r.executions(alerts, "success", 1)
	t.Run("refused", func(t *testing.T) {
		for _, path := range []string{"dead-letters/" + id + "/replay", "executions/" + id + "/retry"} {
			if reply := r.With(t).Ask(http.MethodPost, path, "{}"); reply.Status != http.StatusConflict {
				t.Errorf("%s answered %d", path, reply.Status)
			}
		}
	})
	equal(r, "the answer to settling", r.settle(id, true).Status, http.StatusOK)
	r.reaches(r.replay(id, "{}"), "success")
	r.letters(0)
	doubts := item.AsArray(r.API(http.MethodGet, "executions/"+id+"?includeData=true", "").Get("doubts"))
	equal(r, "the first execution's doubts", len(doubts), 1)
	equal(r, "the word on it", text(doubts[0], "done"), "true")
	r.executions(workflow, "error", 1)
	r.took("/charge", "/alert", "/ship")
}

// audited waits for the outcome of the latest request to a path.
func (r *rig) audited(path string) (result string) {
	r.Helper()
	r.eventually("the audit entry", func() bool {
		for _, entry := range r.List("audit?limit=100") {
			if strings.HasSuffix(entry.Text("request"), path) {
				result = entry.Text("result")
				return text(entry, "status") == "200"
			}
		}
		return false
	})
	return result
}

func TestTheAuditLogCountsWhatAStoppedBulkReplayDid(t *testing.T) {
	const letters = 4
	r := newRig(t)
	r.deploy(hooked(r.post("Ship", "/flaky/1?n={{ $json.body.n }}")))
	for n := range letters {
		r.start(fmt.Sprintf(`{"n":%d}`, n))
	}
	r.letters(letters)
	ctx, leave := context.WithCancel(t.Context())
	defer leave()
	// At this rate the first replay starts at once, and the second in a quarter of an hour.
	request, _ := http.NewRequestWithContext(ctx, http.MethodPost, r.URL+"/api/v1/dead-letters/replay", strings.NewReader(`{"rate":0.001}`))
	request.Header.Set("X-N8N-API-KEY", testbed.Key)
	request.Header.Set("Accept", "application/x-ndjson")
	response, err := http.DefaultClient.Do(request)
	equal(r, "the request's error", err, nil)
	defer response.Body.Close()
	r.awaitCalls("/flaky/1", letters+1)
	leave()
	equal(r, "the entry", r.audited("/dead-letters/replay"), "of 4: 1 resolved, 0 failed, 0 waiting, 0 skipped")
	r.letters(letters - 1)
}

func TestTheAuditLogNamesTheVersionThatARollbackPublished(t *testing.T) {
	r := newRig(t)
	workflow := "workflows/" + r.deploy(hooked(sketch.NoOp("Good")))
	good := r.API(http.MethodGet, workflow, "").Text("versionId")
	r.API(http.MethodPut, workflow, hooked(sketch.NoOp("Bad")).JSON())
	r.API(http.MethodPost, workflow+"/rollback", "")
	result := r.audited("/rollback")
	equal(r, result+" names "+good, strings.Contains(result, good), true)
}

func TestCorrectedInputNeedsConfirmationPastAWriteUnderABusinessKey(t *testing.T) {
	r := newRig(t)
	r.govern(`match: {node: Charge}, idempotency: {key: "{{ $json.body.n }}"}`)
	r.shop.fail("/ship", 400)
	r.deploy(hooked(r.post("Charge", "/charge?n={{ $json.body.n }}"), r.post("Ship", "/ship")))
	id := r.start(`{"n":7}`)
	r.letter(id)
	equal(r, "a replay with another key", r.Ask(http.MethodPost, "dead-letters/"+id+"/replay", `{"input":{"body":{"n":8}}}`).Status, http.StatusConflict)
	r.reaches(r.replay(id, `{"input":{"body":{"n":8}},"confirm":true}`), "success")
	r.took("/charge 7", "/charge 8", "/ship")
}
