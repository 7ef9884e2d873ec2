package history

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/pb"
)

// Position is a place in a list: an execution's start and id, or a dead letter's failure time and id.
type Position struct {
	Time int64
	ID   uint64
}

func (p Position) compare(other Position) int {
	return cmp.Or(cmp.Compare(p.Time, other.Time), cmp.Compare(p.ID, other.ID))
}

// Filter selects executions or dead letters. An empty field selects everything.
type Filter struct {
	WorkflowID, VersionID, Node, Code string
	Statuses                          []pb.Status
	// Since and Until bound a position's time, and both count as inside.
	Since, Until int64
	// Label, if set, selects those that have it.
	Label journal.Label
	// Trees, if set, selects the sub-workflows that descend from these executions, which triggers started.
	Trees map[uint64]bool
	// AwaitsApproval selects those with a tool's call that waits for an operator.
	AwaitsApproval bool
	// After is where the previous page ended.
	After Position
}

func (f Filter) takes(status pb.Status) bool {
	return f.Statuses == nil || slices.Contains(f.Statuses, status)
}

// takesQueued reports whether it can select an execution that only its task speaks for. One that a worker has just taken is running.
func (f Filter) takesQueued() bool {
	return f.takes(pb.Status_STATUS_NEW) || f.takes(pb.Status_STATUS_RUNNING)
}

// place returns where an open execution lies in a list, and whether its listing fits.
func (f Filter) place(id uint64, listing string) (Position, bool) {
	started, tree, workflowID := pb.ParseListing(listing)
	position := Position{started, id}
	inRange := started >= f.Since && position.compare(f.upperBound()) < 0
	return position, inRange && (f.WorkflowID == "" || f.WorkflowID == workflowID) && (f.Trees == nil || f.Trees[tree])
}

// digest is part of the ledger's listing of each execution that can match.
func (f Filter) digest() string {
	if f.Label == (journal.Label{}) {
		return ""
	}
	return pb.Digest(f.Label.Name, f.Label.Value)
}

// upperBound is the position that every match lies before.
func (f Filter) upperBound() Position {
	bound := Position{Time: cmp.Or(f.Until, math.MaxInt64), ID: math.MaxUint64}
	if f.After != (Position{}) && f.After.compare(bound) < 0 {
		return f.After
	}
	return bound
}

func (f Filter) matches(s *pb.Summary) bool {
	agrees := func(wanted, actual string) bool { return wanted == "" || wanted == actual }
	labelled := agrees(f.Label.Value, s.Labels[f.Label.Name])
	inTree := f.Trees == nil || len(s.Ancestors) > 0 && f.Trees[s.Tree()]
	asking := !f.AwaitsApproval || s.Approvals > 0
	return labelled && inTree && asking && f.takes(s.Status) && agrees(f.WorkflowID, s.WorkflowId) && agrees(f.VersionID, s.VersionId) && agrees(f.Node, s.Node) && agrees(f.Code, s.ErrorCode)
}

// Page is part of a list, newest first. Next is zero on the last page.
type Page struct {
	Summaries []*pb.Summary
	Next      Position
}

func (x *index) page(ctx context.Context, filter Filter, limit int, also []*pb.Summary) (Page, error) {
	if limit == 0 {
		return Page{}, nil
	}
	var found []*pb.Summary
	err := x.scan(ctx, filter, func(s *pb.Summary) bool {
		found = append(found, s)
		return len(found) <= limit
	})
	// An execution that ended between the two lookups is in both, and its ended row comes first.
	found = append(found, also...)
	slices.SortStableFunc(found, func(a, b *pb.Summary) int { return x.positionOf(b).compare(x.positionOf(a)) })
	found = slices.CompactFunc(found, func(a, b *pb.Summary) bool { return a.Id == b.Id })
	if len(found) <= limit {
		return Page{Summaries: found}, err
	}
	return Page{Summaries: found[:limit], Next: x.positionOf(found[limit-1])}, err
}
