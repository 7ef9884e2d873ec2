package catalog

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/store/streams"
)

// What workflows keep between executions is read when needed, not followed.

// StateKey returns a key of the STATE bucket for something that a workflow has by name.
func StateKey(kind, workflowID, name string) string {
	sum := sha256.Sum256([]byte(name))
	return kind + "." + workflowID + "." + hex.EncodeToString(sum[:12])
}

func staticKey(workflowID string) string { return "static." + workflowID }

// StaticData implements runner.Catalog. Until an execution changes it, it is what the export held.
func (c *Catalog) StaticData(ctx context.Context, plan *engine.Plan) (*item.Object, error) {
	var sealed []byte
	err := streams.Persist(ctx, "reading static data", func() error {
		entry, err := c.streams.State.Get(ctx, staticKey(plan.ID))
		if err == nil {
			sealed = entry.Value()
		} else if !errors.Is(err, jetstream.ErrKeyNotFound) {
			return err
		}
		return nil
	})
	if err != nil || sealed == nil {
		return item.AsObject(plan.Source.Get("staticData")).Clone(), err
	}
	plain, err := c.keyring.Open(sealed)
	if err != nil {
		return nil, err
	}
	value, err := item.ParseStored(string(plain))
	return item.AsObject(value), err
}

// SaveStaticData replaces a workflow's static data. It is sealed, as scripts keep tokens there.
func (c *Catalog) SaveStaticData(ctx context.Context, workflowID string, data *item.Object) error {
	_, err := c.streams.State.Put(ctx, staticKey(workflowID), c.keyring.Seal(item.AppendJSON(nil, data)))
	return err
}

// Remember implements runner.Catalog.
func (c *Catalog) Remember(ctx context.Context, workflowID, key string, change func([]byte) ([]byte, error)) error {
	return streams.Persist(ctx, "storing what a node remembers", func() error {
		_, err := streams.ChangeKey(ctx, c.streams.State, StateKey("remembered", workflowID, key), change)
		return err
	})
}
