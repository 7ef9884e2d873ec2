package expr

import (
	"github.com/belay-engine/belay/pkg/model/item"
)

// Written returns the texts around a template's expressions: one more than
// there are expressions. With Values or Printed, it lets a node keep what the
// author wrote apart from the data.
func (t *Template) Written() []string {
	texts := []string{""}
	for _, part := range t.parts {
		if texts[len(texts)-1] += part.text; part.expression != nil {
			texts = append(texts, "")
		}
	}
	return texts
}

// Values returns the value of each expression.
func (t *Template) Values(scope *Scope) ([]item.Value, error) { return t.each(scope, asValue) }

// Printed returns each expression as Eval would put it into text.
func (t *Template) Printed(scope *Scope) ([]string, error) {
	wanted := asText
	if t.lone() != nil {
		wanted = asValue
	}
	values, err := t.each(scope, wanted)
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i] = printed(value)
	}
	return texts, err
}

func (t *Template) each(scope *Scope, wanted form) ([]item.Value, error) {
	run := evaluation{scope: scope}
	defer run.end()
	var values []item.Value
	size := 0
	for _, part := range t.parts {
		if part.expression == nil {
			continue
		}
		value, err := run.eval(part.expression, wanted)
		if err != nil {
			return nil, err
		}
		if size += item.Footprint(value, scope.Limits.ScriptBytes); scope.tooLarge(size) {
			return nil, memoryLimit(scope)
		}
		values = append(values, value)
	}
	return values, nil
}
