package expr

import (
	"github.com/tdewolff/parse/v2/js"

	"github.com/belay-engine/belay/pkg/model/item"
)

// Every way of naming an item is compiled here, so that a path through it keeps a long integer's digits.

// itemSource gives a list of items.
type itemSource func(*Scope) ([]item.Item, error)

func inputItems(s *Scope) ([]item.Item, error) { return s.Items(), nil }

// nodeName recognises $('Name').
func nodeName(n js.IExpr) (string, bool) {
	args, isCall := callOf(n, "$")
	if !isCall || len(args) != 1 {
		return "", false
	}
	return stringLiteral(args[0])
}

// callOf recognises a call of a global function.
func callOf(n js.IExpr, function string) ([]js.IExpr, bool) {
	call, ok := n.(*js.CallExpr)
	if !ok || globalName(call.X) != function {
		return nil, false
	}
	return plainArguments(call)
}

// methodCall returns the parts of receiver.name(args), or no name for anything else.
func methodCall(n js.IExpr) (receiver js.IExpr, name string, args []js.IExpr) {
	if call, ok := n.(*js.CallExpr); ok {
		if args, ok = plainArguments(call); ok {
			receiver, name = methodOf(call)
		}
	}
	return receiver, name, args
}

// wholeNumber compiles a position, which may be written as text.
func (c directCompiler) wholeNumber(n js.IExpr) positionFunc {
	compiled := c.value(n)
	if compiled == nil {
		return nil
	}
	return func(s *Scope) (int, error) {
		value, err := compiled(s)
		if err != nil {
			return 0, err
		}
		if text, isText := value.(item.String); isText && item.Text(plainNumber(string(text))) == string(text) {
			value = plainNumber(string(text))
		}
		number, isNumber := value.(item.Number)
		if !isNumber || number != item.Number(int32(number)) {
			return 0, errUnusual
		}
		return int(number), nil
	}
}

// itemList compiles $input.all(), $('Name').all() and $items().
func (c directCompiler) itemList(n js.IExpr) itemSource {
	if receiver, method, args := methodCall(n); method == "all" {
		return c.itemsOfNode(receiver, args)
	}
	args, isCall := callOf(n, "$items")
	if !isCall {
		return nil
	}
	if len(args) == 0 {
		return inputItems
	}
	if name, ok := stringLiteral(args[0]); ok {
		return c.output(name, 0, args[1:])
	}
	return nil
}

// itemsOfNode compiles the items that first, last and all choose among.
func (c directCompiler) itemsOfNode(node js.IExpr, args []js.IExpr) itemSource {
	if name, ok := nodeName(node); ok {
		return c.output(name, connectedOutput, args)
	}
	if globalName(node) == "$input" && len(args) == 0 {
		return inputItems
	}
	return nil
}

// output compiles a node's items. The arguments, if any, choose the output and the run.
func (c directCompiler) output(name string, usualOutput int, args []js.IExpr) itemSource {
	choices := [...]positionFunc{always(usualOutput), always(latestRun)}
	if len(args) > len(choices) {
		return nil
	}
	for i, arg := range args {
		if choices[i] = c.wholeNumber(arg); choices[i] == nil {
			return nil
		}
	}
	return func(s *Scope) (_ []item.Item, err error) {
		var chosen [len(choices)]int
		for i, choice := range choices {
			if chosen[i], err = choice(s); err != nil {
				return nil, err
			}
		}
		l, err := s.listOf(name, chosen[0], chosen[1])
		return s.itemsOf(l), err
	}
}

// positionFunc gives the position of an item, an output or a run.
type positionFunc func(*Scope) (int, error)

func always(n int) positionFunc { return func(*Scope) (int, error) { return n, nil } }

func currentPosition(s *Scope) (int, error) { return s.Index, nil }

