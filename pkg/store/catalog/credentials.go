package catalog

import (
	"bytes"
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

// SaveCredential creates or replaces a credential. Tokens that a worker has spent do not replace their successors.
func (c *Catalog) SaveCredential(ctx context.Context, id, name, credentialType string, data *item.Object) (*pb.Credential, error) {
	if err := checkID("credential", id); err != nil {
		return nil, err
	}
	return change(ctx, c, credentialKey+id, &pb.Credential{}, func(stored *pb.Credential) error {
		stored.Id, stored.Name, stored.Type = id, name, credentialType
		return c.setFields(stored, data)
	})
}

// CredentialPatch changes part of a credential. What it leaves empty stays as it is.
type CredentialPatch struct {
	Name, Type string
	Fields     *item.Object
	// Partial keeps the fields that Fields leaves out.
	Partial bool
}

// PatchCredential works on the stored credential and not on this copy, which may hold tokens that are spent by now.
func (c *Catalog) PatchCredential(ctx context.Context, id string, patch CredentialPatch) (*pb.Credential, error) {
	return c.editCredential(ctx, id, func(stored *pb.Credential) (err error) {
		data := item.NewObject(patch.Fields.Len())
		if patch.Fields == nil || patch.Partial {
			if data, err = c.OpenCredential(stored); err != nil {
				return err
			}
		}
		for name, value := range patch.Fields.All() {
			data.Set(name, value)
		}
		stored.Name, stored.Type = cmp.Or(patch.Name, stored.Name), cmp.Or(patch.Type, stored.Type)
		return c.setFields(stored, data)
	})
}

// setFields stores what an operator gave.
func (c *Catalog) setFields(stored *pb.Credential, given *item.Object) error {
	if err := credential.Check(stored.Type, given); err != nil {
		return refuse(ErrInvalid, "%v", err)
	}
	before, _ := c.OpenCredential(stored) // a new credential has no fields yet
	data := withoutSpentTokens(stored, before, given)
	stored.Renewed = stored.Renewed && bytes.Equal(tokenHash(before), tokenHash(data))
	stored.Updated = time.Now().UnixNano()
	stored.Created, stored.SealedData = cmp.Or(stored.Created, stored.Updated), c.sealFields(data)
	return nil
}

func (c *Catalog) sealFields(data *item.Object) []byte {
	return c.keyring.Seal(item.AppendJSON(nil, data))
}

// editCredential is change for a credential that must exist.
func (c *Catalog) editCredential(ctx context.Context, id string, edit func(*pb.Credential) error) (*pb.Credential, error) {
	return change(ctx, c, credentialKey+id, &pb.Credential{}, func(stored *pb.Credential) error {
		if stored.Id == "" {
			return refuse(ErrNotFound, "credential %q has been deleted", id)
		}
		return edit(stored)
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

// RotateKey seals all that is written from now on, and every credential, with
// a fresh key that only the present BELAY_ENCRYPTION_KEY opens. Every process
// must have that key already. It returns how many credentials it sealed again.
func (c *Catalog) RotateKey(ctx context.Context) (int, error) {
	revision, err := streams.ChangeKey(ctx, c.streams.Catalog, KeyringKey, func(stored []byte) ([]byte, error) {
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
		if _, err := c.editCredential(ctx, stored.Id, c.reseal); err != nil {
			return done, err
		}
	}
	return len(all), nil
}

func (c *Catalog) reseal(stored *pb.Credential) error {
	data, err := c.OpenCredential(stored)
	stored.SealedData = c.sealFields(data)
	return err
}
