package api_test

import (
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/model/item"
)

var resume = client.ReplayOptions{}

func TestALetterHoldsAllThatAReplayNeedsAfterHistoryHasGone(t *testing.T) {
	b := newBed(t)
	id := b.Deploy(rows(b.post("Reserve", "/reserve"), b.post("Charge", "/charge").Retrying(2, 10), b.post("Ship", "/ship")).JSON())
	b.fail(map[string]int{"/charge 2": 503})
	b.start(1, 2, 3)
	letter := b.letters(1)[0]
	version := must(b.api.Workflow(t.Context(), id)).VersionID
	must(b.api.DeleteWorkflow(t.Context(), id))
	_, err := b.api.Execution(t.Context(), letter.ID)
	refused(t, err, client.ErrNotFound)

	held := must(b.api.DeadLetter(t.Context(), letter.ID))
	equal(t, "the cause", []string{held.VersionID, held.Node, held.Code}, []string{version, "Charge", "http_503"})
	equal(t, "the failed items", len(held.FailedItems), 1)
	equal(t, "the failed item", held.FailedItems[0].Place, client.Place{Node: "Charge", Item: 1})
	equal(t, "it is the second row", strings.Contains(string(held.FailedItems[0].JSON), `"n":"2"`), true)
	equal(t, "the tries", len(held.Attempts), 2)
	equal(t, "the delays", []*int64{held.Attempts[0].DelayMillis, held.Attempts[1].DelayMillis}, []*int64{new(int64(10)), nil})

	b.fail(nil)
	replay := must(b.api.Replay(t.Context(), letter.ID, client.ReplayRequest{Wait: true}))
	equal(t, "the replay's status", replay.Execution.Status, client.Success)
	equal(t, "the calls", b.calls(), []string{
		"/charge 1", "/charge 2", "/charge 2", "/charge 2", "/charge 3", "/reserve 1", "/reserve 2", "/reserve 3", "/ship 1", "/ship 2", "/ship 3",
	})
	equal(t, "the keys of the repeated call", len(b.keys("/charge 2")), 1)
	equal(t, "the letters left", len(all(b.api.DeadLetters(t.Context(), client.Filter{}))), 0)
}

func TestAFailedReplayUpdatesItsLetterAndAlertsAgain(t *testing.T) {
	b := newBed(t)
	handler := b.Deploy(sketch.Series(sketch.ErrorTrigger()).JSON())
	b.Deploy(rows(b.post("Charge", "/charge"), b.post("Ship", "/ship")).HandledBy(handler).JSON())
	b.fail(map[string]int{"/charge": 503})
	b.start(1)
	first := b.letters(1)[0]

	b.fail(map[string]int{"/ship": 500})
	second := b.retry(first.ID, resume, client.Failed)
	letter := b.letters(1)[0]
	equal(t, "the letter", []any{letter.ID, letter.ExecutionID, letter.Node, letter.Replays}, []any{first.ID, second.ID, "Ship", 1})

	alerts := b.Ended(handler, 2)
	alert := item.At(item.AsArray(item.AsArray(item.At(item.AsArray(item.At(alerts[1], "data", "resultData", "runData", "Error Trigger"))[0], "data", "main"))[0])[0], "json", "execution")
	told := item.AsObject(alert)
	equal(t, "the second alert", []string{told.Text("id"), told.Text("mode"), told.Text("retryOf")}, []string{second.ID.String(), "retry", first.ID.String()})
	equal(t, "the links", []string{alerts[1].Text("id"), alerts[1].Text("handlerOf")}, []string{second.HandlerID.String(), second.ID.String()})
	equal(t, "its url", told.Text("url"), b.URL+"/workflow/"+second.WorkflowID+"/executions/"+second.ID.String())

	b.fail(nil)
	third := b.retry(first.ID, resume, client.Success)
	equal(t, "what it went on from", third.RetryOf, second.ID)
	equal(t, "retrySuccessId", must(b.api.Execution(t.Context(), second.ID)).RetrySuccessID, third.ID)
	equal(t, "the chain's tries", len(third.Attempts), 2)
	equal(t, "the calls", b.calls(), []string{"/charge 1", "/charge 1", "/ship 1", "/ship 1"})
	b.letters(0)
	_, err := b.api.Retry(t.Context(), first.ID, resume)
	refused(t, err, client.ErrConflict)
}

