package catalog

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base32"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/google/uuid"
	"golang.org/x/text/unicode/norm"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/credential"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/pb"
)

// Action is what applying an export or importing a credential does.
type Action string

// The actions. Republished is an unchanged workflow that was not the published one.
const (
	Created     Action = "created"
	Updated     Action = "updated"
	Republished Action = "published"
	Unchanged   Action = "unchanged"
	Skipped     Action = "skipped"
)

// Change is what becomes of one element of a list that is applied or imported.
type Change struct {
	ID, Name  string
	Action    Action
	Published bool
	Notes     []string
	// Problem, in any one change, means that none is made.
	Problem error
}

// Deployment is a set of exports, checked against each other and against what is deployed.
type Deployment struct {
	// Changes are in the order of the exports, and then of the variables' keys.
	Changes   []*Change
	catalog   *Catalog
	staged    []*staged
	byID      map[string]*staged
	variables []stagedVariable
}

type staged struct {
	*Change
	workflow  *workflow.Workflow
	versionID string
	// plan is nil if the workflow cannot run, and broken says why.
	plan    *engine.Plan
	broken  error
	visited bool
	// tags are the export's, and retagged is true if the workflow has others.
	tags     []string
	retagged bool
}

// IDOf returns the id under which an export is deployed.
func IDOf(export *workflow.Workflow) string { return cmp.Or(export.ID, derivedID(export.Name)) }

// derivedID is the same for the same name, so that an export without an id is the same workflow each time.
func derivedID(name string) string {
	sum := sha256.Sum256(norm.NFC.Bytes([]byte(name))) // file systems differ in how they spell accents
	return base32.StdEncoding.EncodeToString(sum[:10])
}

// Stage works out what deploying exports under their own ids would do, and
// changes nothing. An export that says it is inactive is only saved, unless
// publishInactive is set or the workflow is published already.
func (c *Catalog) Stage(ctx context.Context, exports []*workflow.Workflow, publishInactive bool) (*Deployment, error) {
	d := &Deployment{catalog: c, byID: map[string]*staged{}}
	for _, export := range exports {
		s, err := d.stage(ctx, export, publishInactive)
		if err != nil {
			return nil, err
		}
		d.staged, d.Changes, d.byID[s.ID] = append(d.staged, s), append(d.Changes, s.Change), s
	}
	present, err := c.Published(ctx)
	if err != nil {
		return nil, err
	}
	// Routes are checked as they will be, so that a webhook can move from one workflow to another.
	future := present.without(func(workflowID string) bool { return d.byID[workflowID] != nil })
	for _, s := range d.staged {
		if s.Problem == nil && s.Published {
			s.Problem = cmp.Or(checkErrorWorkflow(ctx, s.plan, d.runnable), d.checkChildren(ctx, s.plan), future.checkRoutes(s.plan))
			future.addRoutes(s.plan)
		}
	}
	return d, ctx.Err()
}

func (d *Deployment) stage(ctx context.Context, export *workflow.Workflow, publishInactive bool) (*staged, error) {
	c := d.catalog
	s := &staged{Change: &Change{ID: IDOf(export), Name: export.Name, Action: Created}, versionID: uuid.NewString()}
	export, err := c.keepForwarding(ctx, s.ID, export)
	if err != nil {
		return nil, err
	}
	s.workflow, s.Problem = Normalize(export, s.ID)
	switch other := d.byID[s.ID]; {
	case export.ID == "" && export.Name == "":
		s.Problem = errors.New("it has neither an id nor a name")
	case other != nil && export.ID == "":
		s.Problem = errors.New("it has no id, and another export has the same name; give one of them an id or another name")
	case other != nil:
		s.Problem = fmt.Errorf("workflow %q has the same id, %s", other.Name, s.ID)
	}
	if s.Problem = cmp.Or(s.Problem, checkID("workflow", s.ID)); s.Problem != nil {
		s.broken = s.Problem
		return s, nil
	}
	stored, missing := c.Workflow(s.ID)
	if missing == nil {
		saved, err := c.Definition(ctx, Saved(stored))
		if err != nil {
			return nil, err
		}
		if s.Action = Updated; item.JSON(saved.Source) == item.JSON(s.workflow.Source) {
			s.Action, s.versionID = Unchanged, Saved(stored)
		}
	}
	s.plan, s.broken = c.types.all.Load().Compile(s.workflow, s.versionID)
	inactive := export.Source.Get("active") == item.Bool(false) && !publishInactive && stored.GetPublished() == ""
	s.decide(stored, inactive)
	c.stageTags(s, export, stored)
	if s.Action != Unchanged {
		s.Problem = cmp.Or(checkNotArchived(stored), s.Problem)
	}
	s.Notes = append(s.Notes, c.missingCredentials(s.workflow)...)
	return s, nil
}

