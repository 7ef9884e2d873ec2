package delegate

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/store/catalog"
	"github.com/belay-engine/belay/pkg/store/history"
	"github.com/belay-engine/belay/pkg/store/streams"
)

const (
	// sweepEvery is the longest time between sweeps. A change to the catalog brings one sooner.
	sweepEvery = 5 * time.Minute
	// Grace spares a new workflow, which is created just before the version that needs it is stored.
	Grace = 10 * time.Minute
)

// Run keeps n8n in step with the catalog until ctx ends. Any number of processes may.
func (d *Delegator) Run(ctx context.Context, executions *history.History) {
	var swept *catalog.Published
	var due time.Time
	for streams.Pause(ctx, time.Second) {
		published, err := d.catalog.Published(ctx)
		if err != nil || !d.unsettled.Swap(false) && published == swept && time.Now().Before(due) {
			continue
		}
		swept, due = published, time.Now().Add(sweepEvery)
		if err := d.Sweep(ctx, executions, Grace); err != nil && ctx.Err() == nil {
			slog.Warn("Belay's workflows in n8n could not be brought up to date", "error", err)
			due = time.Now().Add(sweepEvery / 20)
		}
	}
}

// Sweep turns on the forwarders of published versions and no others, and deletes
// what is older than grace and needed by no version, open execution or dead letter.
// A helper that turns out to be needed after all is created again when it is called.
func (d *Delegator) Sweep(ctx context.Context, executions *history.History, grace time.Duration) error {
	// Listing comes first, so that whatever was created for a version is judged with that version in view.
	existing, err := d.own(ctx, "")
	if err != nil {
		return err
	}
	if err := d.catalog.Sync(ctx); err != nil {
		return err
	}
	var published, saved []string
	for _, w := range d.catalog.Workflows() {
		if saved = append(saved, catalog.Saved(w)); w.Published != "" {
			published = append(published, w.Published)
		}
	}
	live, err := d.needs(ctx, published)
	if err != nil {
		return err
	}
	steering := d.steerForwarders(ctx, existing, live)
	for _, w := range existing {
		d.tag(ctx, w.Workflow, w.role) // its creator may have died first, or set no tags
	}

	unneeded := slices.DeleteFunc(slices.Clone(existing), func(w owned) bool { return live[w.digest] != nil || time.Since(w.CreatedAt) < grace })
	if len(unneeded) == 0 {
		return steering
	}
	inUse, err := versionsInUse(ctx, executions)
	if err != nil {
		return err
	}
	kept, err := d.needs(ctx, append(saved, inUse...))
	if err != nil {
		return err
	}
	unneeded = slices.DeleteFunc(unneeded, func(w owned) bool {
		return kept[w.digest] != nil || holdsCursor(w, existing, kept) || holdsMemory(w, existing, kept)
	})
	// An upgrade or a new key gives a node another helper, while a call to the old one may still be open.
	return errors.Join(steering, d.remove(ctx, unneeded, "running", "waiting"))
}

// RemoveAll deletes all that the installation created. It is for one that ends with its process.
func (d *Delegator) RemoveAll(ctx context.Context) error {
	if !d.created.Load() {
		return nil
	}
	existing, err := d.own(ctx, "")
	return errors.Join(err, d.remove(ctx, existing))
}

// needs returns the blueprints of some versions, by digest.
func (d *Delegator) needs(ctx context.Context, versionIDs []string) (map[string]*blueprint, error) {
	needed := map[string]*blueprint{}
	for _, id := range slices.Compact(slices.Sorted(slices.Values(versionIDs))) {
		plan, err := d.catalog.Plan(ctx, id)
		if _, broken := errors.AsType[engine.Problems](err); broken || errors.Is(err, catalog.ErrNotFound) {
			continue
		}
		if err != nil {
			return nil, err
		}
		for b := range blueprints(plan) {
			needed[d.digestOf(b)] = b
		}
	}
	return needed, nil
}

func versionsInUse(ctx context.Context, executions *history.History) ([]string, error) {
	// Open executions come first: one that fails meanwhile is then seen as one or the other.
	open, err := executions.Open(ctx, history.Filter{}, math.MaxInt32)
	if err != nil {
		return nil, err
	}
	versions := map[string]bool{}
	for _, summary := range open {
		versions[summary.VersionId] = true
	}
	const pageSize = 1000
	for filter := (history.Filter{}); ; {
		page, err := executions.DeadLetters(ctx, filter, pageSize)
		if err != nil {
			return nil, err
		}
		for _, summary := range page.Summaries {
			versions[summary.VersionId] = true
		}
		if filter.After = page.Next; page.Next == (history.Position{}) {
			return slices.Collect(maps.Keys(versions)), nil
		}
	}
}

func (d *Delegator) steerForwarders(ctx context.Context, existing []owned, live map[string]*blueprint) error {
	var problems []error
	wanted := map[string]bool{}
	for digest, b := range live {
		if b.role == forwarderRole {
			err := d.install(ctx, b)
			// Someone who activates the original again has gone back to n8n.
			wanted[digest], problems = !errors.Is(err, errOriginalActive), append(problems, err)
		}
	}
	for _, w := range existing {
		if w.role == forwarderRole && w.Active && !wanted[w.digest] {
			_, err := d.api.Deactivate(ctx, w.ID)
			problems = append(problems, err)
		}
	}
	return errors.Join(problems...)
}

// remove deletes workflows, except for a forwarder that holds undelivered events and a helper with an execution of one of the statuses.
func (d *Delegator) remove(ctx context.Context, workflows []owned, sparingHelper ...string) error {
	sparing := map[role][]string{helperRole: sparingHelper, forwarderRole: {"running", "waiting", "error", "crashed"}}
	for _, w := range workflows {
		keep, err := d.hasExecution(ctx, w, sparing[w.role])
		if err == nil && !keep {
			err = d.api.DeleteWorkflow(ctx, w.ID)
		}
		if err != nil && !errors.Is(err, client.ErrNotFound) {
			return err
		}
	}
	return nil
}

func (d *Delegator) hasExecution(ctx context.Context, w owned, statuses []string) (bool, error) {
	for _, status := range statuses {
		for _, err := range d.api.Executions(ctx, w.ID, status) {
			return true, err
		}
	}
	return false, nil
}
