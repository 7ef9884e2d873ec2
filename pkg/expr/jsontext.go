package expr

import (
	"strings"

	"github.com/belay-engine/belay/pkg/expr/field"
	"github.com/belay-engine/belay/pkg/model/item"
)

// EvalJSON is Eval for a parameter that holds JSON text. A lone expression
// gives its value. Anything else gives the assembled text, in which objects
// and arrays are JSON, and a value placed inside a string cannot end that string.
func (t *Template) EvalJSON(scope *Scope) (item.Value, error) { return t.evalJSON(scope, false) }

// EvalJSONToParse is EvalJSON for a caller that parses any text. It spares that caller the text of a lone JSON.stringify.
func (t *Template) EvalJSONToParse(scope *Scope) (item.Value, error) {
	if e := t.lone(); e != nil && e.stringified != nil {
		value, err := e.stringified(scope)
		_, isArray := value.(item.Array)
		isComposite := err == nil && (isArray || item.AsObject(value) != nil)
		if isComposite && !scope.tooLarge(item.Footprint(value, scope.Limits.ScriptBytes)) && item.SurvivesJSON(value) {
			return value, nil
		}
	}
	return t.evalJSON(scope, false)
}

// EvalSpelledJSON is EvalJSON as the Set node has it: null and undefined are
// spelled out, and objects and arrays are JSON inside a string too.
func (t *Template) EvalSpelledJSON(scope *Scope) (item.Value, error) { return t.evalJSON(scope, true) }

func (t *Template) evalJSON(scope *Scope, spelled bool) (item.Value, error) {
	if t.lone() != nil {
		return t.Eval(scope)
	}
	run := evaluation{scope: scope}
	defer run.end()
	var out jsonText
	for _, part := range t.parts {
		out.write(part.text)
		if part.expression == nil {
			continue
		}
		wanted := asValue
		if out.inString && !spelled {
			wanted = asText
		}
		value, err := run.eval(part.expression, wanted)
		if err != nil {
			return nil, err
		}
		if spelled {
			value = item.String(field.JSONText(value))
		}
		if out.insert(value); scope.tooLarge(out.text.Len()) {
			return nil, memoryLimit(scope)
		}
	}
	return item.String(out.text.String()), nil
}

// jsonText builds JSON text, and knows whether its end is inside a string.
type jsonText struct {
	text                     strings.Builder
	inString, afterBackslash bool
}

func (j *jsonText) write(text string) {
	j.text.WriteString(text)
	for i := range len(text) {
		switch {
		case j.afterBackslash:
			j.afterBackslash = false
		case text[i] == '\\':
			j.afterBackslash = j.inString
		case text[i] == '"':
			j.inString = !j.inString
		}
	}
}

func (j *jsonText) insert(value item.Value) {
	if j.inString {
		if j.afterBackslash { // or the template's backslash would undo the value's first escape
			j.write(`\`)
		}
		j.write(escaped(printed(value)))
		return
	}
	switch value.(type) {
	case *item.Object, item.Array:
		j.write(item.JSON(value))
	default:
		j.write(printed(value))
	}
}

// escaped returns text as the inside of a JSON string. Text that is that
// already is left alone, because workflows written for n8n escape it themselves.
func escaped(text string) string {
	if _, err := item.Parse(`"` + text + `"`); err == nil {
		return text
	}
	quoted := item.JSON(item.String(text))
	return quoted[1 : len(quoted)-1]
}
