package node

import (
	"cmp"
	"strings"

	"github.com/belay-engine/belay/pkg/expr"
	"github.com/belay-engine/belay/pkg/model/item"
)

// Param is a compiled parameter value, with expressions at any depth. A nil *Param is an absent one.
type Param struct {
	raw      item.Value
	dynamic  bool
	template *expr.Template
	fields   map[string]*Param
	elements []*Param
}

// NewParam compiles a parameter value. Never pass it data: text that starts with "=" is evaluated.
func NewParam(raw item.Value) *Param {
	p := &Param{raw: raw}
	switch raw := raw.(type) {
	case item.String:
		if source, ok := strings.CutPrefix(string(raw), "="); ok {
			p.template, p.dynamic = expr.Compile(source), true
		}
	case item.Array:
		for _, element := range raw {
			inner := NewParam(element)
			p.elements, p.dynamic = append(p.elements, inner), p.dynamic || inner.dynamic
		}
	case *item.Object:
		p.fields = make(map[string]*Param, raw.Len())
		for key, field := range raw.All() {
			inner := NewParam(field)
			p.fields[key], p.dynamic = inner, p.dynamic || inner.dynamic
		}
	}
	return p
}

// Raw returns the value as the file has it.
func (p *Param) Raw() item.Value {
	if p == nil {
		return nil
	}
	return p.raw
}

// Dynamic reports whether the value holds an expression.
func (p *Param) Dynamic() bool { return p != nil && p.dynamic }

// Template returns the compiled expression, if the value itself is one.
func (p *Param) Template() *expr.Template {
	if p == nil {
		return nil
	}
	return p.template
}

// Field returns a field of an object.
func (p *Param) Field(key string) *Param {
	if p == nil {
		return nil
	}
	return p.fields[key]
}

// Elements returns the elements of a list.
func (p *Param) Elements() []*Param {
	if p == nil {
		return nil
	}
	return p.elements
}

// lack names the first thing that an expression in the value uses and Belay lacks, or is "".
func (p *Param) lack() (lack string) {
	switch {
	case !p.Dynamic():
		return ""
	case p.template != nil:
		return p.template.Lack()
	}
	for key := range item.AsObject(p.raw).All() {
		lack = cmp.Or(lack, p.fields[key].lack())
	}
	for _, element := range p.elements {
		lack = cmp.Or(lack, element.lack())
	}
	return lack
}

func (p *Param) eval(scope *expr.Scope) (item.Value, error) {
	switch {
	case !p.Dynamic():
		return p.Raw(), nil
	case p.template != nil:
		return p.template.Eval(scope)
	case p.fields != nil:
		object := item.NewObject(len(p.fields))
		for key := range item.AsObject(p.raw).All() {
			value, err := p.fields[key].eval(scope)
			if err != nil {
				return nil, err
			}
			object.Set(key, value)
		}
		return object, nil
	}
	array := make(item.Array, len(p.elements))
	for i, element := range p.elements {
		var err error
		if array[i], err = element.eval(scope); err != nil {
			return nil, err
		}
	}
	return array, nil
}

// Arguments returns those that the value's expressions ask a model for, in their order.
func (p *Param) Arguments() (all []expr.Argument) {
	switch {
	case !p.Dynamic():
		return nil
	case p.template != nil:
		return p.template.Arguments()
	}
	for key := range item.AsObject(p.raw).All() {
		all = append(all, p.fields[key].Arguments()...)
	}
	for _, element := range p.elements {
		all = append(all, element.Arguments()...)
	}
	return all
}
