package view

import (
	"context"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/capacity"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/catalog"
)

// Reader opens journals for an operator.
type Reader struct {
	Catalog *catalog.Catalog
	// Settled returns an operator's word on the writes that an ended execution left in doubt.
	Settled func(context.Context, *pb.Summary) (map[string]bool, error)
}

// Contents is what an execution's journal holds, with its secrets masked.
type Contents struct {
	// State is for pages that show a few items of many.
	State *journal.State
	// Tries are those of the whole replay chain.
	Tries  []client.Attempt
	Doubts []client.Doubt

	summary  *pb.Summary
	bytes    int
	workflow *workflow.Workflow
	// plan is nil if the workflow no longer compiles.
	plan *engine.Plan
}

// Execution describes an execution, with its details if the record has a journal that history keeps.
func (r Reader) Execution(ctx context.Context, record *pb.Record) (client.Execution, error) {
	execution := Execution(record.Summary)
	contents, err := r.ExecutionContents(ctx, record)
	if contents != nil {
		execution.Details = new(contents.Details())
	}
	return execution, err
}

// Letter describes a dead letter with all that it holds.
func (r Reader) Letter(ctx context.Context, letter *pb.Record) (client.DeadLetterDetails, error) {
	described := client.DeadLetterDetails{DeadLetter: Letter(letter.Summary)}
	contents, err := r.LetterContents(ctx, letter)
	if contents != nil {
		described.FailedItems, described.Details = contents.FailedItems(), contents.Details()
	}
	return described, err
}

// ExecutionContents gives nil if the execution's data is not kept.
func (r Reader) ExecutionContents(ctx context.Context, record *pb.Record) (*Contents, error) {
	contents, err := r.LetterContents(ctx, record)
	if contents == nil {
		return nil, err
	}
	// For a moment after its end, the ledger still holds what history will not keep.
	status := record.Summary.Status
	if status.Ended() && !contents.workflow.Settings.SavesData(contents.State.Start.Manual, status == pb.Status_STATUS_SUCCESS) {
		return nil, nil
	}
	if len(contents.Doubts) == 0 || !status.Ended() {
		return contents, nil
	}
	settled, err := r.Settled(ctx, record.Summary)
	settle(contents.Doubts, settled)
	return contents, err
}

// LetterContents gives nil for a record without a journal. A letter keeps its data whatever the workflow's settings say.
func (r Reader) LetterContents(ctx context.Context, record *pb.Record) (c *Contents, err error) {
	if len(record.Journal) == 0 {
		return nil, nil
	}
	if err := capacity.Reserve(ctx, journal.LoadedSize(record.Journal)); err != nil {
		return nil, err
	}
	c = &Contents{summary: record.Summary, bytes: len(record.Journal)}
	if c.State, err = journal.Load(record.Journal, nil); err != nil { // without the keyring, secrets stay masked
		return nil, err
	}
	if c.workflow, err = r.Catalog.Definition(ctx, record.Summary.VersionId); err != nil {
		return nil, err
	}
	if plan, err := r.Catalog.Plan(ctx, record.Summary.VersionId); err == nil {
		c.plan = plan
	}
	if c.Tries, err = chainTries(c.State, record.Journal); err != nil {
		return nil, err
	}
	if c.Doubts, err = Doubts(c.State, r.Catalog.Keyring()); err != nil {
		return nil, err
	}
	settle(c.Doubts, record.Settled)
	return c, nil
}

// Details holds every item, so it is as large as the journal.
func (c *Contents) Details() client.Details {
	definition := c.workflow.Source.Clone().Set("nodeGroups", item.Array{})
	definition.Delete("staticData") // workflows keep tokens there
	details := client.Details{
		Data: client.Data{Version: 1, ResultData: resultData(c.State)}, JSONSizeBytes: c.bytes,
		WorkflowData: JSON(definition), CustomData: JSON(c.State.CustomData.Clone()),
		Attempts: c.Tries, HandledFailures: HandledFailures(c.State, c.Tries), Doubts: c.Doubts, Undos: Each(c.State.AllUndos(), Undo),
		Calls: Calls(c.State), Tokens: Tokens(c.State), Approvals: c.Approvals(),
	}
	if c.plan != nil {
		details.DelegatedNodes = c.plan.Delegated()
	}
	return details
}
