package expr

import (
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tdewolff/parse/v2/js"

	"github.com/belay-engine/belay/pkg/model/item"
)

func (c directCompiler) call(call *js.CallExpr) direct {
	args, ok := plainArguments(call)
	if !ok || call.Optional {
		return nil
	}
	receiver, name := methodOf(call)
	if receiver == nil {
		return c.function(globalName(call.X), args)
	}
	if owner := globalName(receiver); owner == "Math" || owner == "JSON" {
		return c.function(owner+"."+name, args)
	}
	optional := call.X.(*js.DotExpr).Optional
	if _, isHelper := c.helpers[name]; !isHelper {
		return c.method(receiver, optional, methodNamed(name, len(args)), args)
	}
	if len(args) == 0 && (name == "first" || name == "last") {
		return endOfArray(c.chain(receiver), name)
	}
	if len(args) == 0 && name == "toJsonString" {
		return toJSONString(c.chain(receiver))
	}
	return nil
}

func (c directCompiler) function(name string, args []js.IExpr) direct {
	if name == "$if" && len(args) == 3 {
		return c.choice(args[0], args[1], args[2])
	}
	if isFromAI(name) {
		return c.combine(args, func(s *Scope, values []item.Value) (item.Value, error) { return fromAI(s, values) })
	}
	if name == "JSON.stringify" && len(args) == 3 {
		return c.combine(args, stringifyIndented)
	}
	if len(args) != 1 {
		return nil
	}
	switch name {
	case "String":
		return c.combine(args, func(s *Scope, values []item.Value) (item.Value, error) { return concatenate(s, values[0]) })
	case "JSON.stringify":
		return c.combine(args, stringify)
	case "Number":
		return c.mapped(args[0], asNumber)
	case "Math.abs":
		return c.mapped(args[0], numeric(math.Abs))
	case "Math.floor":
		return c.mapped(args[0], numeric(math.Floor))
	case "Math.ceil":
		return c.mapped(args[0], numeric(math.Ceil))
	case "Math.round":
		return c.mapped(args[0], numeric(roundHalfUp))
	}
	return nil
}

func roundHalfUp(f float64) float64 {
	rounded := math.Round(f)
	if f-rounded == 0.5 {
		rounded++
	}
	return math.Copysign(rounded, f)
}

// stringified compiles the argument of JSON.stringify(argument).
func (c directCompiler) stringified(n js.IExpr) direct {
	call, isCall := n.(*js.CallExpr)
	if !isCall {
		return nil
	}
	args, _ := plainArguments(call)
	if receiver, name := methodOf(call); len(args) != 1 || name != "stringify" || globalName(receiver) != "JSON" {
		return nil
	}
	return c.value(args[0])
}

func stringify(s *Scope, values []item.Value) (item.Value, error) {
	switch {
	case values[0] == nil:
		return nil, nil
	case s.tooLarge(item.Footprint(values[0], s.Limits.ScriptBytes)):
		return nil, errUnusual
	}
	return item.String(item.JSON(values[0])), nil
}

// stringifyIndented is JSON.stringify(value, null, 2), which must keep a long integer's digits too.
func stringifyIndented(s *Scope, values []item.Value) (item.Value, error) {
	const widestIndent = 10
	number, _ := values[2].(item.Number)
	width, isWidth := position(number, widestIndent+1)
	if values[0] == nil || !item.IsMissing(values[1]) || !isWidth || width == 0 {
		return nil, errUnusual
	}
	if size := item.Footprint(values[0], s.Limits.ScriptBytes); s.tooLarge(size) || s.tooLarge(size+width*indents(values[0], 0)) {
		return nil, errUnusual
	}
	encoder := item.Encoder{Indent: strings.Repeat(" ", width)}
	return item.String(encoder.Append(nil, values[0])), nil
}

// indents is the most indents that a value's JSON has at a depth. Deep data has far more of them than bytes.
func indents(value item.Value, depth int) int {
	count := 2 * depth
	for _, element := range item.AsArray(value) {
		count += indents(element, depth+1)
	}
	for _, field := range item.AsObject(value).All() {
		count += indents(field, depth+1)
	}
	return count
}

// toJSONString compiles the helper of that name, for arrays and objects.
func toJSONString(receiver direct) direct {
	if receiver == nil {
		return nil
	}
	return func(s *Scope) (item.Value, error) {
		value, err := receiver(s)
		if err != nil {
			return nil, err
		}
		if isPrimitive(value) || item.AsObject(value).Has("toJsonString") {
			return nil, errUnusual
		}
		return stringify(s, []item.Value{value})
	}
}

