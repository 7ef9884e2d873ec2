package api_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/pkg/client"
)

func (b *bed) replayAll(request client.ReplayAllRequest) client.Progress {
	b.t.Helper()
	reports := 0
	last := must(b.api.ReplayAll(b.t.Context(), request, func(client.Progress) { reports++ }))
	equal(b.t, "the reports: the first, one for each letter and the last", reports, last.Reached()+2)
	return last
}

func TestLettersAreFilteredGroupedAndDiscarded(t *testing.T) {
	b := newBed(t)
	id := b.Deploy(rows(b.post("Charge", "/charge"), b.post("Ship", "/ship")).JSON())
	b.fail(map[string]int{"/charge 1": 503, "/charge 2": 503, "/charge 3": 400, "/ship 4": 503})
	for n := 1; n <= 4; n++ {
		b.start(n)
		b.letters(n)
		time.Sleep(2 * time.Millisecond) // the filters tell milliseconds apart
	}
	letters := b.letters(4)
	for filter, want := range map[client.Filter]int{
		{WorkflowID: id}: 4, {WorkflowID: "other"}: 0, {Node: "Ship"}: 1, {Code: "http_503"}: 3, {Node: "Charge", Code: "http_503"}: 2,
		{VersionID: letters[0].VersionID}: 4, {VersionID: "other"}: 0, {Since: letters[1].FailedAt}: 2, {Until: letters[1].FailedAt}: 3,
	} {
		if got := len(all(b.api.DeadLetters(t.Context(), filter))); got != want {
			t.Errorf("%+v selects %d, want %d", filter, got, want)
		}
	}
	equal(t, "the letters, a page each", len(b.List("dead-letters?limit=1")), 4)
	groups := all(b.api.Groups(t.Context(), client.Filter{}))
	equal(t, "the groups", []any{len(groups), groups[0].Node, groups[0].Code, groups[0].Count}, []any{3, "Charge", "http_503", 2})

	for _, body := range []string{"", `{}`, `{"workflow":"misspelt"}`} {
		equal(t, "discarding with "+body, b.Ask(http.MethodPost, "dead-letters/discard", body).Status, http.StatusBadRequest)
	}
	equal(t, "a replay of an empty list", b.replayAll(client.ReplayAllRequest{Selection: client.Selection{IDs: []client.ID{}}}).Total, 0)
	request := client.DiscardRequest{Selection: client.Selection{Filter: client.Filter{Code: "http_503"}}, DryRun: true}
	equal(t, "a dry run", must(b.api.Discard(t.Context(), request)).Discarded, 3)
	request.DryRun = false
	equal(t, "discarded", must(b.api.Discard(t.Context(), request)).Discarded, 3)
	path := "dead-letters/" + b.letters(1)[0].ID.String()
	b.checked(http.MethodDelete, path, "", http.StatusOK)
	b.checked(http.MethodGet, path, "", http.StatusNotFound)
}

func TestBulkReplayKeepsItsRateAndSkipsUnsettledWrites(t *testing.T) {
	b := newBed(t)
	b.Deploy(rows(b.post("Charge", "/charge")).JSON())
	b.fail(map[string]int{"/charge 0": hangUp})
	b.start(0)
	b.letters(1)
	b.fail(map[string]int{"/charge": 503})
	for n := 1; n <= 8; n++ {
		b.start(n)
	}
	b.letters(9)
	b.fail(nil)

	dry := b.replayAll(client.ReplayAllRequest{DryRun: true})
	equal(t, "a dry run", []int{dry.Total, dry.Ready, dry.Skipped, len(b.calls())}, []int{9, 8, 1, 9})

	began := time.Now()
	done := b.replayAll(client.ReplayAllRequest{Rate: 20})
	equal(t, "the replay", []any{done.Resolved, done.Skipped, done.Stopped, len(b.calls())}, []any{8, 1, "", 17})
	if took := time.Since(began); took < 7*50*time.Millisecond {
		t.Errorf("8 replays at 20 a second took %v", took)
	}
	must(b.api.Settle(t.Context(), b.letters(1)[0].ID, nil, false))
	equal(t, "resolved once settled", b.checked(http.MethodPost, "dead-letters/replay", "{}", http.StatusOK).Text("resolved"), "1")
}

func TestBulkReplayStopsWhenItsReplaysKeepFailing(t *testing.T) {
	b := newBed(t)
	b.Deploy(rows(b.post("Charge", "/charge")).JSON())
	b.fail(map[string]int{"/charge": 503})
	for n := range 10 {
		b.start(n)
	}
	b.letters(10)
	done := b.replayAll(client.ReplayAllRequest{Rate: 1000, MaxFailures: 3})
	equal(t, "the replay", []any{done.Failed, done.Reached(), done.Stopped != "", len(b.calls())}, []any{3, 3, true, 13})

	// Those that failed again are now the latest, so they do not hold up the rest.
	tried := map[client.ID]bool{}
	for _, outcome := range append(done.Outcomes, b.replayAll(client.ReplayAllRequest{Rate: 1000, MaxFailures: 3}).Outcomes...) {
		tried[outcome.ID] = true
	}
	equal(t, "the letters tried", len(tried), 6)
}

func TestRecoveringFromABadRelease(t *testing.T) {
	b := newBed(t)
	release := func(seconds float64, path string) string {
		return rows(b.post("Reserve", "/reserve"), sketch.Wait("Pause", seconds), b.post("Charge", path)).JSON()
	}
	id := b.Deploy(release(3600, "/good"))
	b.start(1)
	good := b.executions(id, client.Waiting, 1)[0]
	bad := b.API(http.MethodPut, "workflows/"+id, release(3, "/bad")).Text("versionId")
	b.start(2)
	b.start(3)
	b.executions(id, client.Waiting, 3)

	request := client.StopAllRequest{Status: []client.Status{client.Running, client.Waiting}, WorkflowID: id, VersionID: bad}
	equal(t, "stopped", must(b.api.StopAll(t.Context(), request)).Stopped, 2)
	equal(t, "the version rolled back to", *must(b.api.Rollback(t.Context(), id)).ActiveVersionID, good.WorkflowVersionID)
	equal(t, "the letters' version", b.letters(2)[0].VersionID, bad)

	done := b.replayAll(client.ReplayAllRequest{
		Selection: client.Selection{Filter: client.Filter{VersionID: bad}}, ReplayOptions: client.ReplayOptions{LoadWorkflow: true},
	})
	equal(t, "resolved", done.Resolved, 2)
	equal(t, "the calls", b.calls(), []string{"/good 2", "/good 3", "/reserve 1", "/reserve 2", "/reserve 3"})
	equal(t, "the good release's execution", b.executions(id, client.Waiting, 1)[0].ID, good.ID)
}
