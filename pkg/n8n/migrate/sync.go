package migrate

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
)

// The outcomes that only a sync has.
const (
	// Published is n8n's version, now published in Belay.
	Published Outcome = "published"
	// Unchanged was in Belay already as it is in n8n.
	Unchanged Outcome = "unchanged"
	// Held is not run by Belay as it is in n8n, for a reason that a person must lift.
	Held Outcome = "held"
)

// Syncer brings the selected workflows from n8n to Belay, with those that they refer to. It only reads n8n.
type Syncer struct {
	Mover
	Specs     []node.Spec
	Selection Selection
	// Unattended is for rounds that repeat with nobody watching. They never undo a rollback or an unpublishing in Belay.
	Unattended bool
	DryRun     bool

	// seen holds a digest of each workflow as the last round found it.
	seen map[string][sha256.Size]byte
}

// Round syncs once, and returns the entries that have an outcome. After the first round it passes over
// a workflow that has changed since the round before, because the editor saves while someone is still typing.
func (s *Syncer) Round(ctx context.Context) ([]*Entry, error) {
	held, err := HeldBy(ctx, s.To)
	if err != nil {
		return nil, err
	}
	in, err := readInstance(ctx, s.From, s.Specs, s.Selection, held)
	if err != nil {
		return nil, OriginError{err}
	}
	inFlux := s.noteSeen(in.entries)
	steps := map[*Entry]*step{}
	for _, e := range in.entries {
		if steps[e], err = s.decide(ctx, e); err != nil {
			return nil, err
		}
	}
	for _, e := range in.entries {
		group := reachable([]*Entry{e})
		if e.Selected && ctx.Err() == nil && !slices.ContainsFunc(group, func(member *Entry) bool { return inFlux[member] }) {
			s.bring(ctx, group, steps, in)
		}
	}
	return slices.DeleteFunc(in.entries, func(e *Entry) bool { return e.Outcome == "" }), nil
}

// OriginError is a failure to read n8n, and not Belay.
type OriginError struct{ error }

func (e OriginError) Unwrap() error { return e.error }

// noteSeen returns the entries that differ from what the last round saw.
func (s *Syncer) noteSeen(entries []*Entry) map[*Entry]bool {
	seen, inFlux := map[string][sha256.Size]byte{}, map[*Entry]bool{}
	for _, e := range entries {
		source := live(e.original)
		content := item.Array{source.Get("name"), source.Get("nodes"), source.Get("connections"), source.Get("settings")}
		seen[e.ID] = sha256.Sum256(item.AppendJSON(nil, content))
		inFlux[e] = s.seen != nil && s.seen[e.ID] != seen[e.ID]
	}
	s.seen = seen
	return inFlux
}

// step is what a round is to do about one workflow.
type step struct {
	// export is nil if nothing is to be saved.
	export *item.Object
	// runs is true if Belay runs what is saved: it is published, or other workflows call it.
	runs    bool
	outcome Outcome
	why     error
}

var (
	errOnlyDraft  = errors.New("it is not selected, and n8n has only a draft of it, so Belay's version stays")
	errRolledBack = errors.New("another version is published in Belay, as after a rollback, and stays until the next edit in n8n")
)

func (s *Syncer) decide(ctx context.Context, e *Entry) (*step, error) {
	present, err := s.To.Workflow(ctx, e.ID)
	exists := err == nil
	if !exists && !errors.Is(err, client.ErrNotFound) {
		return nil, fmt.Errorf("asking Belay for workflow %q: %w", e.Name, err)
	}
	if present.Active && e.Active && (e.startsItself() || e.Verdict == CannotRun && present.TriggerCount > 0) {
		e.Warning = errBothRun.Error()
	}
	if e.Verdict == CannotRun {
		return &step{outcome: Failed, why: errors.New("it cannot run, so Belay is left as it was")}, nil
	}
	if exists {
		e.Changes = e.changesFrom(runningVersion(present))
	} else {
		e.Changes = []Change{{What: newToBelay}}
	}
	changed, leavesRollback := len(e.Changes) > 0, s.Unattended || !e.Selected
	switch {
	case changed && exists && !e.Selected && !e.Active:
		return &step{outcome: Held, why: errOnlyDraft}, nil
	case changed && exists && leavesRollback && len(e.changesFrom(savedVersion(present))) == 0:
		return &step{outcome: Held, why: errRolledBack}, nil
	}

	next := &step{outcome: Copied, why: s.whyNotPublish(e, present, exists)}
	publishes := present.Active || e.Selected && e.canBePublished() && next.why == nil
	switch {
	case next.why != nil:
		next.outcome = Held
	case !changed && publishes == present.Active:
		next.outcome = Unchanged
	case publishes:
		next.outcome = Published
	}
	if changed || next.outcome == Published {
		next.export = e.export().Set("active", item.Bool(publishes))
		next.runs = publishes || !e.startsItself() || len(e.neededBy) > 0
		if exists && (present.Active || !e.startsItself()) { // it has been running on its own static data
			next.export.Set("staticData", parse(present.StaticData))
		}
	}
	return next, nil
}

