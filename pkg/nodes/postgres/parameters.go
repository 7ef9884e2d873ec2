package postgres

import (
	"slices"
	"strings"

	"github.com/belay-engine/belay/pkg/expr/field"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
)

const replacementPath = "options.queryReplacement"

// queryParameters returns the values of $1, $2 and so on, for a query that uses so many.
func queryParameters(c *node.Context, wanted int) (values []item.Value) {
	if c.Node.Version < 2 {
		for _, name := range commaList(c.Text("additionalFields.queryParams")) {
			values = append(values, c.Item().Object().Get(name))
		}
		return values
	}
	template := c.Config.Param(replacementPath).Template()
	if template == nil || len(template.Written()) == 1 {
		return spread(c.Value(replacementPath))
	}
	given, err := template.Values(&c.Scope)
	if c.Fail(err); err != nil {
		return nil
	}
	mixed := withLiterals(template.Written(), given)
	switch {
	case len(mixed) == 1 && item.AsArray(given[0]) != nil:
		return spread(given[0])
	case c.Node.Version < 2.5:
		return firstWith(wanted, mixed, spread(mixed...))
	}
	// From 2.5 on n8n passes text, drops the literals, and splits each value at its commas.
	// Here a literal counts, and a value is split, only if the query would otherwise lack a parameter.
	return firstWith(wanted, asText(given), asText(mixed), spread(given...))
}

// firstWith returns the first reading that has so many values, or else the first of all.
func firstWith(wanted int, readings ...[]item.Value) []item.Value {
	enough := slices.IndexFunc(readings, func(values []item.Value) bool { return len(values) >= wanted })
	return readings[max(enough, 0)]
}

// withLiterals puts among the expressions' values those that are written between commas of their own.
func withLiterals(written []string, given []item.Value) (values []item.Value) {
	for i, text := range written {
		entries := strings.Split(text, ",")
		if i > 0 {
			entries = entries[1:]
		}
		if i < len(given) {
			entries = entries[:max(len(entries)-1, 0)]
		}
		values = append(values, spread(item.String(strings.Join(entries, ",")))...)
		if i < len(given) {
			values = append(values, given[i])
		}
	}
	return values
}

func asText(given []item.Value) []item.Value {
	values := slices.Clone(given)
	for i, value := range values {
		if !item.IsMissing(value) && !field.IsComposite(value) {
			values[i] = item.String(item.Text(value))
		}
	}
	return values
}

// spread reads values that each stand for several parameters: lists, and text with commas.
func spread(given ...item.Value) (values []item.Value) {
	for _, value := range given {
		switch value := value.(type) {
		case item.Array:
			values = append(values, value...)
		case *item.Object, item.Null:
			values = append(values, value)
		default:
			for _, text := range commaList(item.Text(value)) {
				values = append(values, item.String(text))
			}
		}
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
