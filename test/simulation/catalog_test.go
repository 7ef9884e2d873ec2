package simulation

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/streams"
	"github.com/belay-engine/belay/pkg/worker/runner"
)

// deployed is what the catalog holds. The world's mu guards what changes.
type deployed struct {
	// plans are by version. The first version of each workflow has the workflow's id.
	plans    map[string]*engine.Plan
	policies *policy.File

	// revised is true once the main workflow's second version is published.
	revised bool
	// unrunnableUntil is when the main workflow compiles again.
	unrunnableUntil time.Time
	variables       *item.Object
	lacksCredential bool
	pauses          []*pb.Pause
	static          map[string]*pb.StaticData
}

// catalog is one process's view of that. The methods that nothing here calls are left out.
type catalog struct {
	runner.Catalog
	*process
}

func (catalog) Revision() uint64                    { return 0 }
func (catalog) PublicURL() string                   { return "" }
func (catalog) ConsoleURL() string                  { return "" }
func (catalog) Await(context.Context, uint64) error { return nil }
func (catalog) Sync(context.Context) error          { return nil }

func (c catalog) Variables() (variables *item.Object) {
	c.world.locked(func() { variables = c.world.variables })
	return variables
}

func (c catalog) Plan(_ context.Context, versionID string) (plan *engine.Plan, err error) {
	w := c.world
	w.locked(func() {
		plan = w.plans[versionID]
		if versionID == mainID && time.Now().Before(w.unrunnableUntil) {
			err = engine.Problems{errors.New("a node type is missing")}
		}
	})
	return plan, err
}

func (c catalog) Runnable(ctx context.Context, id string) (*engine.Plan, error) {
	c.world.locked(func() {
		if id == mainID && c.world.revised {
			id = revisionID
		}
	})
	return c.Plan(ctx, id)
}

func (c catalog) Credential(workflow.CredentialRef, string) (data *item.Object, err error) {
	c.world.locked(func() {
		if c.world.lacksCredential {
			err = fault.New("no_credential", "the credential has been deleted")
		}
	})
	return item.NewObject(0), err
}

func (c catalog) InForce() (inForce policy.InForce) {
	c.world.locked(func() {
		inForce.File = c.world.policies
		for _, pause := range c.world.pauses {
			if pause.Resumed == 0 {
				inForce.Pauses = append(inForce.Pauses, pause.Key)
			}
		}
	})
	return inForce
}

func (c catalog) Pauses() (pauses []*pb.Pause) {
	c.world.locked(func() { pauses = slices.Clone(c.world.pauses) })
	return pauses
}

func (c catalog) LiftPause(_ context.Context, key string, _ time.Duration) (*pb.Pause, error) {
	lifted := &pb.Pause{Key: key, Resumed: time.Now().UnixNano()}
	return lifted, c.change("lift "+key, func(w *world) {
		w.pauses = append(slices.DeleteFunc(w.pauses, func(pause *pb.Pause) bool { return pause.Key == key }), lifted)
	})
}

func (c catalog) ForgetPause(_ context.Context, lifted *pb.Pause) error {
	return c.change("forget "+lifted.Key, func(w *world) {
		w.pauses = slices.DeleteFunc(w.pauses, func(pause *pb.Pause) bool { return pause == lifted })
	})
}

func (w *world) staticData(workflowID string) *item.Object {
	plain, _ := w.env.Keyring.Open(w.static[workflowID].GetSealed())
	value, _ := item.ParseStored(string(plain))
	return item.AsObject(value).Clone()
}

func (c catalog) StaticData(_ context.Context, plan *engine.Plan) (data *item.Object, revision uint64, err error) {
	err = c.look("static data "+plan.ID, func(w *world) error {
		data, revision = w.staticData(plan.ID), w.static[plan.ID].GetRevision()
		return nil
	})
	return data, revision, err
}

func (c catalog) SaveStaticData(ctx context.Context, workflowID string, change *pb.StaticData) error {
	return streams.Persist(ctx, "saving static data", func() error {
		return c.change("save static data "+workflowID, func(w *world) {
			if w.static[workflowID].GetRevision() != change.Revision {
				return
			}
			before := countOf(w.staticData(workflowID))
			w.static[workflowID] = &pb.StaticData{Sealed: change.Sealed, Revision: change.Revision + 1}
			w.seen["static data"]++
			if after := countOf(w.staticData(workflowID)); after < before {
				w.breaks(2, "the static data of %s went back from %d to %d", workflowID, before, after)
			}
		})
	})
}
