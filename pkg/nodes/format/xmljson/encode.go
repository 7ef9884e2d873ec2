package xmljson

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/nodes/format/budget"
)

// DefaultRoot names the root element, unless the value has one key, which then does.
const DefaultRoot = "root"

// Encoder writes indented XML.
type Encoder struct {
	Keys Keys
	Root string
	// Headless leaves out the XML declaration.
	Headless bool
	// CDATA wraps text that would otherwise need escaping.
	CDATA bool
}

var (
	validName = regexp.MustCompile(`^[:_\pL\p{So}][-.:_·\pL\pN\pM\p{So}]*$`)

	textEscaper      = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "\r", "&#xD;")
	attributeEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", `"`, "&quot;", "\r", "&#xD;", "\n", "&#xA;", "\t", "&#x9;")
)

// content is text, or a child element if it has a name.
type content struct {
	name  string
	value item.Value
}

type writer struct {
	Encoder
	out      strings.Builder
	spending *budget.Budget
	err      error
}

// Encode returns the document for a value.
func (e Encoder) Encode(value item.Value, spending *budget.Budget) (string, error) {
	w := writer{Encoder: e, spending: spending}
	root := content{e.Root, value}
	if fields := item.AsObject(value).Fields(); len(fields) == 1 && e.Root == DefaultRoot {
		root = content{fields[0].Key, fields[0].Value}
	}
	if !e.Headless {
		w.write(`<?xml version="1.0" encoding="UTF-8" standalone="yes"?>` + "\n")
	}
	w.element(root, "")
	return w.out.String(), cmp.Or(w.err, spending.Err())
}

func (w *writer) write(parts ...string) {
	for _, part := range parts {
		if w.spending.Spend(len(part)) {
			w.out.WriteString(part)
		}
	}
}

func (w *writer) element(e content, indent string) {
	if w.err != nil || w.spending.Err() != nil {
		return
	}
	w.write("<", w.name(e.name))
	contents := w.gather(nil, e.value)
	switch {
	case len(contents) == 0:
		w.write("/>")
		return
	case len(contents) == 1 && contents[0].name == "":
		w.write(">")
		w.text(contents[0].value)
	default:
		w.write(">")
		inner := indent + "  "
		for _, c := range contents {
			if w.write("\n", inner); c.name == "" {
				w.text(c.value)
			} else {
				w.element(c, inner)
			}
		}
		w.write("\n", indent)
	}
	w.write("</", e.name, ">")
}

// gather writes the attributes in an element's value, and appends the rest of it to contents.
func (w *writer) gather(contents []content, value item.Value) []content {
	switch value := value.(type) {
	case item.Array:
		for _, part := range value {
			contents = w.gather(contents, part)
		}
	case *item.Object:
		for key, field := range value.All() {
			list, repeats := field.(item.Array)
			switch {
			case key == "":
				w.name(key)
			case key == w.Keys.Attributes:
				w.attributes(item.AsObject(field))
			case key == w.Keys.Text:
				contents = w.gather(contents, field)
			case repeats:
				for _, entry := range list {
					contents = append(contents, content{name: key, value: entry})
				}
			default:
				contents = append(contents, content{name: key, value: field})
			}
		}
	default:
		if item.Text(value) != "" {
			contents = append(contents, content{value: value})
		}
	}
	return contents
}

func (w *writer) attributes(attributes *item.Object) {
	for name, value := range attributes.All() {
		if !item.IsMissing(value) {
			w.write(" ", w.name(name), `="`, attributeEscaper.Replace(w.characters(value)), `"`)
		}
	}
}

func (w *writer) text(value item.Value) {
	text := w.characters(value)
	if w.CDATA && strings.ContainsAny(text, "&<>") {
		w.write("<![CDATA[", strings.ReplaceAll(text, "]]>", "]]]]><![CDATA[>"), "]]>")
		return
	}
	w.write(textEscaper.Replace(text))
}

func (w *writer) name(name string) string {
	if w.err == nil && !validName.MatchString(name) {
		w.err = fmt.Errorf("the key %q is not a valid XML name", name)
	}
	return name
}

func (w *writer) characters(value item.Value) string {
	text := item.Text(value)
	for _, r := range text {
		forbidden := r < ' ' && r != '\n' && r != '\r' && r != '\t' || r == 0xFFFE || r == 0xFFFF
		if forbidden && w.err == nil {
			w.err = fmt.Errorf("XML cannot hold the character %U", r)
		}
	}
	return text
}
