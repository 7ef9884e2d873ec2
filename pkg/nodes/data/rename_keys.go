package data

import (
	"slices"

	"github.com/belay-engine/belay/pkg/expr/field"
	"github.com/belay-engine/belay/pkg/expr/pattern"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
)

const replacementsPath = "additionalOptions.regexReplacement.replacements"

func renameKeysSpec() node.Spec {
	return node.Spec{
		Type:     "n8n-nodes-base.renameKeys",
		Name:     "Rename Keys",
		Versions: []float64{1},
		Doc:      "Renames fields by name, and then by regular expression. A renamed field moves to the end. A field that is renamed to a path within itself, as from `a` to `a.b`, is kept, where n8n loses it.",
		Parameters: []node.Parameter{
			{Path: "keys.key", Doc: "Pairs of `currentKey` and `newKey`, which may be paths."},
			{Path: replacementsPath, Doc: "Each has `searchRegex`, `replaceRegex`, and the `options` `caseInsensitive` and `depth` (0 for the top level, -1 for all)."},
		},
		Compile: func(config *node.Config) (node.Program, error) {
			caches := make([]pattern.Cache, max(len(config.Param(replacementsPath).Elements()), 1))
			return node.Program{Each: func(c *node.Context) error { return renameKeys(c, caches) }}, nil
		},
	}
}

func renameKeys(c *node.Context, caches []pattern.Cache) error {
	result := c.Item()
	result.JSON = renameListed(c, result.Object())
	for i, entry := range item.AsArray(c.Value(replacementsPath)) {
		entry, flags, depth := item.AsObject(entry), "", -1
		if item.Truthy(item.At(entry, "options", "caseInsensitive")) {
			flags = "i"
		}
		if given, ok := item.At(entry, "options", "depth").(item.Number); ok {
			depth = int(given)
		}
		search, err := caches[i%len(caches)].Compile(entry.Text("searchRegex"), flags, c.Limits.ExpressionTime)
		if err != nil {
			return err
		}
		result.JSON = renaming{c, search, entry.Text("replaceRegex")}.within(result.JSON, depth)
	}
	c.Emit(result)
	return nil
}

// renameListed reads every value from the input, so that one renaming does not feed the next.
func renameListed(c *node.Context, in *item.Object) *item.Object {
	out := in.Clone()
	for _, entry := range item.AsArray(c.Value("keys.key")) {
		from, to := item.AsObject(entry).Text("currentKey"), item.AsObject(entry).Text("newKey")
		source := field.Dotted(from)
		if value := source.Get(in); value != nil && from != "" && to != "" && from != to {
			source.Remove(out)
			c.Fail(field.Dotted(to).Put(out, value))
		}
	}
	return out
}

// renaming replaces the first match of a pattern in keys.
type renaming struct {
	c           *node.Context
	search      *pattern.Pattern
	replacement string
}

// within renames the keys of a value and of depth more levels below it, or of all if depth is negative.
func (r renaming) within(value item.Value, depth int) item.Value {
	below := func(inner item.Value) item.Value {
		if depth == 0 {
			return inner
		}
		return r.within(inner, depth-1)
	}
	switch value := value.(type) {
	case item.Array:
		renamed := slices.Clone(value)
		for i, element := range value {
			renamed[i] = below(element)
		}
		return renamed
	case *item.Object:
		return r.object(value, below)
	}
	return value
}

func (r renaming) object(in *item.Object, below func(item.Value) item.Value) *item.Object {
	out := item.NewObject(in.Len())
	var moved []item.Field
	for key, value := range in.All() {
		if err := r.c.Interrupted(); err != nil {
			r.c.Fail(err)
			break
		}
		newKey, err := r.search.ReplaceFirst(key, r.replacement)
		r.c.Fail(err)
		if newKey == key {
			out.Set(key, below(value))
		} else {
			moved = append(moved, item.Field{Key: newKey, Value: below(value)})
		}
	}
	for _, renamed := range moved {
		out.Set(renamed.Key, renamed.Value)
	}
	return out
}
