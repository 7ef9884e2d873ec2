package markup

import (
	"crypto/rand"
	"fmt"
	"strconv"
	"strings"

	"github.com/belay-engine/belay/pkg/expr/field"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
)

// JSON returns a parameter that holds JSON, or nil if it is blank. A value
// inside one of its strings stays there, in that field's format. An object or a
// list that an expression gives is the author's own structure, and goes as it is.
func JSON(c *node.Context, p *node.Param, name string, fields Fields) item.Value {
	template := p.Template()
	if template == nil {
		return parse(c, Tree(c, p, fields), name)
	}
	values, err := template.Values(&c.Scope)
	if c.Fail(err); err != nil {
		return nil
	}
	// The JSON is parsed with a mark in place of each text. No data can guess the mark, and none stays in the result.
	f := filler{c: c, fields: fields, mark: rand.Text()}
	var source strings.Builder
	written, inString := template.Written(), false
	for i, value := range values {
		source.WriteString(written[i])
		unescaped := strings.NewReplacer(`\\`, "", `\"`, "").Replace(written[i])
		inString = inString != (strings.Count(unescaped, `"`)%2 == 1)
		source.WriteString(f.standIn(value, inString))
	}
	return f.restore(parse(c, item.String(source.String()+written[len(values)]), name), Format{})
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

// filler holds the texts that marks stand for.
type filler struct {
	c      *node.Context
	fields Fields
	mark   string
	texts  []string
}

// standIn returns what goes into the JSON for a value.
func (f *filler) standIn(value item.Value, inString bool) string {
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
	f.texts = append(f.texts, text)
	return quote + f.mark + strconv.Itoa(len(f.texts)-1) + f.mark + quote
}

func (f *filler) restore(value item.Value, format Format) item.Value {
	switch value := value.(type) {
	case item.String:
		return item.String(f.restoreText(string(value), format))
	case item.Array:
		array := make(item.Array, len(value))
		for i, element := range value {
			array[i] = f.restore(element, format)
		}
		return array
	case *item.Object:
		object := item.NewObject(value.Len())
		for key, inner := range value.All() {
			object.Set(f.restoreText(key, Format{}), f.restore(inner, f.fields(value, key)))
		}
		return object
	}
	return value
}

func (f *filler) restoreText(text string, format Format) string {
	var written, values []string
	for i, piece := range strings.Split(text, f.mark) {
		if i%2 == 0 {
			written = append(written, piece)
		} else {
			index, _ := strconv.Atoi(piece)
			values = append(values, f.texts[index])
		}
	}
	return format.of(f.c).Join(written, values)
}
