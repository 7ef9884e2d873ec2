package postgres

import (
	"errors"
	"slices"
	"strings"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/nodes/postgres/query"
)

func insertRow(c *node.Context, columns *item.Object, onConflict string) []query.Statement {
	var b query.Builder
	var placeholders []string
	for _, value := range columns.All() {
		placeholders = append(placeholders, b.Bind(value))
	}
	if b.Write("INSERT INTO ", tableName(c)); placeholders == nil {
		b.Write(" DEFAULT VALUES")
	} else {
		b.Write("(", query.Names(columns.Keys()...), ") VALUES (", strings.Join(placeholders, ","), ")")
	}
	b.Write(onConflict, " RETURNING ", outputColumns(c))
	return []query.Statement{b.Statement()}
}

func insert(c *node.Context) []query.Statement {
	if c.Bool("options.skipOnConflict") {
		return insertRow(c, row(c), " ON CONFLICT DO NOTHING")
	}
	return insertRow(c, row(c), "")
}

// keyedRow returns a row, and those of its columns by which it is found.
func keyedRow(c *node.Context) (columns *item.Object, keys []string) {
	columns = row(c)
	switch name := c.Text("columnToMatchOn"); {
	case c.Node.Version < 2:
		keys = columnList(c.Text("updateKey"))
		for _, key := range keys {
			columns.Set(key, c.Item().Object().Get(key))
		}
	case c.Node.Version < 2.2 && name != "":
		if keys = []string{name}; c.Text("dataMode") == "defineBelow" {
			columns.Set(name, c.Value("valueToMatchOn"))
		}
	default:
		for _, key := range item.AsArray(c.Value("columns.matchingColumns")) {
			keys = append(keys, item.Text(key))
		}
	}
	return columns, keys
}

func update(c *node.Context) []query.Statement {
	columns, keys := keyedRow(c)
	var b query.Builder
	var changes, conditions []string
	for name, value := range columns.All() {
		if !slices.Contains(keys, name) || c.Node.Version < 2 {
			changes = append(changes, query.Names(name)+" = "+b.Bind(value))
		}
	}
	for _, key := range keys {
		conditions = append(conditions, query.Names(key)+" = "+b.Bind(columns.Get(key)))
	}
	if changes == nil || conditions == nil {
		c.Fail(errors.New("an update needs columns to match on, and another to change"))
	}
	b.Write("UPDATE ", tableName(c), " SET ", strings.Join(changes, ", "), " WHERE ", strings.Join(conditions, " AND "), " RETURNING ", outputColumns(c))
	statement := b.Statement()
	statement.NeedsRow = c.Node.Version >= 2.2
	return []query.Statement{statement}
}

func upsert(c *node.Context) []query.Statement {
	columns, unique := keyedRow(c)
	var updates []string
	// Without its key a row would be inserted anew by every repeat.
	if unique == nil || slices.ContainsFunc(unique, func(name string) bool { return item.IsMissing(columns.Get(name)) }) {
		c.Fail(errors.New("an upsert needs columns to match on, and a value for each"))
	}
	for name := range columns.All() {
		if !slices.Contains(unique, name) || columns.Len() == len(unique) {
			updates = append(updates, query.Names(name)+" = EXCLUDED."+query.Names(name))
		}
	}
	return insertRow(c, columns, " ON CONFLICT ("+query.Names(unique...)+") DO UPDATE SET "+strings.Join(updates, ", "))
}
