package postgres

import (
	"context"
	"time"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/node/outbound"
	"github.com/belay-engine/belay/pkg/nodes/postgres/query"
)

// usualConnectTimeout applies to a node that sets none.
const usualConnectTimeout = 30 * time.Second

// Transact runs statements in one transaction, and returns their rows.
type Transact func(...query.Statement) (item.Array, error)

// Work is an operation that a node of another family makes with its Postgres credential.
type Work struct {
	// Verb says what it does, for people.
	Verb    string
	Effect  node.Effect
	Request [][]byte
	// Run returns the rows that are to be recorded.
	Run func(transact Transact, idempotencyKey string) (item.Array, error)
}

// Do makes the operation, or returns its recorded rows.
func (ps *Pools) Do(c *node.Context, work Work) (item.Array, error) {
	db, err := databaseFor(c)
	if err != nil {
		return nil, err
	}
	run := func(key string, execute func(*batch) ([]byte, error)) ([]byte, error) {
		rows, err := work.Run(func(statements ...query.Statement) (item.Array, error) {
			result, err := execute(&batch{items: [][]query.Statement{statements}, limit: c.Limits.ResponseBytes, decoder: decoder{zone: c.Timezone}})
			if err != nil {
				return nil, err
			}
			results, err := parseResult(c, result)
			if err != nil {
				return nil, err
			}
			return item.AsArray(item.At(results[0], "rows")), nil
		}, key)
		return item.AppendJSON(nil, rows), err
	}
	recorded, err := c.Do(node.Operation{
		Summary: db.summary(work.Verb), Request: work.Request, Effect: work.Effect, Host: db.address,
		Send: func(ctx context.Context, key string) ([]byte, error) {
			return run(key, func(b *batch) ([]byte, error) {
				return ps.execute(ctx, b, db, usualConnectTimeout, outbound.BoundaryOf(c))
			})
		},
		Pretend: func(key string, reply node.Reply) ([]byte, error) {
			return run(key, func(b *batch) ([]byte, error) { return b.pretend(key, reply) })
		},
	})
	if err != nil || recorded == nil {
		return nil, err
	}
	return parseResult(c, recorded)
}
