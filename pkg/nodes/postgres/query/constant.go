package query

import (
	"math"
	"strings"

	"github.com/belay-engine/belay/pkg/expr/field"
	"github.com/belay-engine/belay/pkg/model/item"
)

func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// constant spells a value in SQL. An object or a list is its JSON.
func constant(value item.Value) string {
	number, isNumber := value.(item.Number)
	switch {
	case item.IsMissing(value):
		return "NULL"
	case field.IsComposite(value):
		return quote(item.JSON(value))
	case item.TypeName(value) == "string", isNumber && (math.IsNaN(float64(number)) || math.IsInf(float64(number), 0)):
		return quote(item.Text(value))
	}
	return item.Text(value)
}

// apart keeps a constant from running into its neighbours, as -1 after a minus would start a comment.
func apart(constants ...string) string { return " " + strings.Join(constants, ",") + " " }

func each(values item.Array, spell func(item.Value) string) []string {
	spelled := make([]string, len(values))
	for i, value := range values {
		spelled[i] = spell(value)
	}
	return spelled
}

// typedConstant is constant, except that a list is an array of its elements' type.
func typedConstant(value item.Value) string {
	list, isList := value.(item.Array)
	switch {
	case !isList:
		return constant(value)
	case len(list) == 0:
		return "'{}'"
	}
	return "ARRAY[" + strings.Join(each(list, typedConstant), ",") + "]"
}

var arrayEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// ArrayText returns a list as the text that an array of any type is read from.
func ArrayText(list item.Array) string {
	return "{" + strings.Join(each(list, func(element item.Value) string {
		switch inner, nested := element.(item.Array); {
		case nested:
			return ArrayText(inner)
		case item.IsMissing(element):
			return "NULL"
		case field.IsComposite(element):
			return `"` + arrayEscapes.Replace(item.JSON(element)) + `"`
		}
		return `"` + arrayEscapes.Replace(item.Text(element)) + `"`
	}), ",") + "}"
}