func TestReplayingTwiceAtOnceRunsOnce(t *testing.T) {
	b := newBed(t)
	b.Deploy(rows(b.post("Charge", "/charge")).JSON())
	b.fail(map[string]int{"/charge": 503})
	b.start(1)
	letter := b.letters(1)[0]
	b.fail(nil)
	var callers sync.WaitGroup
	for range 16 {
		callers.Go(func() {
			_, err := b.api.Replay(t.Context(), letter.ID, client.ReplayRequest{Wait: true})
			if err != nil && !errors.Is(err, client.ErrConflict) && !errors.Is(err, client.ErrNotFound) {
				t.Error(err)
			}
		})
	}
	callers.Wait()
	equal(t, "the calls", b.calls(), []string{"/charge 1", "/charge 1"})
}

func TestAChangedRequestNeedsConfirmation(t *testing.T) {
	for name, test := range map[string]struct {
		options client.ReplayOptions
		calls   []string
	}{
		"confirmed": {client.ReplayOptions{LoadWorkflow: true, Confirm: true}, []string{"/new 1", "/new 2", "/old 1", "/old 2", "/old 2"}},
		"skipped":   {client.ReplayOptions{LoadWorkflow: true, SkipChanged: true}, []string{"/new 2", "/old 1", "/old 2", "/old 2"}},
	} {
		for where, deploy := range placements() {
			t.Run(name+" "+where, func(t *testing.T) {
				b := newBed(t)
				change := deploy(b, b.post("Charge", "/old"))
				b.fail(map[string]int{"/old 2": 404})
				b.start(1, 2)
				id := b.letters(1)[0].ID
				change(b.post("Charge", "/new"))

				b.retry(id, resume, client.Failed) // the version that ran
				equal(t, "the repeats", b.unconfirmed(id, client.ReplayOptions{LoadWorkflow: true}), []string{"Charge 0"})
				b.retry(id, test.options, client.Success)
				equal(t, "the calls", b.calls(), test.calls)
				equal(t, "a refused call's keys", len(b.keys("/old 2")), 2)
			})
		}
	}
}

// placements deploy nodes in the called workflow itself, or further down. They return a way to publish other nodes in their place.
func placements() map[string]func(*bed, ...sketch.Node) func(...sketch.Node) {
	child := func(nodes ...sketch.Node) *sketch.Workflow {
		return sketch.Series(append([]sketch.Node{sketch.Called()}, nodes...)...)
	}
	at := func(depth int) func(*bed, ...sketch.Node) func(...sketch.Node) {
		return func(b *bed, nodes ...sketch.Node) func(...sketch.Node) {
			shape := rows
			if depth > 0 {
				shape = child
			}
			id := b.Deploy(shape(nodes...).JSON())
			if called := id; depth > 0 {
				for range depth - 1 {
					called = b.Deploy(child(sketch.Call("Call", called, "once")).JSON())
				}
				b.Deploy(rows(sketch.Call("Call", called, "once")).JSON())
			}
			return func(nodes ...sketch.Node) { b.API(http.MethodPut, "workflows/"+id, shape(nodes...).JSON()) }
		}
	}
	return map[string]func(*bed, ...sketch.Node) func(...sketch.Node){"at the top": at(0), "in a child": at(1), "in a grandchild": at(2)}
}

func TestAReplayOnThePublishedVersionRunsItsLaterNodes(t *testing.T) {
	for where, deploy := range placements() {
		t.Run(where, func(t *testing.T) {
			b := newBed(t)
			change := deploy(b, b.post("Reserve", "/reserve"), b.post("Charge", "/charge"))
			b.fail(map[string]int{"/charge 2": 503})
			b.start(1, 2)
			id := b.letters(1)[0].ID
			b.fail(nil)

			change(b.post("Reserve", "/reserve"), b.post("Renamed", "/charge"))
			_, err := b.api.Retry(t.Context(), id, client.ReplayOptions{LoadWorkflow: true})
			refused(t, err, client.ErrConflict)
			equal(t, "the refusal names the node", strings.Contains(err.Error(), `"Charge"`), true)

			change(b.post("Reserve", "/reserve"), b.post("Charge", "/charge"), b.post("Ship", "/ship"))
			b.retry(id, client.ReplayOptions{LoadWorkflow: true}, client.Success)
			equal(t, "the calls", b.calls(), []string{"/charge 1", "/charge 2", "/charge 2", "/reserve 1", "/reserve 2", "/ship 1", "/ship 2"})
		})
	}
}

