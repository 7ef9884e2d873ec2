package catalog

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/credential"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/streams"
)

// What workflows keep between executions is read when needed, not followed.

// StateKey returns a key of the STATE bucket for something that a workflow has by name.
func StateKey(kind, workflowID, name string) string {
	sum := sha256.Sum256([]byte(name))
	return kind + "." + workflowID + "." + hex.EncodeToString(sum[:12])
}

func staticKey(workflowID string) string { return "static." + workflowID }

// StaticData implements runner.Catalog. Until an execution changes it, it is what the export held, at revision 0.
func (c *Catalog) StaticData(ctx context.Context, plan *engine.Plan) (*item.Object, uint64, error) {
	var entry jetstream.KeyValueEntry
	err := streams.Persist(ctx, "reading static data", func() (err error) {
		if entry, err = c.streams.State.Get(ctx, staticKey(plan.ID)); errors.Is(err, jetstream.ErrKeyNotFound) {
			return nil
		}
		return err
	})
	if err != nil {
		return nil, 0, err
	}
	var sealed []byte
	var revision uint64
	if entry != nil {
		sealed, revision = entry.Value(), entry.Revision()
	}
	data, err := OpenStaticData(c.keyring, plan, sealed)
	return data, revision, err
}

// OpenStaticData reads what an execution stored, or for nil what the export held.
func OpenStaticData(keyring *credential.Keyring, plan *engine.Plan, sealed []byte) (*item.Object, error) {
	if sealed == nil {
		return item.AsObject(plan.Source.Get("staticData")).Clone(), nil
	}
	plain, err := keyring.Open(sealed)
	if err != nil {
		return nil, err
	}
	value, err := item.ParseStored(string(plain))
	return item.AsObject(value), err
}

// SaveStaticData implements runner.Catalog.
func (c *Catalog) SaveStaticData(ctx context.Context, workflowID string, change *pb.StaticData) error {
	return streams.Persist(ctx, "saving static data", func() (err error) {
		if change.Revision == 0 {
			_, err = c.streams.State.Create(ctx, staticKey(workflowID), change.Sealed)
		} else {
			err = c.streams.UpdateState(ctx, staticKey(workflowID), change.Sealed, change.Revision)
		}
		if streams.IsConflict(err) { // it has been saved before
			return nil
		}
		return err
	})
}

// Remember implements runner.Catalog.
func (c *Catalog) Remember(ctx context.Context, workflowID, key string, change func([]byte) ([]byte, error)) error {
	return streams.Persist(ctx, "storing what a node remembers", func() error {
		_, err := streams.ChangeKey(ctx, c.streams.State, StateKey("remembered", workflowID, key), change)
		return err
	})
}
