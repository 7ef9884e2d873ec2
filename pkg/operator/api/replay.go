package api

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/operator"
	"github.com/belay-engine/belay/pkg/operator/view"
)

// replayRequest adds a caller's options to what its route asks for.
func replayRequest(request operator.ReplayRequest, options client.ReplayOptions, dryRun bool) (operator.ReplayRequest, error) {
	request.Published, request.From, request.DryRun = options.LoadWorkflow, options.From, dryRun
	request.Confirm, request.SkipChanged = options.Confirm, options.SkipChanged
	hasInput := options.Input != nil && string(options.Input) != "null"
	if request.Undo && (hasInput || options.From != "") {
		return request, badRequest("an undo takes no from or input")
	}
	if !hasInput {
		return request, nil
	}
	if options.From != "" {
		return request, badRequest("give either from or input: corrected input starts at the trigger")
	}
	value, err := item.Parse(string(options.Input))
	if err != nil {
		return request, badRequest("input: %v", err)
	}
	list, isList := value.(item.Array)
	if !isList {
		list = item.Array{value}
	}
	for _, element := range list {
		if item.AsObject(element) != nil {
			request.Input = append(request.Input, item.Item{JSON: element})
		}
	}
	if len(list) == 0 || len(request.Input) < len(list) {
		return request, badRequest("input must be an object, or a list of one or more")
	}
	return request, nil
}

// replay starts a replay, or refuses with the writes that must be confirmed first.
func (a *api) replay(ctx context.Context, request operator.ReplayRequest, given client.ReplayRequest) (client.Replay, error) {
	request, err := replayRequest(request, given.ReplayOptions, given.DryRun)
	if err != nil {
		return client.Replay{}, err
	}
	replay, err := a.Replay(ctx, request)
	if err != nil {
		return client.Replay{}, err
	}
	body := client.Replay{
		ID: client.ID(replay.ID), RetryOf: client.ID(replay.Of), Started: replay.Started,
		NeedsConfirmation: replay.NeedsConfirmation(), Repeats: view.Each(replay.Repeats, view.Write), ProgressLost: replay.ProgressLost,
		Keyed: view.Each(replay.Keyed, view.Write), Unsettled: view.Each(replay.Unsettled, view.Write), Skippable: replay.Skippable,
		MayRepeat: view.Each(replay.MayRepeat, view.Write), Undos: view.Each(replay.Undos, view.Undo),
		Children: view.Each(replay.Children, func(id uint64) client.ID { return client.ID(id) }),
	}
	if replay.Objection != "" && !given.DryRun {
		return body, &client.Error{Status: http.StatusConflict, Message: replay.Objection, Replay: &body}
	}
	return body, nil
}

func (a *api) retryExecution(w http.ResponseWriter, r *http.Request) error {
	id, badID := pathID(r)
	request, badBody := decodeStrictly[client.ReplayRequest](r)
	if err := cmp.Or(badID, badBody); err != nil {
		return err
	}
	replay, err := a.replay(r.Context(), operator.ReplayRequest{ID: id}, request)
	if err != nil {
		return err
	}
	noteResult(r, replay)
	if request.DryRun {
		send(w, http.StatusOK, replay)
		return nil
	}
	record, err := a.AwaitReplay(r.Context(), uint64(replay.ID))
	if err != nil {
		return err
	}
	body, err := a.reader().Execution(r.Context(), record)
	if err == nil {
		send(w, http.StatusOK, body)
	}
	return err
}

func (a *api) replayLetter(r *http.Request) (client.Replay, error) { return a.takeUpLetter(r, false) }

func (a *api) undoLetter(r *http.Request) (client.Replay, error) { return a.takeUpLetter(r, true) }

func (a *api) takeUpLetter(r *http.Request, undo bool) (client.Replay, error) {
	request, err := decodeStrictly[client.ReplayRequest](r)
	if err != nil {
		return client.Replay{}, err
	}
	id, err := pathID(r)
	if err != nil {
		return client.Replay{}, err
	}
	replay, err := a.replay(r.Context(), operator.ReplayRequest{ID: id, OfLetter: true, Undo: undo}, request)
	if err != nil || !replay.Started || !request.Wait {
		return replay, err
	}
	record, err := a.AwaitReplay(r.Context(), uint64(replay.ID))
	if err != nil {
		return replay, err
	}
	if replay.Execution = new(view.Execution(record.Summary)); undo {
		replay.Undos, err = view.Undos(record)
	}
	return replay, err
}

const (
	defaultRate        = 10
	defaultMaxFailures = 5
)

func (a *api) replayLetters(w http.ResponseWriter, r *http.Request) error {
	return a.takeUpLetters(w, r, operator.ReplayRequest{})
}

func (a *api) undoLetters(w http.ResponseWriter, r *http.Request) error {
	return a.takeUpLetters(w, r, operator.ReplayRequest{Undo: true})
}

// takeUpLetters sends one report at the end, or a line for each letter to a caller that accepts JSON lines.
func (a *api) takeUpLetters(w http.ResponseWriter, r *http.Request, each operator.ReplayRequest) error {
	given, err := decodeSelecting[client.ReplayAllRequest](r)
	if err != nil {
		return err
	}
	if given.Rate < 0 || given.MaxFailures < 0 {
		return badRequest("rate and maxFailures cannot be negative")
	}
	bulk := operator.BulkReplay{Rate: cmp.Or(given.Rate, defaultRate), MaxFailures: cmp.Or(given.MaxFailures, defaultMaxFailures)}
	if bulk.Each, err = replayRequest(each, given.ReplayOptions, given.DryRun); err != nil {
		return err
	}
	if bulk.IDs, err = a.selected(r.Context(), given.Selection); err != nil {
		return err
	}
	if bulk.Each.Input != nil && len(bulk.IDs) > 1 {
		return badRequest("corrected input is for one dead letter, and %d are selected", len(bulk.IDs))
	}

	progress := client.Progress{Total: len(bulk.IDs), Outcomes: []client.Outcome{}}
	streaming := strings.Contains(r.Header.Get("Accept"), client.JSONLines)
	report := func() {
		if streaming {
			writeLine(w, progress)
			_ = http.NewResponseController(w).Flush() // a caller that has left ends the request's context
			progress.Outcomes = progress.Outcomes[:0]
		}
	}
	if streaming {
		begin(w, http.StatusOK, client.JSONLines)
	}
	report()
	err = a.ReplayAll(r.Context(), bulk, func(outcome operator.Outcome) {
		count(&progress, outcome)
		report()
	})
	if progress.Done = true; err != nil {
		progress.Stopped = err.Error()
	}
	noteResult(r, progress)
	if report(); !streaming {
		send(w, http.StatusOK, progress)
	}
	return nil
}

func count(progress *client.Progress, outcome operator.Outcome) {
	progress.Outcomes = append(progress.Outcomes, client.Outcome{
		ID: client.ID(outcome.ID), ExecutionID: client.ID(outcome.Execution), Result: string(outcome.Result), Reason: outcome.Reason,
	})
	switch outcome.Result {
	case operator.Resolved:
		progress.Resolved++
	case operator.Undone:
		progress.Undone++
	case operator.Failed:
		progress.Failed++
	case operator.Waiting:
		progress.Waiting++
	case operator.Skipped:
		progress.Skipped++
	case operator.Ready:
		progress.Ready++
	}
}