func TestAFailedChildIsReplayedThroughItsParent(t *testing.T) {
	b := newBed(t)
	child := b.Deploy(sketch.Series(sketch.Called(), b.post("Reserve", "/reserve"), b.post("Charge", "/charge")).JSON())
	b.Deploy(rows(sketch.Call("Call", child, "each")).JSON())
	b.fail(map[string]int{"/charge 2": 503})
	b.start(1, 2, 3)
	letter := must(b.api.DeadLetter(t.Context(), b.letters(1)[0].ID))
	failed := b.executions(child, client.Failed, 1)[0]
	equal(t, "the child's parent", failed.ParentID, letter.ID)
	equal(t, "the parent's second child", letter.Data.ResultData.RunData["Call"][0].SubExecutions[1], failed.ID)
	equal(t, "where the item failed", letter.FailedItems[0].Error.Node, "Charge")

	b.fail(nil)
	_, err := b.api.Retry(t.Context(), failed.ID, resume)
	refused(t, err, client.ErrConflict)
	b.retry(letter.ID, resume, client.Success)
	equal(t, "the calls", b.calls(), []string{"/charge 1", "/charge 2", "/charge 2", "/charge 3", "/reserve 1", "/reserve 2", "/reserve 3"})
}

func TestAnyExecutionCanRunAgainFromAnEarlierNode(t *testing.T) {
	b := newBed(t)
	id := b.Deploy(rows(b.post("Reserve", "/reserve"), sketch.Request("Look", "GET", b.upstream.URL+"/look?n={{ $json.query.n }}"), b.post("Charge", "/charge")).JSON())
	b.start(1, 2)
	done := b.executions(id, client.Success, 1)[0]

	_, err := b.api.Retry(t.Context(), done.ID, client.ReplayOptions{From: "Nowhere"})
	refused(t, err, client.ErrConflict)
	equal(t, "the repeats", b.unconfirmed(done.ID, client.ReplayOptions{From: "Look"}), []string{"Charge 0", "Charge 1"})
	plan := must(b.api.PlanRetry(t.Context(), done.ID, client.ReplayOptions{From: "In", Confirm: true}))
	equal(t, "a dry run from the trigger", []any{plan.Started, len(plan.Repeats)}, []any{false, 4})

	b.retry(done.ID, client.ReplayOptions{From: "Look", Confirm: true}, client.Success)
	equal(t, "the calls", b.calls(), []string{
		"/charge 1", "/charge 1", "/charge 2", "/charge 2", "/look 1", "/look 1", "/look 2", "/look 2", "/reserve 1", "/reserve 2",
	})
	equal(t, "a confirmed repeat's keys", len(b.keys("/charge 1")), 2)
}

func TestCorrectedInputStartsAfresh(t *testing.T) {
	b := newBed(t)
	b.Deploy(rows(b.post("Charge", "/charge")).JSON())
	b.fail(map[string]int{"/charge 0": 422})
	b.start(1, 0)
	id := b.letters(1)[0].ID
	corrected := client.ReplayOptions{Input: json.RawMessage(`{"body":` + rowsBody(1, 2) + `}`)}
	equal(t, "the repeats", b.unconfirmed(id, corrected), []string{"Charge 0"})
	corrected.Confirm = true
	b.retry(id, corrected, client.Success)
	equal(t, "the calls", b.calls(), []string{"/charge 0", "/charge 1", "/charge 1", "/charge 2"})
	b.letters(0)
}

