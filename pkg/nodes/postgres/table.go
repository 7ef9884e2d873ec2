package postgres

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/nodes/postgres/query"
)

func tableParameters() []node.Parameter {
	return []node.Parameter{
		{Path: "schema", Doc: "The table's schema.", Default: item.String("public")},
		{Path: "table", Doc: "The table."},
		{Path: "columns", Doc: "The item's fields to insert, separated by commas.", Before: 2},
		{Path: "returnFields", Doc: "The columns to return, separated by commas.", Before: 2},
		{Path: "dataMode", Doc: "`defineBelow` takes the row from `valuesToSend`, and not from the item.", Since: 2, Before: 2.2},
		{Path: "columnToMatchOn", Doc: "The unique column of an upsert, whose value is `valueToMatchOn`.", Since: 2, Before: 2.2},
		{Path: "columns.mappingMode", Doc: "Whether the row is the item or `columns.value`.", Since: 2.2, Default: item.String("defineBelow"), Choices: []string{"defineBelow", "autoMapInputData"}},
		{Path: "columns.matchingColumns", Doc: "The unique columns of an upsert.", Since: 2.2},
		{Path: "where.values", Doc: "The conditions of a select, each a `column`, a `condition` and a `value`.", Since: 2},
		{Path: "combineConditions", Doc: "`AND` or `OR`.", Since: 2, Default: item.String("AND")},
		{Path: "sort.values", Doc: "Each a `column` and a `direction`.", Since: 2},
		{Path: "returnAll", Doc: "Selects with no limit.", Since: 2},
		{Path: "limit", Doc: "The most rows to select.", Since: 2, Default: item.Number(50)},
		{Path: "options.outputColumns", Doc: "The columns to return.", Since: 2},
		{Path: "options.skipOnConflict", Doc: "Skips a row that would break a unique constraint.", Since: 2},
		{Path: "options.replaceEmptyStrings", Doc: "Stores the item's empty texts as NULL.", Since: 2},
	}
}

func tableName(c *node.Context) string {
	name := func(path string) string {
		value := c.Value(path)
		if locator := item.AsObject(value); locator != nil {
			value = locator.Get("value")
		}
		if item.Text(value) == "" {
			c.Fail(fmt.Errorf("parameter %s is empty", path))
		}
		return query.Names(item.Text(value))
	}
	return name("schema") + "." + name("table")
}

func outputColumns(c *node.Context) string {
	names := commaList(c.Text("returnFields"))
	for _, name := range item.AsArray(c.Value("options.outputColumns")) {
		names = append(names, item.Text(name))
	}
	if names == nil || slices.Contains(names, "*") {
		return "*"
	}
	return query.Names(names...)
}

// row returns the columns to write, in an object that the caller may change.
func row(c *node.Context) *item.Object {
	columns := item.NewObject(8)
	switch version := c.Node.Version; {
	case version < 2:
		for _, column := range commaList(c.Text("columns")) {
			name, _, _ := strings.Cut(column, ":") // the column's own type stands in for a cast
			columns.Set(name, c.Item().Object().Get(name))
		}
	case version < 2.2 && c.Text("dataMode") == "defineBelow":
		for _, pair := range item.AsArray(c.Value("valuesToSend.values")) {
			columns.Set(item.AsObject(pair).Text("column"), item.At(pair, "value"))
		}
	case version >= 2.2 && c.Text("columns.mappingMode") == "defineBelow":
		return item.AsObject(c.Value("columns.value")).Clone()
	default:
		blankIsNull := c.Bool("options.replaceEmptyStrings")
		for name, value := range c.Item().Object().All() {
			if blankIsNull && value == item.String("") {
				value = item.Null{}
			}
			columns.Set(name, value)
		}
	}
	return columns
}

func insertRow(c *node.Context, columns *item.Object, onConflict string) []query.Statement {
	var b query.Builder
	var placeholders []string
	for _, value := range columns.All() {
		placeholders = append(placeholders, b.Bind(query.Argument{Value: value}))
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

func upsert(c *node.Context) []query.Statement {
	columns := row(c)
	var unique, updates []string
	for _, name := range item.AsArray(c.Value("columns.matchingColumns")) {
		unique = append(unique, item.Text(name))
	}
	if name := c.Text("columnToMatchOn"); c.Node.Version < 2.2 && name != "" {
		if unique = []string{name}; c.Text("dataMode") == "defineBelow" {
			columns.Set(name, c.Value("valueToMatchOn"))
		}
	}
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

// keyword returns a parameter that goes into the SQL as it is, so it must be one of a list.
func keyword(c *node.Context, what, given string, allowed ...string) string {
	if given = cmp.Or(given, allowed[0]); !slices.Contains(allowed, given) {
		c.Fail(fmt.Errorf("%s must be one of %s, not %q", what, strings.Join(allowed, ", "), given))
		return ""
	}
	return given
}

func selectRows(c *node.Context) []query.Statement {
	var b query.Builder
	b.Write("SELECT ", outputColumns(c), " FROM ", tableName(c))
	joint := " WHERE "
	for _, given := range item.AsArray(c.Value("where.values")) {
		rule := item.AsObject(given)
		operator := keyword(c, "a condition", strings.Replace(rule.Text("condition"), "equal", "=", 1), "=", "!=", "LIKE", ">", "<", ">=", "<=", "IS NULL", "IS NOT NULL")
		if b.Write(joint, query.Names(rule.Text("column")), " ", operator); !strings.HasPrefix(operator, "IS") {
			b.Write(" ", b.Bind(query.Argument{Value: cmp.Or[item.Value](rule.Get("value"), item.String(""))}))
		}
		joint = " " + keyword(c, "combineConditions", c.Text("combineConditions"), "AND", "OR") + " "
	}
	joint = " ORDER BY "
	for _, given := range item.AsArray(c.Value("sort.values")) {
		rule := item.AsObject(given)
		b.Write(joint, query.Names(rule.Text("column")), " ", keyword(c, "a direction", rule.Text("direction"), "ASC", "DESC"))
		joint = ", "
	}
	if !c.Bool("returnAll") {
		b.Write(" LIMIT ", b.Bind(query.Argument{Value: item.Number(c.Int("limit"))}))
	}
	return []query.Statement{b.Statement()}
}