// whyNotPublish says why a selected workflow's triggers must stay off in Belay, or is nil.
func (s *Syncer) whyNotPublish(e *Entry, present client.Workflow, exists bool) error {
	switch {
	case present.Active || !e.Selected || !e.startsItself():
		return nil
	case e.Active:
		return fmt.Errorf("it is active in n8n, so it is saved and not published; `belay migrate --switch %s` moves it", e.ID)
	case s.Unattended && exists:
		return fmt.Errorf("it is unpublished in Belay, so it is only saved; `belay workflows publish %s` turns it on", e.ID)
	}
	return nil
}

func (e *Entry) canBePublished() bool {
	return e.plan.Entry(node.OnWebhook, node.OnSchedule, node.OnFailure, node.OnParent) != nil
}

// bring takes the steps of a workflow, which comes first, and of those that it refers to. It takes all of them or none.
func (s *Syncer) bring(ctx context.Context, group []*Entry, steps map[*Entry]*step, in *instance) {
	first := group[0]
	if first.Verdict == CannotRun {
		for _, e := range group {
			if e.Verdict == CannotRun {
				e.end(Failed, steps[e].why)
			}
		}
		return
	}
	due := slices.DeleteFunc(slices.Clone(group), func(e *Entry) bool { return e.Outcome != "" && e.Outcome != Failed })
	if err := s.save(ctx, due, steps, in.inBelay); err != nil {
		first.end(Failed, err)
		return
	}
	for _, e := range due {
		e.end(steps[e].outcome, steps[e].why)
		if e.Saved = steps[e].export != nil; e.Saved {
			e.noteChangedNodes(in)
		}
	}
}

func (s *Syncer) save(ctx context.Context, due []*Entry, steps map[*Entry]*step, held Credentials) error {
	var exports, running []*item.Object
	for _, e := range due {
		next := steps[e]
		if next.export == nil {
			continue
		}
		if exports = append(exports, next.export); !next.runs {
			continue
		}
		if err := s.checkRuns(e, next.export, held); err != nil {
			return err
		}
		running = append(running, next.export)
	}
	if exports == nil {
		return nil
	}
	// Belay would save an unpublished sub-workflow unchecked, though its callers run it at once.
	if err := s.apply(ctx, client.ApplyRequest{Publish: true, DryRun: true}, running...); err != nil {
		return fmt.Errorf("checking it with Belay: %w", err)
	}
	bounded, cancel := context.WithTimeout(context.WithoutCancel(ctx), publishWithin)
	defer cancel()
	if err := s.apply(bounded, client.ApplyRequest{DryRun: s.DryRun}, exports...); err != nil {
		return fmt.Errorf("saving it in Belay: %w", err)
	}
	return nil
}

// noteChangedNodes notes what behaves differently on Belay, in the nodes that this sync brings.
func (e *Entry) noteChangedNodes(in *instance) {
	isNew := !slices.ContainsFunc(e.Changes, func(c Change) bool { return c.What != newToBelay })
	for _, n := range e.nodes() {
		if isNew || slices.ContainsFunc(e.Changes, func(c Change) bool { return c.Node == n.Name }) {
			e.noteBehaviour(n, in)
		}
	}
}

const newToBelay = "new to Belay"
