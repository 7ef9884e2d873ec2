package postgres

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/nodes/postgres/query"
)

// keyword returns a parameter that goes into the SQL as it is, so it must be one of a list.
func keyword(c *node.Context, what, given string, allowed ...string) string {
	if given = cmp.Or(given, allowed[0]); !slices.Contains(allowed, given) {
		c.Fail(fmt.Errorf("%s must be one of %s, not %q", what, strings.Join(allowed, ", "), given))
		return ""
	}
	return given
}

func writeConditions(c *node.Context, b *query.Builder) {
	conditions := c.Value("where.values")
	// Read as no conditions, it would match every row.
	if _, isList := conditions.(item.Array); !isList && (conditions != nil || c.Config.Param("where").Dynamic()) {
		c.Fail(fmt.Errorf("parameter where.values must be a list, not %s", item.TypeName(conditions)))
	}
	joint := " WHERE "
	for _, given := range item.AsArray(conditions) {
		rule := item.AsObject(given)
		operator := keyword(c, "a condition", strings.Replace(rule.Text("condition"), "equal", "=", 1), "=", "!=", "LIKE", ">", "<", ">=", "<=", "IS NULL", "IS NOT NULL")
		value := rule.Get("value")
		if !rule.Has("value") { // an export leaves out an empty text
			value = item.String("")
		}
		if b.Write(joint, query.Names(rule.Text("column")), " ", operator); !strings.HasPrefix(operator, "IS") {
			b.Write(" ", b.Bind(value))
		}
		joint = " " + keyword(c, "combineConditions", c.Text("combineConditions"), "AND", "OR") + " "
	}
}

func deleteRows(c *node.Context) []query.Statement {
	var b query.Builder
	command := c.Text("deleteCommand")
	switch command {
	case "delete":
		b.Write("DELETE FROM ", tableName(c))
		writeConditions(c, &b)
	case "drop":
		b.Write("DROP TABLE IF EXISTS ", tableName(c))
	case "truncate":
		if b.Write("TRUNCATE TABLE ", tableName(c)); c.Bool("restartSequences") {
			b.Write(" RESTART IDENTITY")
		}
	default:
		c.Fail(fmt.Errorf("deleteCommand must be one of truncate, delete, drop, not %q", command))
	}
	if command != "delete" && c.Bool("options.cascade") {
		b.Write(" CASCADE")
	}
	return []query.Statement{b.Statement()}
}

func selectRows(c *node.Context) []query.Statement {
	var b query.Builder
	b.Write("SELECT ", outputColumns(c), " FROM ", tableName(c))
	writeConditions(c, &b)
	joint := " ORDER BY "
	for _, given := range item.AsArray(c.Value("sort.values")) {
		rule := item.AsObject(given)
		b.Write(joint, query.Names(rule.Text("column")), " ", keyword(c, "a direction", rule.Text("direction"), "ASC", "DESC"))
		joint = ", "
	}
	if !c.Bool("returnAll") {
		b.Write(" LIMIT ", b.Bind(item.Number(c.Int("limit"))))
	}
	return []query.Statement{b.Statement()}
}
