package runner

import (
	"fmt"
	"net/netip"

	"github.com/belay-engine/belay/pkg/model/credential"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/node"
)

// services is the part of node.Host that makes no operation.
type services struct {
	ops       *operations
	leftovers *leftovers
}

func (s *services) Respond(response node.Response) {
	if s.leftovers.response == nil {
		s.leftovers.response = &response
	}
}

func (s *services) credentialRef(credentialType string) (workflow.CredentialRef, error) {
	n := s.ops.node
	ref, ok := n.Credentials[credentialType]
	if !ok {
		return ref, fmt.Errorf("node %q needs a credential of type %s, and has none selected", n.Name, credentialType)
	}
	return ref, nil
}

func (s *services) Credential(credentialType string) (*item.Object, error) {
	ref, err := s.credentialRef(credentialType)
	if err != nil {
		return nil, err
	}
	data, err := s.ops.env.Catalog.Credential(ref, credentialType)
	if err == nil {
		s.Conceal(credential.Secrets(credentialType, data)...)
	}
	return data, err
}

func (s *services) UpdateCredential(credentialType string, change func(*item.Object) (*item.Object, error)) error {
	ref, err := s.credentialRef(credentialType)
	if err != nil {
		return err
	}
	return s.ops.env.Catalog.ChangeCredential(s.ops.at.Ctx, ref, credentialType, change)
}

func (s *services) Conceal(secrets ...string) {
	s.ops.recorder.locked(func() { s.ops.state.RecordSecrets(secrets...) })
}

func (s *services) Remember(key string, change func([]byte) ([]byte, error)) error {
	o := s.ops
	if o.step == nil || o.purpose != live {
		return errOutsideStep
	}
	// What the node is about to remember must not change if it runs again.
	if err := o.recorder.commitIntent(); err != nil {
		return err
	}
	return o.env.Catalog.Remember(o.at.Ctx, o.state.Start.WorkflowId, key, change)
}

func (s *services) Stores() []netip.AddrPort { return s.ops.env.Stores() }
