package postgres

import (
	"strings"

	"github.com/belay-engine/belay/pkg/expr"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/nodes/postgres/query"
)

// compileQuery reads {{ }} with or without the leading "=", as n8n does in SQL.
func compileQuery(config *node.Config) (func(*node.Context) []query.Statement, error) {
	parsed, err := query.Parse(strings.TrimPrefix(config.Literal("query"), "="), query.Options{
		HasParameters: config.Literal(replacementPath)+config.Literal("additionalFields.queryParams") != "",
		QuotedAsText:  item.Truthy(config.Param("options.treatQueryParametersInSingleQuotesAsText").Raw()),
	})
	if err != nil {
		return nil, err
	}
	expressions := expr.Compile("")
	if parsed.Expressions != nil {
		expressions = expr.Compile("{{" + strings.Join(parsed.Expressions, " }}{{") + " }}")
	}
	return func(c *node.Context) []query.Statement {
		values, err := expressions.Values(&c.Scope)
		if c.Fail(err); err != nil {
			return nil
		}
		statements, err := parsed.Fill(query.Values{Expressions: values, Parameters: queryParameters(c, parsed.Parameters)})
		c.Fail(err)
		return statements
	}, nil
}
