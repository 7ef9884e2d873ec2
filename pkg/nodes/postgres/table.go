package postgres

import (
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
		{Path: "columns", Doc: "The item's fields to write, separated by commas.", Before: 2},
		{Path: "updateKey", Doc: "The columns by which an update finds its rows, separated by commas.", Before: 2, Default: item.String("id")},
		{Path: "returnFields", Doc: "The columns to return, separated by commas.", Before: 2},
		{Path: "dataMode", Doc: "`defineBelow` takes the row from `valuesToSend`, and not from the item.", Since: 2, Before: 2.2},
		{Path: "columnToMatchOn", Doc: "The column by which an update or an upsert finds its row, whose value is `valueToMatchOn`.", Since: 2, Before: 2.2},
		{Path: "columns.mappingMode", Doc: "Whether the row is the item or `columns.value`.", Since: 2.2, Default: item.String("defineBelow"), Choices: []string{"defineBelow", "autoMapInputData"}},
		{Path: "columns.matchingColumns", Doc: "The columns by which an update or an upsert finds its row. An update that finds none fails.", Since: 2.2},
		{Path: "deleteCommand", Doc: "Whether a delete empties the table, removes the rows that match, or drops the table.", Since: 2, Default: item.String("truncate"), Choices: []string{"truncate", "delete", "drop"}},
		{Path: "restartSequences", Doc: "Makes `truncate` restart the table's sequences.", Since: 2},
		{Path: "options.cascade", Doc: "Makes `truncate` and `drop` take what depends on the table too.", Since: 2},
		{Path: "where.values", Doc: "The conditions of a select or a delete, each a `column`, a `condition` and a `value`.", Since: 2},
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

// columnList drops the casts of version 1, since each column's own type stands in for them.
func columnList(text string) []string {
	names := commaList(text)
	for i, name := range names {
		names[i], _, _ = strings.Cut(name, ":")
	}
	return names
}

// row returns the columns to write, in an object that the caller may change.
func row(c *node.Context) *item.Object {
	columns, blankIsNull := item.NewObject(8), c.Bool("options.replaceEmptyStrings")
	switch version := c.Node.Version; {
	case version < 2:
		for _, name := range columnList(c.Text("columns")) {
			columns.Set(name, c.Item().Object().Get(name))
		}
	case version < 2.2 && c.Text("dataMode") == "defineBelow":
		for _, pair := range item.AsArray(c.Value("valuesToSend.values")) {
			columns.Set(item.AsObject(pair).Text("column"), item.At(pair, "value"))
		}
	case version >= 2.2 && c.Text("columns.mappingMode") == "defineBelow":
		for name, value := range item.AsObject(c.Value("columns.value")).All() {
			// The option is about the item's texts, so one that is written stays.
			if blankIsNull && value == item.String("") && c.Config.Param("columns.value").Field(name).Raw() != value {
				value = item.Null{}
			}
			columns.Set(name, value)
		}
	default:
		for name, value := range c.Item().Object().All() {
			if blankIsNull && value == item.String("") {
				value = item.Null{}
			}
			columns.Set(name, value)
		}
	}
	return columns
}