func TestCorrectedInputLeavesByTheTriggersSameOutput(t *testing.T) {
	b := newBed(t)
	hook := sketch.New("In", "webhook", 2, `{"path":"rows","multipleMethods":true,"httpMethod":["GET","POST"]}`)
	id := b.Deploy(sketch.Series(hook).Branch("In", 1, sketch.Rows(), b.post("Charge", "/charge")).JSON())
	b.start(1)
	done := b.executions(id, client.Success, 1)[0]
	b.retry(done.ID, client.ReplayOptions{Input: json.RawMessage(`[{"body":` + rowsBody(2) + `}]`), Confirm: true}, client.Success)
	equal(t, "the calls", b.calls(), []string{"/charge 1", "/charge 2"})
}

func TestAWriteInDoubtIsSentAgainOnlyOnceSettled(t *testing.T) {
	for where, deploy := range placements() {
		t.Run(where, func(t *testing.T) {
			b := newBed(t)
			deploy(b, b.post("Charge", "/charge"))
			b.fail(map[string]int{"/charge 1": hangUp, "/charge 2": hangUp})
			b.start(1, 2, 3)
			letter := b.letters(1)[0]
			equal(t, "the doubts", []int{letter.InDoubt, letter.Unsettled}, []int{2, 2})
			b.fail(nil)

			_, err := b.api.Retry(t.Context(), letter.ID, resume)
			refused(t, err, client.ErrConflict)
			equal(t, "the calls", b.calls(), []string{"/charge 1", "/charge 2", "/charge 3"})

			_, err = b.api.Settle(t.Context(), letter.ID, []string{"no-such-key"}, true)
			refused(t, err, client.ErrInvalid)
			equal(t, "left to settle", must(b.api.Settle(t.Context(), letter.ID, b.keys("/charge 1"), true)).Unsettled, 1)
			equal(t, "the doubts left", len(must(b.api.Replay(t.Context(), letter.ID, client.ReplayRequest{DryRun: true})).Unsettled), 1)
			must(b.api.Settle(t.Context(), letter.ID, b.keys("/charge 2"), false))
			for _, doubt := range must(b.api.DeadLetter(t.Context(), letter.ID)).Doubts {
				equal(t, "the word shown", doubt.Done, new(doubt.Key == b.keys("/charge 1")[0]))
			}

			b.retry(letter.ID, resume, client.Success)
			equal(t, "the calls", b.calls(), []string{"/charge 1", "/charge 2", "/charge 2", "/charge 3"})
			equal(t, "the keys", len(b.keys("/charge 2")), 1)
			b.letters(0)
		})
	}
}

func TestAHandledDoubtIsRedoneAlone(t *testing.T) {
	for where, deploy := range placements() {
		for done, calls := range map[bool][]string{
			true:  {"/charge 1", "/charge 2", "/ship ", "/ship 2"},
			false: {"/charge 1", "/charge 1", "/charge 2", "/ship ", "/ship 2"},
		} {
			t.Run(where, func(t *testing.T) {
				b := newBed(t)
				deploy(b, b.post("Charge", "/charge").With(`{"onError":"continueRegularOutput"}`), b.post("Ship", "/ship"))
				b.fail(map[string]int{"/charge 1": hangUp})
				b.start(1, 2)
				letter := must(b.api.DeadLetter(t.Context(), b.letters(1)[0].ID))
				equal(t, "the letter", []any{letter.Status, letter.Code, len(letter.FailedItems)}, []any{client.Success, "outcome_unknown", 1})
				b.fail(nil)
				must(b.api.Settle(t.Context(), letter.ID, nil, done))
				b.retry(letter.ID, resume, client.Success)
				equal(t, "the calls", b.calls(), calls)
				b.letters(0)
			})
		}
	}
}

func TestAStoppedWriteIsRepeatedIfThatIsAllowed(t *testing.T) {
	for where, deploy := range placements() {
		t.Run(where, func(t *testing.T) {
			b := newBed(t)
			deploy(b, b.post("Reserve", "/reserve"), b.post("Charge", "/charge").Retrying(2, 10))
			b.fail(map[string]int{"/charge": hang})
			b.start(1)
			testbed.Eventually(t, "the charge", func() bool { return len(b.calls()) == 2 })
			must(b.api.StopAll(t.Context(), client.StopAllRequest{Status: []client.Status{client.Running}}))
			letter := b.letters(1)[0]
			equal(t, "the letter", []any{letter.Status, letter.Code, letter.InDoubt, letter.Unsettled}, []any{client.Canceled, "halted", 1, 0})
			b.fail(nil)
			b.retry(letter.ID, resume, client.Success)
			equal(t, "the calls", b.calls(), []string{"/charge 1", "/charge 1", "/reserve 1"})
			equal(t, "the keys", len(b.keys("/charge 1")), 1)
		})
	}
}

