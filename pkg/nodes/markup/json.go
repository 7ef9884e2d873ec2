package markup

import (
	"fmt"
	"strings"

	"github.com/belay-engine/belay/pkg/expr/field"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
)

// JSON returns a parameter that holds JSON, or nil if it is blank. A value
// inside one of its strings stays there, in that field's format. An object or a
// list that an expression gives is the author's own structure, and is not escaped.
func (d *Draft) JSON(p *node.Param, name string) item.Value {
	c, template := d.c, p.Template()
	if template == nil {
		return parse(c, d.Tree(p), name)
	}
	values, err := template.Values(&c.Scope)
	if c.Fail(err); err != nil {
		return nil
	}
	var source strings.Builder
	written, inString := template.Written(), false
	for i, value := range values {
		source.WriteString(written[i])
		unescaped := strings.NewReplacer(`\\`, "", `\"`, "").Replace(written[i])
		inString = inString != (strings.Count(unescaped, `"`)%2 == 1)
		source.WriteString(d.standIn(value, inString))
	}
	return parse(c, item.String(source.String()+written[len(values)]), name)
}

func parse(c *node.Context, value item.Value, name string) item.Value {
	text, isText := value.(item.String)
	if !isText {
		return value
	}
	if strings.TrimSpace(string(text)) == "" {
		return nil
	}
	parsed, err := item.Parse(string(text))
	if err != nil {
		c.Fail(fmt.Errorf("parameter %s is not valid JSON: %w", name, err))
	}
	return parsed
}

// standIn returns what goes into the JSON for a value.
func (d *Draft) standIn(value item.Value, inString bool) string {
	text, quote := item.Text(value), ""
	if field.IsComposite(value) {
		text = item.JSON(value)
	}
	if inString {
		// Workflows written for n8n escape such text themselves.
		if decoded, err := item.Parse(`"` + text + `"`); err == nil {
			text = item.Text(decoded)
		}
	} else if decoded, _ := item.Parse(text); item.TypeName(decoded) == "string" { // as from JSON.stringify
		text, quote = item.Text(decoded), `"`
	} else {
		return text
	}
	return quote + d.markFor(text) + quote
}
