package trial

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/credential"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/n8n/delegate"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/nodes"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/catalog"
)

// publicURL is where the test run's webhooks seem to be.
const publicURL = "https://belay.test"

// deployment is one test run's catalog. A workflow has one version, with the workflow's id.
type deployment struct {
	trial   *Trial
	types   engine.Types
	keyring *credential.Keyring

	mu         sync.Mutex
	plans      map[string]*engine.Plan
	static     map[string]*pb.StaticData
	remembered map[[2]string][]byte
	renewed    map[workflow.CredentialRef]*item.Object
}

// withoutJitter gives a type's own retries the same delays in every test run.
func withoutJitter(compile func(*node.Config) (node.Program, error)) func(*node.Config) (node.Program, error) {
	return func(config *node.Config) (node.Program, error) {
		program, err := compile(config)
		if backoff := program.Retry.Backoff; backoff != nil {
			steady := *backoff
			steady.Jitter, program.Retry.Backoff = 0, &steady
		}
		return program, err
	}
}

// newDeployment makes the built-in types anew, since some remember what a service has answered.
func newDeployment(t *Trial) *deployment {
	specs := slices.Concat(t.folder.Nodes, nodes.All())
	for i := range specs {
		specs[i].Compile = withoutJitter(specs[i].Compile)
	}
	types := engine.NewTypes(specs)
	stoodIn := delegate.StoodIn()
	types[stoodIn.Type] = &stoodIn
	return &deployment{
		trial: t, types: types, keyring: credential.KeyringOf([]byte(publicURL)), plans: map[string]*engine.Plan{},
		static: map[string]*pb.StaticData{}, remembered: map[[2]string][]byte{}, renewed: map[workflow.CredentialRef]*item.Object{},
	}
}

func (*deployment) Revision() uint64                    { return 0 }
func (*deployment) PublicURL() string                   { return publicURL }
func (*deployment) ConsoleURL() string                  { return publicURL }
func (*deployment) Await(context.Context, uint64) error { return nil }
func (*deployment) Sync(context.Context) error          { return nil }

func (d *deployment) Variables() *item.Object { return d.trial.Vars.Clone() }
func (d *deployment) InForce() policy.InForce { return policy.InForce{File: d.trial.folder.policies} }

func (d *deployment) Published(ctx context.Context) (*catalog.Published, error) {
	plan, err := d.Runnable(ctx, d.trial.workflowID)
	if err != nil {
		return nil, err
	}
	return catalog.WebhooksOf(plan), nil
}

func (d *deployment) Plan(ctx context.Context, versionID string) (*engine.Plan, error) {
	return d.Runnable(ctx, versionID)
}

func (d *deployment) Runnable(_ context.Context, id string) (*engine.Plan, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if plan := d.plans[id]; plan != nil {
		return plan, nil
	}
	found, err := d.trial.folder.only(fmt.Sprintf("the workflow with the id %q", id), func(e export) bool { return e.ID == id })
	if err != nil {
		return nil, err
	}
	plan, err := d.compile(found.Workflow)
	if err != nil {
		return nil, fmt.Errorf("%s cannot run: %w", found.path, err)
	}
	return plan, nil
}

func (d *deployment) Inline(_ context.Context, definition []byte) (*engine.Plan, error) {
	w, err := catalog.ReadInline(definition)
	if err != nil {
		return nil, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.compile(w)
}

func (d *deployment) compile(w *workflow.Workflow) (*engine.Plan, error) {
	plan, err := d.types.Compile(w, w.ID)
	if err == nil {
		d.plans[w.ID] = plan
	}
	return plan, err
}

func (d *deployment) Credential(ref workflow.CredentialRef, credentialType string) (*item.Object, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if data := d.renewed[ref]; data != nil {
		return data, nil
	}
	return d.trial.credentialOf(ref, credentialType)
}

func (d *deployment) ChangeCredential(_ context.Context, ref workflow.CredentialRef, credentialType string, change func(*item.Object) (*item.Object, error)) error {
	data, err := d.Credential(ref, credentialType)
	if err != nil {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if data, err = change(data); err == nil {
		d.renewed[ref] = data
	}
	return err
}

func (d *deployment) StaticData(_ context.Context, plan *engine.Plan) (*item.Object, uint64, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	stored := d.static[plan.ID]
	data, err := catalog.OpenStaticData(d.keyring, plan, stored.GetSealed())
	return data, stored.GetRevision(), err
}

func (d *deployment) SaveStaticData(_ context.Context, workflowID string, change *pb.StaticData) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.static[workflowID].GetRevision() == change.Revision {
		d.static[workflowID] = &pb.StaticData{Sealed: change.Sealed, Revision: change.Revision + 1}
	}
	return nil
}

func (d *deployment) Remember(_ context.Context, workflowID, key string, change func([]byte) ([]byte, error)) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	value, err := change(d.remembered[[2]string{workflowID, key}])
	if err == nil {
		d.remembered[[2]string{workflowID, key}] = value
	}
	return err
}
