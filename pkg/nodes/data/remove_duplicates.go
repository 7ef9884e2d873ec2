package data

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/belay-engine/belay/pkg/expr/field"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
)

func removeDuplicatesSpec() node.Spec {
	return node.Spec{
		Type:     "n8n-nodes-base.removeDuplicates",
		Name:     "Remove Duplicates",
		Versions: []float64{1, 1.1, 2},
		Doc: "Keeps the first of each set of equal items. Every item must have every compared field, with one type. " +
			"From version 2 it can instead keep the items that earlier executions have not seen, and send the rest to a second output. " +
			"It remembers only hashes of the values, and an execution that is resumed or replayed gets the same items again. " +
			"Objects and arrays are compared by their content, where n8n can miss equal ones or confuse different ones.",
		Parameters: slices.Concat(historyParameters(), duplicateParameters()),
		Compile:    compileRemoveDuplicates,
	}
}

func duplicateParameters() []node.Parameter {
	return []node.Parameter{
		{Path: "compare", Default: item.String("allFields"), Choices: []string{"allFields", "allFieldsExcept", "selectedFields"}, Doc: "Which fields make items equal."},
		{Path: "fieldsToCompare", Doc: "The selected fields, with commas between."},
		{Path: "fieldsToExclude", Doc: "The fields to leave out, with commas between."},
		{Path: "options.removeOtherFields", Default: item.Bool(false), Doc: "Keep only the compared fields."},
		disableDotNotation(),
	}
}

func compileRemoveDuplicates(config *node.Config) (node.Program, error) {
	version := config.Node.Version
	switch operation := config.Literal("operation"); {
	case version >= 2 && operation == "removeItemsSeenInPreviousExecutions":
		return node.Program{Outputs: 2, All: removeSeen, FailsAsOne: true}, nil
	case version >= 2 && operation == "clearDeduplicationHistory":
		return node.Program{All: clearHistory, FailsAsOne: true}, nil
	case version >= 1.1:
		return node.Program{All: sameTypeOrNull.removeDuplicates, FailsAsOne: version >= 2}, nil
	}
	return node.Program{All: sameType.removeDuplicates}, nil
}

// typeRule is what a version demands of the values of one compared field.
type typeRule int

const (
	sameType typeRule = iota
	sameTypeOrNull
	anyType
)

func (rule typeRule) removeDuplicates(c *node.Context) error {
	paths := comparedFields(c)
	trim := c.Text("compare") != "allFields" && c.Bool("options.removeOtherFields")
	types, seen := make([]string, len(paths)), make(map[string]bool, len(c.Batch()))
	var key []byte
	for index, in := range c.Batch() {
		if err := c.Interrupted(); err != nil {
			return err
		}
		key = key[:0]
		for i, path := range paths {
			value := path.Get(in.JSON)
			if err := rule.check(value, &types[i]); err != nil {
				return fmt.Errorf("the compared field %q of item %d %w", path, index, err)
			}
			key = field.AppendKey(key, value)
		}
		if seen[string(key)] {
			continue
		}
		seen[string(key)] = true
		if trim {
			in = in.With(pick(c, in.JSON, paths))
		}
		c.Emit(in)
	}
	return nil
}

// check compares a value's type with the one seen so far in its field, and records it.
func (rule typeRule) check(value item.Value, seen *string) error {
	typeName := item.TypeName(value)
	switch {
	case value == nil:
		return errors.New("is missing")
	case rule == anyType, rule == sameTypeOrNull && typeName == "null":
		return nil
	case typeName == "null", typeName == "array":
		typeName = "object"
	}
	if *seen != "" && *seen != typeName {
		return fmt.Errorf("has type %s, but earlier items have %s", item.TypeName(value), *seen)
	}
	*seen = typeName
	return nil
}

func comparedFields(c *node.Context) []field.Path {
	dotted, items := usesDots(c), c.Batch()
	names := leafNames{dotted: dotted, known: map[string]bool{}}
	switch c.Text("compare") {
	case "selectedFields":
		return requiredNames(c, "fieldsToCompare", dotted)
	case "allFieldsExcept":
		for _, path := range requiredNames(c, "fieldsToExclude", dotted) {
			names.known[path.String()] = true
		}
		items = items[:min(len(items), 1)]
	}
	for _, in := range items {
		for key, value := range in.Object().All() {
			names.add(key, value)
		}
	}
	return names.paths
}

// leafNames collects the paths of scalars, or with dot notation off those of top-level fields, once each.
type leafNames struct {
	dotted bool
	known  map[string]bool
	paths  []field.Path
}

func (l *leafNames) add(name string, value item.Value) {
	if l.dotted && field.IsComposite(value) {
		for i, element := range item.AsArray(value) {
			l.add(name+"."+strconv.Itoa(i), element)
		}
		for key, inner := range item.AsObject(value).All() {
			l.add(name+"."+key, inner)
		}
	} else if !l.known[name] {
		l.known[name] = true
		l.paths = append(l.paths, field.Named(name, l.dotted))
	}
}

func pick(c *node.Context, from item.Value, paths []field.Path) *item.Object {
	picked := item.NewObject(len(paths))
	for _, path := range paths {
		if item.AsObject(from).Has(path.String()) {
			path = field.Literal(path.String())
		}
		c.Fail(path.Put(picked, path.Get(from)))
	}
	return picked
}