// methodFunc gives nil where it leaves the call to JavaScript.
type methodFunc func(s *Scope, receiver item.Value, args arguments) item.Value

func (c directCompiler) method(of js.IExpr, optional bool, apply methodFunc, args []js.IExpr) direct {
	if apply == nil {
		return nil
	}
	receiver := c.chain(of)
	evalArgs := c.combine(args, func(_ *Scope, values []item.Value) (item.Value, error) { return item.Array(values), nil })
	if receiver == nil || evalArgs == nil {
		return nil
	}
	return func(s *Scope) (item.Value, error) {
		value, err := receiver(s)
		if err != nil {
			return nil, err
		}
		if item.IsMissing(value) {
			return nil, missing(optional)
		}
		values, err := evalArgs(s)
		if err != nil {
			return nil, err
		}
		if result := apply(s, value, arguments(item.AsArray(values))); result != nil {
			return result, nil
		}
		return nil, errUnusual
	}
}

func methodNamed(name string, count int) methodFunc {
	type signature struct {
		name  string
		count int
	}
	switch (signature{name, count}) {
	case signature{"toUpperCase", 0}:
		return onASCII(strings.ToUpper)
	case signature{"toLowerCase", 0}:
		return onASCII(strings.ToLower)
	case signature{"trim", 0}:
		return onASCII(strings.TrimSpace)
	case signature{"toString", 0}:
		return toString
	case signature{"startsWith", 1}:
		return searchText(strings.HasPrefix)
	case signature{"endsWith", 1}:
		return searchText(strings.HasSuffix)
	case signature{"includes", 1}:
		return includes
	case signature{"split", 1}:
		return splitText
	case signature{"join", 1}:
		return join
	case signature{"at", 1}:
		return func(_ *Scope, receiver item.Value, args arguments) item.Value { return elementAt(receiver, args[0]) }
	}
	return nil
}

// endOfArray compiles the helpers first and last. They are a path to their user, so they must keep a long integer's digits.
func endOfArray(receiver direct, helper string) direct {
	if receiver == nil {
		return nil
	}
	return func(s *Scope) (item.Value, error) {
		array, err := receiver(s)
		if element := elementAt(array, item.Number(endOf(helper))); element != nil || err != nil {
			return element, err
		}
		return nil, errUnusual
	}
}

// elementAt is an array's at().
func elementAt(receiver, at item.Value) item.Value {
	array := item.AsArray(receiver)
	n, isNumber := at.(item.Number)
	if n <= -1 {
		n += item.Number(len(array))
	}
	if index, ok := position(n, len(array)); ok && isNumber {
		return array[index]
	}
	return nil
}

func onASCII(apply func(string) string) methodFunc {
	return func(_ *Scope, receiver item.Value, _ arguments) item.Value {
		text, ok := receiver.(item.String)
		if !ok || strings.ContainsFunc(string(text), func(r rune) bool { return r >= utf8.RuneSelf }) {
			return nil
		}
		return item.String(apply(string(text)))
	}
}

func toString(_ *Scope, receiver item.Value, _ arguments) item.Value {
	if !isPrimitive(receiver) {
		return nil
	}
	return item.String(item.Text(receiver))
}

func searchText(found func(text, part string) bool) methodFunc {
	return func(_ *Scope, receiver item.Value, args arguments) item.Value {
		if !isText(receiver) || !isText(args[0]) {
			return nil
		}
		return item.Bool(found(item.Text(receiver), args.text(0)))
	}
}

func includes(s *Scope, receiver item.Value, args arguments) item.Value {
	if array, ok := receiver.(item.Array); ok && isPrimitive(args[0]) && survivesJSON(args[0]) {
		return item.Bool(slices.Contains(array, args[0]))
	}
	return searchText(strings.Contains)(s, receiver, args)
}

func splitText(s *Scope, receiver item.Value, args arguments) item.Value {
	const bytesPerPart = 32
	if !isText(receiver) || !isText(args[0]) {
		return nil
	}
	text, separator := item.Text(receiver), args.text(0)
	if separator == "" || s.tooLarge(bytesPerPart*strings.Count(text, separator)) {
		return nil
	}
	return textArray(strings.Split(text, separator))
}

func join(s *Scope, receiver item.Value, args arguments) item.Value {
	array, ok := receiver.(item.Array)
	if !ok || !isText(args[0]) {
		return nil
	}
	parts, size := make([]string, len(array)), 0
	for i, element := range array {
		if !isPrimitive(element) {
			return nil
		}
		parts[i] = item.Text(element)
		size += len(parts[i]) + len(args.text(0))
	}
	if s.tooLarge(size) {
		return nil
	}
	return item.String(strings.Join(parts, args.text(0)))
}