func TestAReplayGoesOnInsideALoopAndWithPendingBranches(t *testing.T) {
	b := newBed(t)
	w := rows(sketch.New("Loop", "splitInBatches", 3, `{}`)).Branch("Loop", 1, b.post("Charge", "/charge")).Wire("Charge", 0, "Loop", 0).
		Branch("Loop", 0, sketch.Request("Ship", "POST", b.upstream.URL+"/ship?n={{ $('Rows').item.json.n }}")).Branch("Rows", 0, b.post("Log", "/log"))
	b.Deploy(w.JSON())
	b.fail(map[string]int{"/charge 2": 503})
	b.start(1, 2, 3)
	id := b.letters(1)[0].ID
	b.fail(nil)
	b.retry(id, resume, client.Success)
	equal(t, "the calls", b.calls(), []string{
		"/charge 1", "/charge 2", "/charge 2", "/charge 3", "/log 1", "/log 2", "/log 3", "/ship 1", "/ship 2", "/ship 3",
	})
}

func TestALetterOutlivesAWorkflowThatSavesNoData(t *testing.T) {
	b := newBed(t)
	none := item.String("none")
	b.Deploy(rows(b.post("Charge", "/charge")).Setting("saveDataErrorExecution", none).Setting("saveDataSuccessExecution", none).JSON())
	b.fail(map[string]int{"/charge": 503})
	b.start(1)
	id := b.letters(1)[0].ID
	b.retry(id, resume, client.Failed)
	b.fail(nil)
	b.retry(id, resume, client.Success)
	b.letters(0)
}

func TestAChildThatWouldGetOtherInputStartsAgainOnceConfirmed(t *testing.T) {
	b := newBed(t)
	child := b.Deploy(sketch.Series(sketch.Called(), b.post("Reserve", "/reserve"), b.post("Charge", "/charge")).JSON())
	call := sketch.New("Call", "executeWorkflow", 1.2, `{"workflowId":{"value":"`+child+`"},"workflowInputs":{"value":{"n":"MAPPED"},"schema":[{"id":"n"}]}}`)
	parent := func(n string) string { return strings.Replace(rows(call).JSON(), "MAPPED", n, 1) }
	id := b.Deploy(parent("wrong"))
	b.fail(map[string]int{"/charge wrong": 422})
	b.start(1)
	letter := b.letters(1)[0]
	b.API(http.MethodPut, "workflows/"+id, parent("right"))
	equal(t, "the repeats", b.unconfirmed(letter.ID, client.ReplayOptions{LoadWorkflow: true}), []string{"Call 0"})
	b.retry(letter.ID, client.ReplayOptions{LoadWorkflow: true, Confirm: true}, client.Success)
	equal(t, "the calls", b.calls(), []string{"/charge right", "/charge wrong", "/reserve right", "/reserve wrong"})
}

func TestAnItemOnAnUnconnectedErrorOutputIsShownAndReplayedOnward(t *testing.T) {
	b := newBed(t)
	b.Deploy(rows(b.post("Charge", "/charge").ErrorOutput(), b.post("Ship", "/ship")).JSON())
	b.fail(map[string]int{"/charge 2": 503})
	b.start(1, 2)
	letter := must(b.api.DeadLetter(t.Context(), b.letters(1)[0].ID))
	equal(t, "the failed items", len(letter.FailedItems), 1)
	equal(t, "the failed item", []string{string(letter.FailedItems[0].JSON), letter.FailedItems[0].Error.Code}, []string{`{"n":2}`, "http_503"})
	b.fail(nil)
	b.retry(letter.ID, resume, client.Success)
	equal(t, "the calls", b.calls(), []string{"/charge 1", "/charge 2", "/charge 2", "/ship 1", "/ship 2"})
}
