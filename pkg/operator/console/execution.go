package console

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/operator/view"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/deadletter"
	"github.com/belay-engine/belay/pkg/store/history"
)

// chainShown is how many executions of a replay chain are linked on each side of one.
const chainShown = 5

type executionView struct {
	client.Execution
	// Letter is the open dead letter of the execution's replay chain, or nil.
	Letter *client.DeadLetter
	// LetterClosed says how the letter was closed, if it was.
	LetterClosed string
	// Chain is empty unless there has been a replay.
	Chain    []chainLink
	TraceURL string
	Drawing  drawing

	// The rest is set only if the execution's data is kept.
	Cause     *client.Failure
	Doubts    []client.Doubt
	Undos     []client.Undo
	Leftovers []journal.Leftover
	Approvals []client.Approval
	Calls     *callList
	Tokens    client.Tokens
	Timeline  *timeline
	Inspected *inspection
}

// chainLink is an execution with its number in the replay chain, which is 0 for the first.
type chainLink struct {
	client.Execution
	Replay uint32
}

// HasLetter reports whether the dead letter is this execution's, and not a later replay's.
func (v executionView) HasLetter() bool { return v.Letter != nil && v.Letter.ExecutionID == v.ID }

// Replayed reports whether the chain has a later execution.
func (v executionView) Replayed() bool { return len(v.Chain) > 0 && v.Chain[len(v.Chain)-1].ID != v.ID }

func pathID(r *http.Request) (uint64, error) {
	id, err := client.ParseID(strings.TrimSpace(r.PathValue("id")))
	if err != nil {
		return 0, notFound(err.Error())
	}
	return uint64(id), nil
}

func (c *console) execution(r *http.Request) (page, error) {
	id, err := pathID(r)
	if err != nil {
		return page{}, err
	}
	record, err := c.History.Get(r.Context(), id, true)
	if errors.Is(err, history.ErrNotFound) { // a dead letter outlives history
		if letter, err := c.Operator.Letters.Get(r.Context(), id, true); err == nil {
			return c.executionPage(r, letter.Record, true)
		}
	}
	if err != nil {
		return page{}, err
	}
	return c.executionPage(r, record, false)
}

func (c *console) letter(r *http.Request) (page, error) {
	id, err := pathID(r)
	if err != nil {
		return page{}, err
	}
	letter, err := c.Operator.Letters.Get(r.Context(), id, true)
	if errors.Is(err, deadletter.ErrNoLetter) { // it has been closed, and history may know how
		return c.execution(r)
	} else if err != nil {
		return page{}, err
	}
	return c.executionPage(r, letter.Record, true)
}

func (c *console) executionPage(r *http.Request, record *pb.Record, fromLetter bool) (page, error) {
	ctx, shown := r.Context(), executionView{Execution: view.Execution(record.Summary)}
	letter, err := c.Operator.Letters.Read(ctx, record.Summary.Origin, false)
	switch {
	case err != nil:
		return page{}, err
	case letter.Closed:
		shown.LetterClosed = letter.Summary.LetterState.Name()
	case letter.Record != nil:
		shown.Letter = new(view.Letter(letter.Summary))
	}
	if shown.Chain, err = c.chainOf(ctx, record.Summary); err != nil {
		return page{}, err
	}
	if trace := shown.TracingContext; trace != nil {
		shown.TraceURL = strings.ReplaceAll(c.TraceURL, "{traceId}", trace.TraceID)
	}
	reader := view.Reader{Catalog: c.Catalog, Settled: c.Operator.Settled}
	section, read := "executions", reader.ExecutionContents
	if fromLetter {
		section, read = "letters", reader.LetterContents
	}
	contents, err := read(ctx, record)
	if err != nil {
		return page{}, err
	}
	if shown.WorkflowVersionID != "" {
		if shown.Drawing, err = c.draw(ctx, shown.WorkflowVersionID, contents); err != nil {
			return page{}, err
		}
	}
	if contents != nil {
		shown.Cause, shown.Doubts = contents.Cause(), contents.Doubts[:min(len(contents.Doubts), rowsShown)]
		shown.Undos = undosShown(contents.State)
		shown.Leftovers = contents.State.Leftovers()
		shown.Approvals = contents.Approvals()
		shown.Approvals = shown.Approvals[:min(len(shown.Approvals), rowsShown)]
		shown.Calls, shown.Tokens = callsOf(r, "calls", contents.State, ""), view.Tokens(contents.State)
		shown.Timeline = timelineOf(r, shown.Execution, contents.State)
		shown.Inspected = inspect(r, shown.Status, contents.State, shown.Drawing)
	}
	title := cmp.Or(shown.WorkflowName, "Execution "+shown.ID.String())
	return page{template: "execution", Section: section, Title: title, Live: !shown.Status.Ended(), Data: shown}, nil
}

func (c *console) chainOf(ctx context.Context, summary *pb.Summary) (chain []chainLink, err error) {
	for number := max(summary.Replay, chainShown) - chainShown; number <= summary.Replay+chainShown; number++ {
		id := summary.Origin
		if number > 0 {
			id = journal.ReplayID(summary.Origin, number)
		}
		record, err := c.History.Get(ctx, id, false)
		if err != nil && !errors.Is(err, history.ErrNotFound) {
			return nil, err
		}
		if err == nil {
			chain = append(chain, chainLink{view.Execution(record.Summary), number})
		} else if number > summary.Replay {
			break
		}
	}
	if len(chain) == 1 && chain[0].Replay == summary.Replay {
		return nil, nil
	}
	return chain, nil
}

// undosShown puts those first that need an operator.
func undosShown(s *journal.State) []client.Undo {
	undos := s.AllUndos()
	slices.SortStableFunc(undos, func(a, b *pb.Undo) int { return cmp.Compare(b.State, a.State) })
	return view.Each(undos[:min(len(undos), rowsShown)], view.Undo)
}
