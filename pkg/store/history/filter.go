package history

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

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
	// EndedSince and EndedUntil bound an execution's end in the same way. With either, no open execution is selected.
	EndedSince, EndedUntil int64
	// Text, if set, is an id, or part of a workflow's name, a label or a cause. Case does not count.
	Text string
	// Handled, if set, says whether the execution has handled a failure.
	Handled *bool
	// PausedBy, if set, selects those that the pause with this key holds.
	PausedBy string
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
	if f.boundsEnd() && !status.Ended() {
		return false
	}
	return f.Statuses == nil || slices.Contains(f.Statuses, status)
}

func (f Filter) boundsEnd() bool { return f.EndedSince != 0 || f.EndedUntil != 0 }

func (f Filter) takesOpen() bool { return f.takesQueued() || f.takes(pb.Status_STATUS_WAITING) }

// withStartsFor adds the bounds on the start that follow from those on the end, if no execution took longer than longest.
func (f Filter) withStartsFor(longest int64) Filter {
	if f.EndedSince != 0 {
		f.Since = max(f.Since, f.EndedSince-longest)
	}
	if f.EndedUntil != 0 {
		f.Until = min(cmp.Or(f.Until, math.MaxInt64), f.EndedUntil)
	}
	return f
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
	inWorkflow := agrees(f.WorkflowID, s.WorkflowId) && agrees(f.VersionID, s.VersionId)
	sameCause := agrees(f.Node, s.Node) && agrees(f.Code, s.ErrorCode)
	handled := f.Handled == nil || *f.Handled == (s.Handled > 0)
	inState := f.takes(s.Status) && asking && handled && agrees(f.PausedBy, s.PausedBy)
	endedInRange := s.Stopped >= f.EndedSince && s.Stopped <= cmp.Or(f.EndedUntil, math.MaxInt64)
	return labelled && inTree && inWorkflow && sameCause && inState && endedInRange && mentions(s, f.Text)
}

func mentions(s *pb.Summary, text string) bool {
	if text == "" || text == journal.FormatID(s.Id) || text == journal.FormatID(s.Origin) {
		return true
	}
	text = strings.ToLower(text)
	holds := func(field string) bool { return strings.Contains(strings.ToLower(field), text) }
	for name, value := range s.Labels {
		if holds(name + "=" + value) {
			return true
		}
	}
	return holds(s.WorkflowName) || holds(s.Node) || holds(s.ErrorCode) || holds(s.ErrorMessage)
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
