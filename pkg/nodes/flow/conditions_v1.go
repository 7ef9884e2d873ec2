package flow

import (
	"fmt"

	"github.com/belay-engine/belay/pkg/expr/field"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
)

// untypedCondition is a condition of If 1, Filter 1 or Switch 1 and 2. Only its dates are converted.
type untypedCondition struct {
	dataType               string
	left, operation, right *node.Param
	// test is nil when the operation is an expression.
	test test
}

func newUntypedCondition(dataType string, left, rule *node.Param) (untypedCondition, error) {
	var blank item.Value = item.String("")
	operation := "equal"
	switch dataType {
	case "boolean":
		blank = item.Bool(false)
	case "number":
		blank, operation = item.Number(0), "smaller"
	case "dateTime":
		operation = "after"
	}
	cond := untypedCondition{
		dataType:  dataType,
		left:      orDefault(left, blank),
		operation: orDefault(rule.Field("operation"), item.String(operation)),
		right:     orDefault(rule.Field("value2"), blank),
	}
	var err error
	if !cond.operation.Dynamic() {
		cond.test, err = untypedTest(item.Text(cond.operation.Raw()))
	}
	return cond, err
}

// compileUntyped compiles conditions that are listed by data type. anyOf says whether one true condition is enough.
func compileUntyped(p *node.Param, anyOf func(*node.Context) bool) (predicate, error) {
	var list []untypedCondition
	for _, dataType := range []string{"boolean", "dateTime", "number", "string"} {
		for _, rule := range p.Field(dataType).Elements() {
			cond, err := newUntypedCondition(dataType, rule.Field("value1"), rule)
			if err != nil {
				return nil, err
			}
			list = append(list, cond)
		}
	}
	return func(c *node.Context) (bool, error) {
		decisive := anyOf(c)
		for _, cond := range list {
			if holds, err := cond.holds(c); holds == decisive || err != nil {
				return holds, err
			}
		}
		return !decisive, nil
	}, nil
}

func (cond untypedCondition) holds(c *node.Context) (holds bool, err error) {
	left, right, test := c.Eval(cond.left), c.Eval(cond.right), cond.test
	if test == nil {
		if test, err = untypedTest(item.Text(c.Eval(cond.operation))); err != nil {
			return false, err
		}
	}
	if cond.dataType == "dateTime" {
		left, right = milliseconds(c, left), milliseconds(c, right)
	}
	if c.Err() != nil {
		return false, c.Err()
	}
	return test(comparing{Context: c}, left, right)
}

func milliseconds(c *node.Context, date item.Value) item.Value {
	if n, ok := date.(item.Number); ok {
		return n
	}
	moment, err := field.Time(date, c.Dates())
	c.Fail(err)
	return item.Number(moment.UnixMilli())
}

func untypedTest(operation string) (test, error) {
	switch operation {
	case "equal":
		return binary(field.Same), nil
	case "notEqual":
		return not(binary(field.Same)), nil
	case "after", "larger":
		return falsyAs(item.Number(0), ordered(1)), nil
	case "largerEqual":
		return falsyAs(item.Number(0), ordered(0, 1)), nil
	case "before", "smaller":
		return falsyAs(item.Number(0), ordered(-1)), nil
	case "smallerEqual":
		return falsyAs(item.Number(0), ordered(-1, 0)), nil
	case "contains", "notContains", "regex", "notRegex":
		return falsyAs(item.String(""), stringTest(operation)), nil
	case "startsWith", "notStartsWith", "endsWith", "notEndsWith":
		return needsText(operation), nil
	case "isEmpty":
		return unary(isEmpty), nil
	case "isNotEmpty":
		return not(unary(isEmpty)), nil
	}
	return nil, node.Unsupported("the operation %q", operation)
}

// falsyAs replaces false, 0, "", null and undefined on either side before a test.
func falsyAs(blank item.Value, inner test) test {
	return func(rules comparing, left, right item.Value) (bool, error) {
		if !item.Truthy(left) {
			left = blank
		}
		if !item.Truthy(right) {
			right = blank
		}
		return inner(rules, left, right)
	}
}

func needsText(operation string) test {
	inner := stringTest(operation)
	return func(rules comparing, left, right item.Value) (bool, error) {
		if _, ok := left.(item.String); !ok {
			return false, fmt.Errorf("%s, item %d: %w", operation, rules.Index, field.Mismatch(left, "string"))
		}
		return inner(rules, left, item.String(field.Text(right)))
	}
}

func isEmpty(value item.Value) bool {
	object := item.AsObject(value)
	return !exists(value) || field.IsBlank(value) || object != nil && object.Len() == 0
}
