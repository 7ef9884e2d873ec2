package query

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/belay-engine/belay/pkg/expr/field"
	"github.com/belay-engine/belay/pkg/model/item"
)

// Statement is one SQL command with its values.
type Statement struct {
	SQL       string
	Arguments []Argument
}

// Argument is one bound value.
type Argument struct {
	Value item.Value
	// Literal gives a number or a boolean the type that it would have if written
	// in the SQL. Any other value takes the type that its place calls for.
	Literal bool
}

// Builder writes a statement.
type Builder struct {
	sql       strings.Builder
	arguments []Argument
}

// Write adds SQL, which must not come from data.
func (b *Builder) Write(sql ...string) {
	for _, text := range sql {
		b.sql.WriteString(text)
	}
}

// Bind returns the placeholder for a value.
func (b *Builder) Bind(argument Argument) string {
	b.arguments = append(b.arguments, argument)
	return "$" + strconv.Itoa(len(b.arguments))
}

// Statement returns what has been written.
func (b *Builder) Statement() Statement { return Statement{b.sql.String(), b.arguments} }

// Names quotes identifiers and joins them with commas. A NUL, which would cut
// the SQL short, becomes a character that no real name has.
func Names(names ...string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = `"` + strings.ReplaceAll(strings.ReplaceAll(name, `"`, `""`), mark, "\ufffd") + `"`
	}
	return strings.Join(quoted, ",")
}

// Bind returns the statements for the values of the query's expressions and of its $n.
func (q *Query) Bind(expressions, parameters []item.Value) ([]Statement, error) {
	if len(parameters) < q.Parameters {
		return nil, fmt.Errorf("the query uses $%d, and Query Parameters gives %d", q.Parameters, len(parameters))
	}
	statements := make([]Statement, len(q.statements))
	for i, pieces := range q.statements {
		var b Builder
		for _, piece := range pieces {
			switch h := piece.hole; {
			case h == nil:
				b.Write(piece.sql)
			case h.parameter > 0:
				b.Write(h.bindParameter(&b, parameters[h.parameter-1]))
			case h.texts != nil:
				b.Write(h.bindConstant(&b, expressions[h.expression:]))
			default:
				b.Write(bindAll(&b, h.bareValues(expressions[h.expression])))
			}
		}
		statements[i] = b.Statement()
	}
	return statements, nil
}

func bindAll(b *Builder, values []item.Value) string {
	if len(values) == 0 {
		return "NULL"
	}
	placeholders := make([]string, len(values))
	for i, value := range values {
		placeholders[i] = b.Bind(Argument{value, true})
	}
	return strings.Join(placeholders, ",")
}

func (h *hole) bindParameter(b *Builder, value item.Value) string {
	values, isList := value.(item.Array)
	if !isList {
		values = item.Array{value}
	}
	switch {
	case h.name:
		names := make([]string, len(values))
		for i, name := range values {
			names[i] = item.Text(name)
		}
		return Names(names...)
	case h.list:
		return bindAll(b, values)
	case h.json:
		value = item.String(item.JSON(value))
	}
	return b.Bind(Argument{value, true})
}

func (h *hole) bindConstant(b *Builder, values []item.Value) string {
	var whole strings.Builder
	whole.WriteString(h.texts[0])
	for i, following := range h.texts[1:] {
		text := item.Text(values[i])
		if field.IsComposite(values[i]) {
			text = item.JSON(values[i])
		} else if h.quoted && !strings.Contains(strings.ReplaceAll(text, "''", ""), "'") {
			text = strings.ReplaceAll(text, "''", "'")
		}
		whole.WriteString(text + following)
	}
	placeholder := b.Bind(Argument{Value: item.String(whole.String())})
	if h.cast != "" {
		return " " + placeholder + "::" + h.cast
	}
	return placeholder
}

const constantPattern = `'(?:[^']|'')*'|-?\d+(?:\.\d+)?|(?i:null)`

var (
	constant     = pattern(constantPattern)
	constantList = pattern(`^\s*(?:` + constantPattern + `)(?:\s*,\s*(?:` + constantPattern + `))*\s*$`)
)

// bareValues reads an expression outside quotes. Workflows written for n8n
// spell SQL constants there, such as NULL or 'a','b'; those are bound as the values that they spell.
func (h *hole) bareValues(value item.Value) []item.Value {
	if list, isList := value.(item.Array); isList && h.list {
		return list
	}
	text, isText := value.(item.String)
	if !isText || !constantList().MatchString(string(text)) {
		return []item.Value{value}
	}
	var values []item.Value
	for _, spelled := range constant().FindAllString(string(text), -1) {
		switch {
		case spelled[0] == '\'':
			values = append(values, item.String(strings.ReplaceAll(spelled[1:len(spelled)-1], "''", "'")))
		case strings.EqualFold(spelled, "null"):
			values = append(values, item.Null{})
		default:
			values = append(values, item.String(spelled))
		}
	}
	if len(values) > 1 && !h.list {
		return []item.Value{value}
	}
	return values
}
