// Package postgres holds the Postgres node.
package postgres

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/belay-engine/belay/pkg/model/capacity"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/node/outbound"
	"github.com/belay-engine/belay/pkg/nodes/postgres/query"
)

// Specs returns the family's node types.
func Specs(connections *Pools) []node.Spec {
	return []node.Spec{{
		Type: "n8n-nodes-base.postgres", Name: "Postgres", Versions: []float64{1, 2, 2.1, 2.2, 2.3, 2.4, 2.5, 2.6, 2.7},
		Doc: "Inserts, updates, upserts, deletes or selects rows, or runs a query. All the items are one transaction, unless Query Batching is `independently`.\n\n" +
			"Unlike n8n: [a value stays a value](alerts.md#values-in-sql), also where an expression stands in the query, so an expression cannot give a name or a clause. " +
			"A comma in a parameter's value does not split it. When a transaction fails, all its items fail.",
		Parameters: slices.Concat([]node.Parameter{
			{Path: "operation", Doc: "What to do.", Default: item.String("insert"), Before: 2, Choices: []string{"insert", "update", "executeQuery"}},
			{Path: "operation", Doc: "What to do.", Default: item.String("insert"), Since: 2, Choices: []string{"insert", "update", "upsert", "deleteTable", "select", "executeQuery"}},
			{Path: "query", Doc: "SQL, with expressions and with `$1`, `$1:name`, `$1:csv` or `$1:json`."},
			{Path: "additionalFields.queryParams", Doc: "The item's fields for `$1`, `$2` and so on, separated by commas.", Before: 2},
			{Path: "additionalFields.mode", Doc: "`independently` sends each item on its own.", Before: 2},
			{Path: "additionalFields.largeNumbersOutput", Doc: "`numbers` gives bigint and numeric as numbers, and not as text.", Before: 2},
			{Path: "options.queryReplacement", Doc: "The values of `$1`, `$2` and so on: text with commas, an expression for each, or one that gives a list.", Since: 2},
			{Path: "options.queryBatching", Doc: "How items are sent.", Since: 2, Default: item.String("single"), Choices: []string{"single", "transaction", "independently"}},
			{Path: "options.largeNumbersOutput", Doc: "`numbers` gives bigint and numeric as numbers, and not as text.", Since: 2},
			{Path: "options.connectionTimeout", Doc: "Seconds to wait for the server to take a connection.", Default: item.Number(30)},
			{Path: "options.treatQueryParametersInSingleQuotesAsText", Doc: "Keeps `'$1'` as it is written.", Since: 2},
		}, tableParameters()),
		Compile: func(config *node.Config) (node.Program, error) { return compile(connections, config) },
	}}
}

// client is a compiled Postgres node.
type client struct {
	pools *Pools
	// statements returns those of the current item. It reports through c.Fail.
	statements          func(*node.Context) []query.Statement
	operation, batching string
	effect              node.Effect
}

func compile(connections *Pools, config *node.Config) (program node.Program, err error) {
	n := &client{
		pools: connections, operation: config.Literal("operation"),
		batching: cmp.Or(config.Literal("additionalFields.mode"), config.Literal("options.queryBatching")),
	}
	switch n.operation {
	case "insert":
		n.statements = insert
	case "upsert":
		n.statements, n.effect = upsert, node.Idempotent
	case "update":
		n.statements, n.effect = update, node.Idempotent
	case "deleteTable": // a repeat would also remove what has been added since
		n.statements = deleteRows
	case "select":
		n.statements, n.effect = selectRows, node.Read
	case "executeQuery": // even a SELECT can call a function that writes
		n.statements, err = compileQuery(config)
	default:
		err = node.Unsupported("operation %q", n.operation)
	}
	if n.batching == "independently" {
		program.Each = func(c *node.Context) error { return n.run(c, c.Index, 1) }
	} else {
		program.All = func(c *node.Context) error { return n.run(c, 0, len(c.Batch())) }
		program.FailsAsOne = config.Node.OnError == workflow.Continue
	}
	return program, err
}

// run sends the statements of some items as one operation.
func (n *client) run(c *node.Context, first, count int) error {
	db, err := databaseFor(c)
	if err != nil {
		return err
	}
	connectTimeout := cmp.Or(time.Duration(max(c.Int("options.connectionTimeout"), 0))*time.Second, usualConnectTimeout)
	work := &batch{limit: c.Limits.ResponseBytes, decoder: decoder{
		zone: c.Timezone, plainDates: c.Node.Version >= 2.7,
		largeNumbers: cmp.Or(c.Text("additionalFields.largeNumbersOutput"), c.Text("options.largeNumbersOutput")) == "numbers",
	}}
	var request [][]byte
	size := 0
	for c.Index = first; c.Index < first+count; c.Index++ {
		statements := n.statements(c)
		request, work.items = append(request, describe(statements)), append(work.items, statements)
		size += len(request[len(request)-1])
		if err := cmp.Or(c.Interrupted(), c.Afford(size)); err != nil {
			return err
		}
	}
	c.Index = first
	recorded, err := c.Do(node.Operation{
		Summary: db.summary(n.operation), Request: request, Effect: n.effect, Host: db.address,
		Send: func(ctx context.Context, _ string) ([]byte, error) {
			return n.pools.execute(ctx, work, db, connectTimeout, outbound.BoundaryOf(c))
		},
		Pretend: work.pretend,
	})
	if err != nil {
		return err
	}
	return n.emit(c, c.Items()[first:first+count], recorded)
}

func describe(statements []query.Statement) (text []byte) {
	for _, statement := range statements {
		text = append(text, statement.SQL+";"...)
		for _, argument := range statement.Arguments {
			text = item.AppendJSON(append(text, ' '), argument)
		}
	}
	return text
}

func parseResult(c *node.Context, recorded []byte) (item.Array, error) {
	text := string(recorded)
	if err := capacity.Take(c.Ctx, item.ParsedSize(text)); err != nil {
		return nil, err
	}
	results, err := item.ParseStored(text)
	return item.AsArray(results), err
}

// emit gives the rows. A command that returns none gives {success: true}, and a search that finds none gives nothing.
func (n *client) emit(c *node.Context, inputs []item.Item, recorded []byte) error {
	success := item.NewObject(1).Set("success", item.Bool(true))
	if recorded == nil {
		for _, input := range inputs {
			c.Emit(input.With(success))
		}
		return nil
	}
	results, err := parseResult(c, recorded)
	if err != nil {
		return err
	}
	var silent []item.Item
	for i, result := range results {
		rows := item.AsArray(item.At(result, "rows"))
		for _, row := range rows {
			c.Emit(inputs[i].With(row))
		}
		searched := n.operation == "select" || c.Node.Version >= 2.3 && item.Truthy(item.At(result, "selected"))
		switch {
		case len(rows) > 0 || searched || c.Node.Version < 2:
		case n.batching == "single":
			silent = append(silent, inputs[i])
		default:
			c.Emit(inputs[i].With(success))
		}
	}
	if silent != nil && c.Outputs == nil {
		c.Emit(item.Item{JSON: success, From: item.FromAll(silent...)})
	}
	return nil
}
