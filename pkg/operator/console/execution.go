package console

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/deadletter"
	"github.com/belay-engine/belay/pkg/store/history"
)

// chainShown is how many executions of a replay chain are linked on each side of one.
const chainShown = 5

type executionView struct {
	*pb.Summary
	// Letter is the open dead letter of the execution's replay chain, or nil.
	Letter *pb.Record
	// Chain is empty unless there has been a replay.
	Chain    []*pb.Summary
	TraceURL string
	Drawing  drawing

	// The rest is set only if the execution's data is kept.
	Cause     *fault.Error
	Doubts    []doubt
	Timeline  *timeline
	Inspected *inspection
}

type doubt struct {
	deadletter.Effect
	Settled, Done bool
}

// HasLetter reports whether the dead letter is this execution's, and not a later replay's.
func (v executionView) HasLetter() bool { return v.Letter.GetSummary().GetId() == v.Id }

// Successor is the chain's latest execution in view, if that is not this one.
func (v executionView) Successor() *pb.Summary {
	if len(v.Chain) == 0 || v.Chain[len(v.Chain)-1].Id == v.Id {
		return nil
	}
	return v.Chain[len(v.Chain)-1]
}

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
		if letter, err := c.Letters.Get(r.Context(), id, true); err == nil {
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
	letter, err := c.Letters.Get(r.Context(), id, true)
	if errors.Is(err, deadletter.ErrNoLetter) { // it has been closed, and history may know how
		return c.execution(r)
	} else if err != nil {
		return page{}, err
	}
	return c.executionPage(r, letter.Record, true)
}

func (c *console) executionPage(r *http.Request, record *pb.Record, fromLetter bool) (page, error) {
	ctx, summary := r.Context(), record.Summary
	view := executionView{Summary: summary}
	letter, err := c.Letters.Get(ctx, summary.Origin, false)
	if err == nil {
		view.Letter = letter.Record
	} else if !errors.Is(err, deadletter.ErrNoLetter) {
		return page{}, err
	}
	if view.Chain, err = c.chainOf(ctx, summary); err != nil {
		return page{}, err
	}
	if summary.TraceId != "" {
		view.TraceURL = strings.ReplaceAll(c.TraceURL, "{traceId}", summary.TraceId)
	}
	state, err := c.stateOf(ctx, record, fromLetter)
	if err != nil {
		return page{}, err
	}
	if summary.VersionId != "" {
		if view.Drawing, err = c.draw(ctx, summary.VersionId, state); err != nil {
			return page{}, err
		}
	}
	if state != nil {
		view.Cause = state.Mask.DecodeError(state.End.GetError())
		view.Timeline, view.Inspected = timelineOf(r, summary, state), inspect(r, summary, state, view.Drawing)
		if summary.InDoubt > 0 {
			view.Doubts, err = c.doubtsOf(ctx, summary, state)
		}
	}
	section, title := "executions", summary.WorkflowName
	if fromLetter {
		section = "letters"
	}
	if title == "" {
		title = "Execution " + journal.FormatID(summary.Id)
	}
	return page{template: "execution", Section: section, Title: title, Live: !summary.Status.Ended(), Data: view}, err
}

// stateOf gives nil if the execution's data is not kept. Without the keyring, secrets stay masked.
func (c *console) stateOf(ctx context.Context, record *pb.Record, fromLetter bool) (*journal.State, error) {
	if len(record.Journal) == 0 {
		return nil, nil
	}
	state, err := journal.Load(record.Journal, nil)
	status := record.Summary.Status
	if err != nil || fromLetter || !status.Ended() || record.Summary.VersionId == "" {
		return state, err
	}
	// For a moment after its end, the ledger still holds what history will not keep.
	definition, err := c.Catalog.Definition(ctx, record.Summary.VersionId)
	if err != nil || !definition.Settings.SavesData(state.Start.Manual, status == pb.Status_STATUS_SUCCESS) {
		return nil, err
	}
	return state, nil
}

func (c *console) chainOf(ctx context.Context, summary *pb.Summary) (chain []*pb.Summary, err error) {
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
			chain = append(chain, record.Summary)
		} else if number > summary.Replay {
			break
		}
	}
	if len(chain) == 1 && chain[0].Id == summary.Id {
		return nil, nil
	}
	return chain, nil
}

func (c *console) doubtsOf(ctx context.Context, summary *pb.Summary, state *journal.State) (doubts []doubt, err error) {
	effects, err := deadletter.Doubts(state, c.Catalog.Keyring())
	if err != nil {
		return nil, err
	}
	letter, err := c.Letters.Get(ctx, summary.Origin, true)
	if err != nil && !errors.Is(err, deadletter.ErrNoLetter) {
		return nil, err
	}
	for _, effect := range effects[:min(len(effects), rowsShown)] {
		done, settled := letter.GetSettled()[effect.Key]
		doubts = append(doubts, doubt{effect, settled, done})
	}
	return doubts, nil
}
