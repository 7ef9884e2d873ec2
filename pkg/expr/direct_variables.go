package expr

import (
	"strings"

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
	case field.name == "data":
		return c.jsonByPosition(field.of)
	case field.name == "$json":
		return jsonOfOther(c.otherItem(field.of))
	case field.name == "length":
		if items := c.itemList(field.of); items != nil {
			return func(s *Scope) (item.Value, error) {
				all, err := items(s)
				return item.Number(len(all)), err
			}
		}
	case field.name == "isExecuted":
		if name, ok := nodeName(field.of); ok {
			return func(s *Scope) (item.Value, error) {
				_, err := s.nodeNamed(name)
				return item.Bool(s.hasRun(name)), err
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
