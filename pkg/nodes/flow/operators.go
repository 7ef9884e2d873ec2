package flow

import (
	"slices"
	"strings"

	"github.com/belay-engine/belay/pkg/expr/field"
	"github.com/belay-engine/belay/pkg/expr/pattern"
	"github.com/belay-engine/belay/pkg/model/item"
)

// test is one operator, applied to operands that already have its types.
type test func(rules comparing, left, right item.Value) (bool, error)

// typedTest returns an operator of the typed conditions. As in n8n, one that does not exist never holds.
func typedTest(typeName, operation string) test {
	var found test
	switch {
	case operation == "exists":
		return unary(exists)
	case operation == "notExists":
		return not(unary(exists))
	case typeName == "string":
		found = stringTest(operation)
	case typeName == "number":
		found = numberTest(operation)
	case typeName == "dateTime":
		found = dateTest(operation)
	case typeName == "boolean":
		found = booleanTest(operation)
	case typeName == "array":
		found = arrayTest(operation)
	case typeName == "object":
		found = emptinessTest(operation, func(v item.Value) bool { return item.AsObject(v).Len() > 0 })
	}
	if found == nil {
		return unary(func(item.Value) bool { return false })
	}
	return found
}

func stringTest(operation string) test {
	switch operation {
	case "equals":
		return onText(func(left, right string) bool { return left == right })
	case "contains":
		return onText(strings.Contains)
	case "startsWith":
		return onText(strings.HasPrefix)
	case "endsWith":
		return onText(strings.HasSuffix)
	case "regex":
		return regexTest()
	case "notEquals", "notContains", "notStartsWith", "notEndsWith", "notRegex":
		return not(stringTest(strings.ToLower(operation[3:4]) + operation[4:]))
	}
	return emptinessTest(operation, item.Truthy)
}

func numberTest(operation string) test {
	switch operation {
	case "equals":
		return binary(field.Same)
	case "notEquals":
		return not(binary(field.Same))
	case "gt":
		return ordered(1)
	case "gte":
		return ordered(0, 1)
	case "lt":
		return ordered(-1)
	case "lte":
		return ordered(-1, 0)
	}
	return emptinessTest(operation, exists)
}

func dateTest(operation string) test {
	asNumbers := map[string]string{
		"equals": "equals", "notEquals": "notEquals",
		"after": "gt", "afterOrEquals": "gte", "before": "lt", "beforeOrEquals": "lte",
	}
	compare := numberTest(asNumbers[operation])
	if compare == nil {
		return emptinessTest(operation, exists)
	}
	return func(rules comparing, left, right item.Value) (bool, error) {
		if item.IsMissing(left) || item.IsMissing(right) {
			return false, nil
		}
		return compare(rules, left, right)
	}
}

func booleanTest(operation string) test {
	switch operation {
	case "true":
		return unary(item.Truthy)
	case "false":
		return not(unary(item.Truthy))
	case "equals", "notEquals":
		return numberTest(operation)
	}
	return emptinessTest(operation, exists)
}

func arrayTest(operation string) test {
	switch operation {
	case "contains":
		return arrayContains
	case "notContains":
		return not(arrayContains)
	case "lengthEquals", "lengthNotEquals", "lengthGt", "lengthGte", "lengthLt", "lengthLte":
		compare := numberTest(strings.ToLower(operation[6:7]) + operation[7:])
		return func(rules comparing, left, right item.Value) (bool, error) {
			return compare(rules, item.Number(len(item.AsArray(left))), right)
		}
	}
	return emptinessTest(operation, func(v item.Value) bool { return len(item.AsArray(v)) > 0 })
}

func arrayContains(rules comparing, array, wanted item.Value) (bool, error) {
	if rules.ignoreCase {
		wanted = field.LowerCase(wanted)
	}
	return slices.ContainsFunc(item.AsArray(array), func(element item.Value) bool {
		if rules.ignoreCase {
			element = field.LowerCase(element)
		}
		return field.Same(element, wanted)
	}), nil
}

func emptinessTest(operation string, filled func(item.Value) bool) test {
	switch operation {
	case "empty":
		return not(unary(filled))
	case "notEmpty":
		return unary(filled)
	}
	return nil
}

func regexTest() test {
	var cache pattern.Cache
	return func(rules comparing, left, right item.Value) (bool, error) {
		compiled, err := cache.Literal(item.Text(right), rules.Limits.ExpressionTime)
		if err != nil {
			return false, err
		}
		return compiled.Matches(item.Text(left))
	}
}

// ordered holds when the left side compares to the right as one of the given orders.
func ordered(orders ...int) test {
	return binary(func(left, right item.Value) bool {
		order, ok := field.Compare(left, right)
		return ok && slices.Contains(orders, order)
	})
}

func unary(holds func(item.Value) bool) test {
	return func(_ comparing, left, _ item.Value) (bool, error) { return holds(left), nil }
}

func binary(holds func(left, right item.Value) bool) test {
	return func(_ comparing, left, right item.Value) (bool, error) { return holds(left, right), nil }
}

func onText(holds func(left, right string) bool) test {
	return binary(func(left, right item.Value) bool { return holds(item.Text(left), item.Text(right)) })
}

func not(inner test) test {
	return func(rules comparing, left, right item.Value) (bool, error) {
		holds, err := inner(rules, left, right)
		return !holds, err
	}
}
