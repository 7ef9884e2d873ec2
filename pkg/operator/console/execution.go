package console

import (
	"cmp"
	"context"
	"errors"
	"net/http"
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
	LetterClosed client.LetterState
	// HeldLines are those in which the letter keeps a place.
	HeldLines []line
	Wait      wait
	// Chain is empty unless there has been a replay.
	Chain    []chainLink
	TraceURL string
	Drawing  drawing

	// The rest is set only if the execution's data is kept.
	Cause *shownCause
	// CauseAt words where in its node the execution failed, and CauseLink opens the page there.
	CauseAt   []string
	CauseLink string
	Failures  *pager
	Doubts    *doubtList
	Undos     *undoList
	Children  *childList
	Leftovers []journal.Leftover
	Approvals []client.Approval
	Asking    window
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
	if err == nil {
		return c.executionPage(r, letter.Record, true)
	}
	if !errors.Is(err, deadletter.ErrNoLetter) {
		return page{}, err
	}
	// If it has been closed, history may have its latest execution. Otherwise the error says how it was closed.
	record, historyErr := c.History.Get(r.Context(), cmp.Or(letter.GetSummary().GetId(), id), true)
	if errors.Is(historyErr, history.ErrNotFound) {
		return page{}, err
	} else if historyErr != nil {
		return page{}, historyErr
	}
	return c.executionPage(r, record, false)
}

func (c *console) executionPage(r *http.Request, record *pb.Record, fromLetter bool) (page, error) {
	ctx, shown := r.Context(), &executionView{Execution: view.Execution(record.Summary)}
	if err := c.addRelatives(r, shown, record.Summary); err != nil {
		return page{}, err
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
	if contents != nil {
		err = c.addContents(r, shown, record.Summary, contents)
	} else if shown.Wait, err = c.waitOf(r, shown.Execution, nil); err == nil && shown.WorkflowVersionID != "" {
		shown.Drawing, err = c.draw(ctx, shown.WorkflowVersionID, nil)
	}
	title := cmp.Or(shown.WorkflowName, "Execution "+shown.ID.String())
	isReplaying := shown.Letter != nil && shown.Letter.State == client.LetterReplaying
	return page{template: "execution", Section: section, Title: title, Live: !shown.Status.Ended() || isReplaying, Data: shown}, err
}

// addRelatives adds the execution's trace, its replay chain and its dead letter.
func (c *console) addRelatives(r *http.Request, shown *executionView, summary *pb.Summary) (err error) {
	if trace := shown.TracingContext; trace != nil {
		shown.TraceURL = strings.ReplaceAll(c.TraceURL, "{traceId}", trace.TraceID)
	}
	if shown.Chain, err = c.chainOf(r.Context(), summary); err != nil {
		return err
	}
	letter, err := c.Operator.Letters.Read(r.Context(), summary.Origin, false)
	if err != nil || letter.Record == nil {
		return err
	}
	described := view.Letter(letter.Summary)
	if letter.Closed {
		shown.LetterClosed = described.State
		return nil
	}
	if shown.Letter = &described; letter.Summary.Ordered {
		shown.HeldLines, err = c.linesHeldBy(r, described.ID)
	}
	return err
}

func (c *console) addContents(r *http.Request, shown *executionView, summary *pb.Summary, contents *view.Contents) (err error) {
	s, ran := contents.State, courseOf(shown.Execution, contents)
	if shown.Drawing, err = c.draw(r.Context(), shown.WorkflowVersionID, ran); err != nil {
		return err
	}
	if shown.Wait, err = c.waitOf(r, shown.Execution, s); err != nil {
		return err
	}
	shown.Cause = causeOf(s.Mask.DecodeError(s.End.GetError()))
	if own := ran.byNode[shown.Node]; len(own) > 0 {
		run := notableRun(own)
		cause := ran.focusOn(run, ran.notableItem(run))
		shown.CauseAt, shown.CauseLink = ran.describe(cause), cause.Link()
	}
	shown.Doubts, shown.Undos, shown.Leftovers, shown.Tokens = doubtsOf(r, contents), undosOf(r, s), s.Leftovers(), view.Tokens(s)
	approvals := contents.Approvals()
	shown.Asking = windowOf(r, "approvals", approvalsShown, len(approvals), 0)
	shown.Approvals = approvals[shown.Asking.Start:shown.Asking.End]

	opened := ran.focusOf(r)
	shown.Drawing.Current = opened.Node
	shown.Failures, shown.Inspected, shown.Timeline = ran.failureStepper(opened), ran.inspect(r, opened, shown.Drawing), ran.timelineOf(r, opened)
	shown.Calls = callsOf(r, "calls", s, "", opened.place)
	shown.Children, err = c.childrenOf(r, summary, s.Operations())
	return err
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
