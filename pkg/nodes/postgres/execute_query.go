package postgres

import (
	"strings"

	"github.com/belay-engine/belay/pkg/expr"
	"github.com/belay-engine/belay/pkg/expr/field"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/nodes/postgres/query"
)

// compileQuery reads {{ }} with or without the leading "=", as n8n does in SQL.
func compileQuery(config *node.Config) (func(*node.Context) []query.Statement, error) {
	template := expr.Compile(strings.TrimPrefix(config.Literal("query"), "="))
	parsed, err := query.Parse(template.Written())
	return func(c *node.Context) []query.Statement {
		values, err := template.Values(&c.Scope)
		if c.Fail(err); err != nil {
			return nil
		}
		statements, err := parsed.Bind(values, queryParameters(c, parsed.Parameters))
		c.Fail(err)
		return statements
	}, err
}

func queryParameters(c *node.Context, wanted int) (values []item.Value) {
	const path = "options.queryReplacement"
	template := c.Config.Param(path).Template()
	switch {
	case wanted == 0:
		return nil
	case c.Node.Version < 2:
		for _, name := range commaList(c.Text("additionalFields.queryParams")) {
			values = append(values, c.Item().Object().Get(name))
		}
		return values
	case template == nil || len(template.Written()) == 1:
		return splitParameters(c.Value(path))
	}
	values, err := template.Values(&c.Scope)
	c.Fail(err)
	if len(values) == 1 && (wanted > 1 || item.AsArray(values[0]) != nil) {
		return splitParameters(values[0])
	}
	for i, value := range values {
		if c.Node.Version >= 2.5 && !item.IsMissing(value) && !field.IsComposite(value) {
			values[i] = item.String(item.Text(value))
		}
	}
	return values
}

// splitParameters reads one value that stands for all the parameters.
func splitParameters(value item.Value) (values []item.Value) {
	if list, isList := value.(item.Array); isList {
		return list
	}
	for _, text := range commaList(item.Text(value)) {
		values = append(values, item.String(text))
	}
	return values
}

func commaList(text string) (list []string) {
	for entry := range strings.SplitSeq(text, ",") {
		if entry = strings.TrimSpace(entry); entry != "" {
			list = append(list, entry)
		}
	}
	return list
}
