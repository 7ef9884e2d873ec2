package expr

import (
	"strings"

	"github.com/tdewolff/parse/v2/js"

	"github.com/belay-engine/belay/pkg/model/item"
)

func variable(name string) direct {
	switch {
	case name == "undefined":
		return constant(nil)
	case name == "$json" || name == "$data":
		return func(s *Scope) (item.Value, error) { return s.Item().JSON, nil }
	case !strings.HasPrefix(name, "$"):
		return nil
	}
	if plain := plainVariables()[name]; plain != nil {
		return infallible(plain)
	}
	return func(s *Scope) (item.Value, error) {
		if value := s.Extra.Get(name); value != nil {
			return value, nil
		}
		return nil, errUnusual
	}
}

func infallible(get func(*Scope) item.Value) direct {
	return func(s *Scope) (item.Value, error) { return get(s), nil }
}

// knownField compiles a field of something that is not plain data, such as $execution or an item.
func (c directCompiler) knownField(field step) direct {
	switch global := globalName(field.of); {
	case global == "$env" && field.name != "toJSON" && field.name != "then":
		return func(s *Scope) (item.Value, error) { return s.environment(field.name) }
	case global == "$execution":
		return executionField(field.name)
	case field.name == "json":
		return c.jsonOf(field)
	case field.name == "length":
		if items := itemsFrom(field.of, "all"); items != nil {
			return func(s *Scope) (item.Value, error) {
				all, err := items(s)
				return item.Number(len(all)), err
			}
		}
	case field.name == "isExecuted":
		if name, ok := nodeName(field.of); ok {
			return func(s *Scope) (item.Value, error) {
				_, err := s.nodeNamed(name)
				return item.Bool(len(s.Runs.Of(name)) > 0), err
			}
		}
	}
	return nil
}

func executionField(name string) direct {
	switch name {
	case "id":
		return infallible(func(s *Scope) item.Value { return item.String(s.ID) })
	case "mode":
		return infallible((*Scope).executionMode)
	case "resumeUrl":
		return infallible(func(s *Scope) item.Value { return item.String(s.World.ResumeURL()) })
	}
	return nil
}

// nodeName recognises $('Name').
func nodeName(n js.IExpr) (string, bool) {
	call, ok := n.(*js.CallExpr)
	if !ok || globalName(call.X) != "$" || len(call.Args.List) != 1 || call.Args.List[0].Rest {
		return "", false
	}
	return stringLiteral(call.Args.List[0].Value)
}

type itemSource func(*Scope) ([]item.Item, error)

func inputItems(s *Scope) ([]item.Item, error) { return s.Items(), nil }

// itemsFrom recognises $input.method() and $('Name').method(), and returns the items that they choose among.
func itemsFrom(n js.IExpr, method string) itemSource {
	call, ok := n.(*js.CallExpr)
	if !ok || len(call.Args.List) > 0 {
		return nil
	}
	receiver, called := methodOf(call)
	if called != method {
		return nil
	}
	if globalName(receiver) == "$input" {
		return inputItems
	}
	name, ok := nodeName(receiver)
	if !ok {
		return nil
	}
	return func(s *Scope) ([]item.Item, error) {
		l, err := s.listOf(name, connectedOutput, latestRun)
		return s.itemsOf(l), err
	}
}

// jsonOf compiles the `.json` of each way of naming an item.
func (c directCompiler) jsonOf(json step) direct {
	if items := itemsFrom(json.of, "first"); items != nil {
		return jsonAt(items, constant(item.Number(0)), json.optional)
	}
	if items := itemsFrom(json.of, "last"); items != nil {
		return jsonAt(items, nil, json.optional)
	}
	if index, ok := json.of.(*js.IndexExpr); ok {
		if items := itemsFrom(index.X, "all"); items != nil {
			if at := c.value(index.Y); at != nil {
				return jsonAt(items, at, json.optional)
			}
		}
	}
	owner, ok := fieldStep(json.of)
	if !ok {
		return nil
	}
	switch name, isNode := nodeName(owner.of); {
	case isNode && owner.name == "item":
		return jsonByRef((*Scope).ancestorOf, name)
	case globalName(owner.of) == "$node":
		return jsonByRef((*Scope).positionIn, owner.name)
	case globalName(owner.of) == "$input" && owner.name == "item":
		return jsonAt(inputItems, variable("$itemIndex"), json.optional)
	}
	return nil
}

// jsonAt reads the item at an index, or with none the last.
func jsonAt(source itemSource, index direct, optional bool) direct {
	return func(s *Scope) (item.Value, error) {
		items, err := source(s)
		if err != nil {
			return nil, err
		}
		n := item.Number(len(items) - 1)
		if index != nil {
			value, err := index(s)
			if err != nil {
				return nil, err
			}
			var isNumber bool
			if n, isNumber = value.(item.Number); !isNumber {
				return nil, errUnusual
			}
		}
		if at, ok := position(n, len(items)); ok {
			return items[at].JSON, nil
		}
		return nil, missing(optional)
	}
}

func jsonByRef(find func(s *Scope, node string, index int) (item.Ref, error), node string) direct {
	return func(s *Scope) (item.Value, error) {
		ref, err := find(s, node, s.Index)
		if err != nil {
			return nil, err
		}
		return s.Runs.At(ref).JSON, nil
	}
}
