package catalog

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/belay-engine/belay/pkg/model/credential"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/streams"
)

// Credentials returns every credential, still sealed, in the order of their ids.
func (c *Catalog) Credentials() []*pb.Credential {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return sorted(c.credentials)
}

// StoredCredential returns a credential, still sealed, or fails with ErrNotFound.
func (c *Catalog) StoredCredential(id string) (*pb.Credential, error) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if stored := c.credentials[id]; stored != nil {
		return stored, nil
	}
	return nil, refuse(ErrNotFound, "there is no credential %q", id)
}

// SaveCredential creates or replaces a credential.
func (c *Catalog) SaveCredential(ctx context.Context, id, name, credentialType string, data *item.Object) (*pb.Credential, error) {
	if err := cmp.Or(checkID("credential", id), credential.Check(credentialType, data)); err != nil {
		return nil, refuse(ErrInvalid, "%v", err)
	}
	return change(ctx, c, credentialKey+id, &pb.Credential{}, func(stored *pb.Credential) error {
		now := time.Now().UnixNano()
		stored.Id, stored.Name, stored.Type, stored.Created, stored.Updated = id, name, credentialType, cmp.Or(stored.Created, now), now
		stored.SealedData = c.keyring.Seal(item.AppendJSON(nil, data))
		return nil
	})
}

// DeleteCredential removes a credential.
func (c *Catalog) DeleteCredential(ctx context.Context, id string) error {
	if _, err := c.StoredCredential(id); err != nil {
		return err
	}
	return c.remove(ctx, credentialKey+id)
}

// find matches by id and then by name, since exports often carry another instance's ids.
func (c *Catalog) find(ref workflow.CredentialRef, credentialType string) (*pb.Credential, error) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if stored := c.credentials[ref.ID]; stored.GetType() == credentialType {
		return stored, nil
	}
	var found *pb.Credential
	for _, stored := range c.credentials {
		if stored.Type != credentialType || stored.Name != ref.Name {
			continue
		}
		if found != nil {
			return nil, refuse(ErrConflict, "several %s credentials are named %q, and none has the id %q", credentialType, ref.Name, ref.ID)
		}
		found = stored
	}
	if found == nil {
		return nil, refuse(ErrNotFound, "there is no %s credential with the id %q or the name %q", credentialType, ref.ID, ref.Name)
	}
	return found, nil
}

// OpenCredential decrypts a credential's fields.
func (c *Catalog) OpenCredential(stored *pb.Credential) (*item.Object, error) {
	plain, err := c.keyring.Open(stored.SealedData)
	if err != nil {
		return nil, fmt.Errorf("credential %q: %w", stored.Name, err)
	}
	value, err := item.ParseStored(string(plain))
	return item.AsObject(value), err
}

// Credential implements runner.Catalog.
func (c *Catalog) Credential(ref workflow.CredentialRef, credentialType string) (*item.Object, error) {
	stored, err := c.find(ref, credentialType)
	if err != nil {
		return nil, err
	}
	return c.OpenCredential(stored)
}

// ChangeCredential implements runner.Catalog.
func (c *Catalog) ChangeCredential(ctx context.Context, ref workflow.CredentialRef, credentialType string, edit func(*item.Object) (*item.Object, error)) error {
	found, err := c.find(ref, credentialType)
	if err != nil {
		return err
	}
	return streams.Persist(ctx, "storing a credential", func() error { return c.reseal(ctx, found.Id, edit) })
}

func (c *Catalog) reseal(ctx context.Context, id string, edit func(*item.Object) (*item.Object, error)) error {
	_, err := change(ctx, c, credentialKey+id, &pb.Credential{}, func(stored *pb.Credential) error {
		if stored.Id == "" {
			return refuse(ErrNotFound, "credential %q has been deleted", id)
		}
		data, err := c.OpenCredential(stored)
		if err == nil {
			data, err = edit(data)
		}
		stored.SealedData = c.keyring.Seal(item.AppendJSON(nil, data))
		return err
	})
	return err
}

// RotateKey seals all that is written from now on, and every credential, with
// a fresh key that only the present BELAY_ENCRYPTION_KEY opens. Every process
// must have that key already. It returns how many credentials it sealed again.
func (c *Catalog) RotateKey(ctx context.Context) (int, error) {
	revision, err := streams.ChangeKey(ctx, c.streams.Catalog, keyringKey, func(stored []byte) ([]byte, error) {
		present := credential.NewKeyring()
		if err := present.Import(stored, c.operatorKeys...); err != nil {
			return nil, err
		}
		rotated, err := present.Rotated()
		if err != nil {
			return nil, refuse(ErrConflict, "%v", err)
		}
		return rotated.Export(c.operatorKeys[0]), nil
	})
	if err = cmp.Or(err, c.Await(ctx, revision)); err != nil {
		return 0, err
	}
	all := c.Credentials()
	for done, stored := range all {
		if err := c.reseal(ctx, stored.Id, func(data *item.Object) (*item.Object, error) { return data, nil }); err != nil {
			return done, err
		}
	}
	return len(all), nil
}
