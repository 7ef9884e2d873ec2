package format

import (
	"regexp"
	"slices"
	"strings"

	"github.com/belay-engine/belay/pkg/expr"
	"github.com/belay-engine/belay/pkg/expr/field"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
)

func htmlSpec() node.Spec {
	const template, extract, table = "generateHtmlTemplate", "extractHtmlContent", "convertToHtmlTable"
	return node.Spec{
		Type:     "n8n-nodes-base.html",
		Name:     "HTML",
		Versions: []float64{1, 1.1, 1.2},
		Doc: `Fills a template, extracts values from a page, or makes a table of all items.

A template's expressions may give markup, so their values are not escaped. A table's keys and values, and a caption
that is an expression, are escaped if they hold a tag or a character reference; n8n lets those pass as markup.
From version 1.2, extracted text is laid out for reading: in lines of 80 characters, with each link's target in brackets.`,
		Parameters: slices.Concat(
			[]node.Parameter{{Path: "operation", Doc: "What to do.", Default: item.String(template), Choices: []string{template, extract, table}}},
			only("operation", []string{template}, node.Parameter{Path: "html", Doc: "The template, with expressions in `{{ }}`."}),
			only("operation", []string{extract}, append(extractionParameters(),
				node.Parameter{Path: "options.trimValues", Doc: "Trim each value."},
				node.Parameter{Path: "options.cleanUpText", Doc: "Trim each value, drop its line breaks, and make one space of each run of them."},
			)...),
			only("operation", []string{table}, tableParameters()...),
		),
		Compile: func(config *node.Config) (node.Program, error) {
			switch config.Literal("operation") {
			case extract:
				return compileExtraction(config, config.Node.Version >= 1.2, true)
			case table:
				return node.Program{All: writeTable, FailsAsOne: true}, nil
			}
			return compileTemplate(config)
		},
	}
}

var templateExpression = regexp.MustCompile(`(?s)\{\{.*?\}\}`)

// compileTemplate evaluates each expression on its own, because a template spells out null and undefined.
func compileTemplate(config *node.Config) (node.Program, error) {
	if config.Param("html") == nil {
		return node.Program{}, node.Unsupported("the editor's sample template")
	}
	source := strings.TrimPrefix(config.Literal("html"), "=")
	texts := templateExpression.Split(source, -1)
	var expressions []*expr.Template
	for _, expression := range templateExpression.FindAllString(source, -1) {
		expressions = append(expressions, expr.Compile(expression))
	}
	return node.Program{Each: func(c *node.Context) error {
		var out strings.Builder
		spending := newBudget(c)
		for i, expression := range expressions {
			value, err := expression.Eval(&c.Scope)
			if err != nil {
				return err
			}
			text := field.Text(value)
			if !spending.Spend(len(text)) {
				return spending.Err()
			}
			out.WriteString(texts[i])
			out.WriteString(text)
		}
		out.WriteString(texts[len(expressions)])
		c.Emit(c.Item().With(item.NewObject(1).SetText("html", out.String())))
		return nil
	}}, nil
}
