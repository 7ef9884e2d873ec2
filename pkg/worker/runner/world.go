package runner

import (
	"fmt"
	"net/netip"

	"github.com/belay-engine/belay/pkg/model/credential"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/node"
)

// The bounds on what a script can attach to its execution.
const (
	maxLogBytes     = 8 << 10
	maxCustomFields = 10
)

func (t *try) StaticData() (*item.Object, error) {
	if t.staticData != nil {
		return t.staticData, nil
	}
	r := t.runner
	r.mu.Lock()
	data := r.State.StaticData
	r.mu.Unlock()
	if data != nil {
		return data, nil
	}
	data, err := r.env.Catalog.StaticData(t.Ctx, r.Plan)
	if err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.State.StaticData == nil {
		r.State.RecordStaticData(data)
	}
	return r.State.StaticData, nil
}

func (t *try) SetStaticData(data *item.Object) { t.staticData = data }

func (t *try) CustomData() *item.Object {
	if t.customData != nil {
		return t.customData
	}
	return t.runner.State.CustomData
}

func (t *try) SetCustomData(key, value string) {
	if data := t.CustomData(); data.Has(key) || data.Len() < maxCustomFields {
		t.customData = data.Clone().SetText(key, value)
	}
}

func (t *try) Log(line string) {
	if len(t.logs) == maxLogLines {
		return
	}
	if len(line) > maxLogBytes {
		t.runner.mu.Lock()
		line = t.runner.State.Mask.Hide(line) // a secret that is cut in two would no longer match
		t.runner.mu.Unlock()
		line = line[:min(len(line), maxLogBytes)] + "…"
	}
	t.logs = append(t.logs, line)
}

func (t *try) Respond(response node.Response) {
	if t.response == nil {
		t.response = &response
	}
}

func (t *try) credentialRef(credentialType string) (workflow.CredentialRef, error) {
	ref, ok := t.node.Credentials[credentialType]
	if !ok {
		return ref, fmt.Errorf("node %q needs a credential of type %s, and has none selected", t.node.Name, credentialType)
	}
	return ref, nil
}

func (t *try) Credential(credentialType string) (*item.Object, error) {
	ref, err := t.credentialRef(credentialType)
	if err != nil {
		return nil, err
	}
	data, err := t.runner.env.Catalog.Credential(ref, credentialType)
	if err == nil {
		t.Conceal(credential.Secrets(credentialType, data)...)
	}
	return data, err
}

func (t *try) UpdateCredential(credentialType string, change func(*item.Object) (*item.Object, error)) error {
	ref, err := t.credentialRef(credentialType)
	if err != nil {
		return err
	}
	return t.runner.env.Catalog.ChangeCredential(t.Ctx, ref, credentialType, change)
}

func (t *try) Conceal(secrets ...string) {
	t.runner.mu.Lock()
	defer t.runner.mu.Unlock()
	t.runner.State.RecordSecrets(secrets...)
}

func (t *try) Remember(key string, change func([]byte) ([]byte, error)) error {
	if t.step == nil || t.runner.commits.writing == nil {
		return errOutsideStep
	}
	// What the node is about to remember must not change if it runs again.
	if err := t.runner.commitIntent(); err != nil {
		return err
	}
	return t.runner.env.Catalog.Remember(t.Ctx, t.runner.State.Start.WorkflowId, key, change)
}

func (t *try) Stores() []netip.AddrPort { return t.runner.env.Stores() }
