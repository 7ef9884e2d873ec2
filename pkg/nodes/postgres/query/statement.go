package query

import (
	"strconv"
	"strings"

	"github.com/belay-engine/belay/pkg/model/item"
)

// Statement is one SQL command.
type Statement struct {
	SQL string
	// Arguments are bound, and each takes the type that its place calls for.
	Arguments []item.Value
	// NeedsRow makes it a failure if the command finds no row.
	NeedsRow bool
}

// Builder writes a statement.
type Builder struct {
	sql       strings.Builder
	arguments []item.Value
}

// Write adds SQL, which must not come from data.
func (b *Builder) Write(sql ...string) {
	for _, text := range sql {
		b.sql.WriteString(text)
	}
}

// Bind returns the placeholder for a value.
func (b *Builder) Bind(argument item.Value) string {
	b.arguments = append(b.arguments, argument)
	return "$" + strconv.Itoa(len(b.arguments))
}

// Statement returns what has been written.
func (b *Builder) Statement() Statement {
	return Statement{SQL: b.sql.String(), Arguments: b.arguments}
}

// Names quotes identifiers and joins them with commas. A NUL, which would cut
// the SQL short, becomes a character that no real name has.
func Names(names ...string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = `"` + strings.ReplaceAll(strings.ReplaceAll(name, `"`, `""`), mark, "\ufffd") + `"`
	}
	return strings.Join(quoted, ",")
}