// stageTags leaves the tags alone if the export has no list of them.
func (c *Catalog) stageTags(s *staged, export *workflow.Workflow, stored *pb.Workflow) {
	names, listed, err := ExportedTags(export)
	s.Problem = cmp.Or(s.Problem, err)
	s.tags, s.retagged = names, listed && !slices.Equal(names, c.TagNames(stored))
	if s.retagged && stored != nil {
		s.Notes = append(s.Notes, fmt.Sprintf("its tags become %q", names))
	}
}

// decide says whether the workflow is to be published. Stored is nil for a new one.
func (s *staged) decide(stored *pb.Workflow, inactive bool) {
	switch {
	case s.broken != nil && inactive:
		s.Notes = append(s.Notes, "it cannot run: "+s.broken.Error())
	case s.broken != nil:
		s.Problem = s.broken
	case inactive:
		s.Notes = append(s.Notes, "not published, as the export is inactive; --publish overrides that")
	case !canStart(s.plan) && stored.GetPublished() != "":
		s.Problem = errNoTrigger
	case !canStart(s.plan):
		s.Notes = append(s.Notes, "not published, as it has no trigger")
	default:
		if s.Published = true; s.Action == Unchanged && stored.Published != s.versionID {
			s.Action = Republished
		}
	}
}

func (c *Catalog) missingCredentials(w *workflow.Workflow) (notes []string) {
	for _, n := range w.Nodes {
		for _, credentialType := range slices.Sorted(maps.Keys(n.Credentials)) {
			_, known := credential.TypeNamed(credentialType)
			if _, err := c.find(n.Credentials[credentialType], credentialType); err != nil && known && !n.Disabled {
				notes = append(notes, fmt.Sprintf("node %q: %v", n.Name, err))
			}
		}
	}
	return notes
}

// runnable is Catalog.Runnable as it will be.
func (d *Deployment) runnable(ctx context.Context, id string) (*engine.Plan, error) {
	s := d.byID[id]
	if s == nil {
		return d.catalog.Runnable(ctx, id)
	}
	if s.broken != nil {
		return nil, fmt.Errorf("workflow %q cannot run: %w", s.Name, s.broken)
	}
	return s.plan, nil
}

func (d *Deployment) checkChildren(ctx context.Context, plan *engine.Plan) error {
	for _, n := range plan.Nodes {
		for _, id := range plan.Compiled(n.Name).Program.Children {
			if _, err := d.runnable(ctx, id); err != nil {
				return fmt.Errorf("node %q: %w", n.Name, err)
			}
		}
	}
	return nil
}

// Commit makes the changes, none of which may have a Problem. New workflows
// are first saved unpublished, and then each is published after those that it
// refers to, so no execution meets a missing one even if they refer to each other.
// If a store fails half way, applying again finishes the job.
func (d *Deployment) Commit(ctx context.Context) error {
	for _, s := range d.staged {
		if s.Published && s.Action != Unchanged {
			if err := d.catalog.prepare(ctx, s.plan); err != nil {
				return err
			}
		}
	}
	if err := d.commitVariables(ctx); err != nil {
		return err
	}
	for _, s := range d.staged {
		if s.Action == Created {
			if _, err := d.catalog.addVersion(ctx, s.versionID, s.workflow, false); err != nil {
				return err
			}
		}
	}
	for _, s := range d.staged {
		if err := d.release(ctx, s); err != nil {
			return err
		}
	}
	return nil
}

func (d *Deployment) release(ctx context.Context, s *staged) (err error) {
	if s == nil || s.visited {
		return nil
	}
	s.visited = true
	for _, id := range References(s.plan) {
		if err := d.release(ctx, d.byID[id]); err != nil {
			return err
		}
	}
	switch {
	case s.Action == Updated:
		_, err = d.catalog.addVersion(ctx, s.versionID, s.workflow, s.Published)
	case s.Action != Unchanged && s.Published:
		_, err = d.catalog.changeWorkflow(ctx, s.ID, func(w *pb.Workflow) error {
			setPublished(w, s.versionID)
			return checkNotArchived(w)
		})
	}
	if err == nil && s.retagged {
		_, err = d.catalog.TagWorkflowByName(ctx, s.ID, s.tags)
	}
	return err
}

// References returns the id of a workflow's error workflow, which may be "", and those that it is known to run.
func References(plan *engine.Plan) []string {
	if plan == nil {
		return nil
	}
	ids := []string{plan.Settings.ErrorWorkflow}
	for _, n := range plan.Nodes {
		ids = append(ids, plan.Compiled(n.Name).Program.Children...)
	}
	return ids
}