// jsonOf compiles the `.json` of an item.
func (c directCompiler) jsonOf(json step) direct {
	if index, ok := json.of.(*js.IndexExpr); ok {
		if items := c.itemList(index.X); items != nil {
			return jsonAt(items, c.wholeNumber(index.Y), false, json.optional)
		}
	}
	if owner, ok := fieldStep(json.of); ok && owner.name == "item" {
		if name, isNode := nodeName(owner.of); isNode {
			return jsonByRef((*Scope).ancestorOf, name, currentPosition)
		} else if globalName(owner.of) == "$input" {
			return jsonAt(inputItems, currentPosition, false, json.optional)
		}
	}
	if at := c.positional(json.of, "$thisItem"); at != nil {
		return jsonAt(inputItems, at, false, json.optional)
	}
	if byMethod := c.jsonByMethod(json); byMethod != nil {
		return byMethod
	}
	return c.jsonByPosition(json.of)
}

// jsonByMethod compiles the `.json` of an item that a method gives.
func (c directCompiler) jsonByMethod(json step) direct {
	receiver, method, args := methodCall(json.of)
	switch name, isNode := nodeName(receiver); {
	case method == "first" || method == "last":
		items := c.itemsOfNode(receiver, args)
		if items == nil && len(args) == 0 {
			items = c.itemList(receiver)
		}
		return jsonAt(items, always(endOf(method)), true, json.optional)
	case method == "at" && len(args) == 1:
		return jsonAt(c.itemList(receiver), c.wholeNumber(args[0]), true, json.optional)
	case isNode && len(args) == 1 && (method == "itemMatching" || method == "pairedItem"):
		return jsonByRef((*Scope).ancestorOf, name, c.wholeNumber(args[0]))
	case isNode && len(args) == 0 && method == "pairedItem":
		return jsonByRef((*Scope).ancestorOf, name, currentPosition)
	}
	return nil
}

// endOf is the position of the first or the last, as at() takes it.
func endOf(method string) int {
	if method == "last" {
		return -1
	}
	return 0
}

// jsonByPosition compiles the data of $node['Name'].
func (c directCompiler) jsonByPosition(n js.IExpr) direct {
	node, ok := fieldStep(n)
	if !ok {
		return nil
	}
	return jsonByRef((*Scope).positionIn, node.name, c.positional(node.of, "$node"))
}

// positional recognises a variable that depends on the item, alone or as a field of $item(i), and compiles that item's position.
func (c directCompiler) positional(n js.IExpr, variable string) positionFunc {
	if globalName(n) == variable {
		return currentPosition
	}
	if field, ok := fieldStep(n); ok && field.name == variable {
		return c.otherItem(field.of)
	}
	return nil
}

// otherItem compiles the i of $item(i).
func (c directCompiler) otherItem(n js.IExpr) positionFunc {
	if args, isCall := callOf(n, "$item"); isCall && len(args) == 1 {
		return c.wholeNumber(args[0])
	}
	return nil
}

// jsonOfOther compiles $item(i).$json, which is empty past the input's end.
func jsonOfOther(at positionFunc) direct {
	if at == nil {
		return nil
	}
	return func(s *Scope) (item.Value, error) {
		index, err := at(s)
		if items := s.Items(); index >= 0 && index < len(items) {
			return items[index].JSON, err
		}
		return item.NewObject(0), err
	}
}

// jsonAt reads the item at a position. With wraps, a negative one counts from the end.
func jsonAt(source itemSource, at positionFunc, wraps, optional bool) direct {
	if source == nil || at == nil {
		return nil
	}
	return func(s *Scope) (item.Value, error) {
		items, err := source(s)
		if err != nil {
			return nil, err
		}
		index, err := at(s)
		if err != nil {
			return nil, err
		}
		if wraps && index < 0 {
			index += len(items)
		}
		if index < 0 || index >= len(items) {
			return nil, missing(optional)
		}
		return items[index].JSON, nil
	}
}

func jsonByRef(find func(s *Scope, node string, index int) (item.Ref, error), node string, at positionFunc) direct {
	if at == nil {
		return nil
	}
	return func(s *Scope) (item.Value, error) {
		index, err := at(s)
		if err != nil {
			return nil, err
		}
		ref, err := find(s, node, index)
		if err != nil {
			return nil, err
		}
		return s.Runs.At(ref).JSON, nil
	}
}
