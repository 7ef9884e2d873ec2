package flow

import (
	"fmt"
	"math"
	"strings"

	"github.com/belay-engine/belay/pkg/expr/field"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
)

// predicate decides about the current item.
type predicate func(*node.Context) (bool, error)

// conditions are the typed conditions of If 2, Filter 2 and Switch 3.
type conditions struct {
	list []condition
	// any makes one true condition enough.
	any bool
	// caseSensitive and validation are expressions in some exports.
	caseSensitive, validation *node.Param
	// version says how loose validation converts booleans and empty numbers.
	version float64
}

type condition struct {
	left, right         *node.Param
	leftType, rightType string
	// unary conditions do not check their right side.
	unary bool
	// foldsRight is false for a pattern, whose letters mean more than their case.
	foldsRight bool
	test       test
}

func compileConditions(p *node.Param) (predicate, error) {
	if p.Template() != nil {
		return nil, node.Unsupported("an expression in place of the whole list of conditions")
	}
	combinator := item.Text(orDefault(p.Field("combinator"), item.String("and")).Raw())
	if combinator != "and" && combinator != "or" {
		return nil, node.Unsupported("the combinator %q", combinator)
	}
	options := p.Field("options")
	compiled := &conditions{
		any:           combinator == "or",
		caseSensitive: orDefault(options.Field("caseSensitive"), item.Bool(true)),
		validation:    options.Field("typeValidation"),
		version:       field.Number(field.OrNull(options.Field("version").Raw())),
	}
	for _, element := range p.Field("conditions").Elements() {
		operator := item.AsObject(element.Field("operator").Raw())
		next := condition{
			left:       element.Field("leftValue"),
			right:      element.Field("rightValue"),
			leftType:   operator.Text("type"),
			rightType:  operator.Text("rightType"),
			unary:      item.Truthy(operator.Get("singleValue")),
			foldsRight: !strings.HasSuffix(strings.ToLower(operator.Text("operation")), "regex"),
			test:       typedTest(operator.Text("type"), operator.Text("operation")),
		}
		if next.rightType == "" {
			next.rightType = next.leftType
		}
		compiled.list = append(compiled.list, next)
	}
	return compiled.holds, nil
}

func orDefault(p *node.Param, fallback item.Value) *node.Param {
	if p.Raw() == nil {
		return node.NewParam(fallback)
	}
	return p
}

// holds evaluates every expression, as n8n does, but checks types only until the answer is known.
func (cs *conditions) holds(c *node.Context) (bool, error) {
	rules := comparing{
		Context:    c,
		ignoreCase: !item.Truthy(c.Eval(cs.caseSensitive)),
		strict:     c.Eval(cs.validation) != item.String("loose"),
		version:    cs.version,
	}
	answer := !cs.any
	for i := range cs.list {
		next := &cs.list[i]
		left, right := c.Eval(next.left), c.Eval(next.right)
		if answer == cs.any || c.Err() != nil {
			continue
		}
		var err error
		if answer, err = next.holds(rules, left, right); err != nil {
			return false, fmt.Errorf("condition %d, item %d: %w", i+1, c.Index, err)
		}
	}
	return answer, c.Err()
}

func (cond *condition) holds(rules comparing, left, right item.Value) (bool, error) {
	left, err := rules.operand(left, cond.leftType)
	if err != nil {
		return false, err
	}
	right, err = rules.operand(right, cond.rightType)
	if err != nil && !cond.unary {
		return false, err
	}
	if rules.ignoreCase && cond.leftType == "string" {
		left = field.LowerCase(left)
		if cond.foldsRight {
			right = field.LowerCase(right)
		}
	}
	return cond.test(rules, left, right)
}

// comparing holds the options under which one item's conditions are tested.
type comparing struct {
	*node.Context
	ignoreCase, strict bool
	version            float64
}

// operand checks or converts one side of a condition. A date becomes its milliseconds.
func (r comparing) operand(value item.Value, typeName string) (item.Value, error) {
	switch {
	case item.IsMissing(value) || item.TypeName(value) == typeName || typeName == "any":
		return value, nil
	case typeName == "dateTime":
		moment, err := field.Time(value, r.Dates())
		return item.Number(moment.UnixMilli()), err
	case typeName == "number" && r.version >= 3 && field.IsBlank(value):
		return item.Null{}, nil
	case r.strict:
		return nil, fmt.Errorf("%w; convert it, or turn on Convert Types Where Required", field.Mismatch(value, typeName))
	}
	converted, err := field.Convert(value, typeName, r.Dates())
	if typeName == "boolean" && (err != nil || r.version < 2) {
		return item.Bool(item.Truthy(value)), nil
	}
	return converted, err
}

func exists(value item.Value) bool {
	n, isNumber := value.(item.Number)
	return !item.IsMissing(value) && (!isNumber || !math.IsNaN(float64(n)))
}
