// Package xmljson converts between XML and the JSON shape that n8n gives it.
package xmljson

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/nodes/format/budget"
)

// Keys are the JSON keys that hold an element's attributes and its text.
type Keys struct{ Attributes, Text string }

// Decoder reads XML. It knows the entities of XML and HTML, and never expands
// or fetches one that the document declares.
type Decoder struct {
	Keys Keys
	// AlwaysArrays makes a list of a child that occurs once.
	AlwaysArrays bool
	// KeepRoot puts the result under the name of the root element.
	KeepRoot         bool
	IgnoreAttributes bool
	// MergeAttributes treats attributes as children.
	MergeAttributes bool
	// Normalize trims text and makes one space of each run of white space.
	Normalize     bool
	Trim          bool
	LowerCaseTags bool
}

// maxDepth leaves room for the list and the object that each element may become.
const maxDepth = item.MaxDepth/2 - 1

var (
	// The text is already decoded, so the version and encoding that it declares do not count.
	declaration = regexp.MustCompile(`^\s*<\?xml\s[^>\n]*\?>`)
	spaceRun    = regexp.MustCompile(`[\s\p{Zs}]{2,}`)
	// XML reads white space that is typed into an attribute as spaces.
	attributeSpace = strings.NewReplacer("\n", " ", "\t", " ")
)

type element struct {
	name     string
	text     []byte
	hasCDATA bool
	children *item.Object
}

// Decode returns the value of the document's root element, and ignores what follows it.
func (d Decoder) Decode(text string, spending *budget.Budget) (item.Value, error) {
	text = strings.TrimPrefix(text, "\uFEFF")
	text = text[len(declaration.FindString(text)):]
	tokens := xml.NewDecoder(strings.NewReader(text))
	tokens.Entity = xml.HTMLEntity
	tokens.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }

	value, err := d.document(tokens, text, spending)
	if err == nil || spending.Err() != nil {
		return value, err
	}
	if syntax, ok := errors.AsType[*xml.SyntaxError](err); ok {
		err = errors.New(syntax.Msg)
	}
	line, _ := tokens.InputPos()
	return nil, fmt.Errorf("invalid XML at line %d: %w", line, err)
}

func (d Decoder) document(tokens *xml.Decoder, text string, spending *budget.Budget) (item.Value, error) {
	const tokenBytes = 64
	var open []element
	for spending.Spend(tokenBytes) {
		start := tokens.InputOffset()
		token, err := tokens.RawToken()
		switch {
		case errors.Is(err, io.EOF) && len(open) > 0:
			return nil, fmt.Errorf("<%s> is never closed", open[len(open)-1].name)
		case errors.Is(err, io.EOF):
			return nil, errors.New("there is no root element")
		case err != nil:
			return nil, err
		}
		source := text[start:tokens.InputOffset()]

		switch token := token.(type) {
		case xml.StartElement:
			if len(open) == maxDepth {
				return nil, fmt.Errorf("elements are nested deeper than the limit of %d levels", maxDepth)
			}
			open = append(open, d.start(token, source))
		case xml.CharData:
			if len(open) > 0 {
				current := &open[len(open)-1]
				current.text = append(current.text, token...)
				current.hasCDATA = current.hasCDATA || strings.HasPrefix(source, "<![CDATA[")
			} else if strings.TrimSpace(source) != "" {
				return nil, errors.New("there is text before the root element")
			}
		case xml.EndElement:
			name := fullName(token.Name)
			if len(open) == 0 || open[len(open)-1].name != name {
				return nil, fmt.Errorf("</%s> does not close the element that is open", name)
			}
			value := d.value(open[len(open)-1])
			if d.LowerCaseTags {
				name = strings.ToLower(name)
			}
			switch open = open[:len(open)-1]; {
			case len(open) > 0:
				d.add(&open[len(open)-1], name, value)
			case d.KeepRoot:
				return item.NewObject(1).Set(name, value), nil
			default:
				return value, nil
			}
		}
	}
	return nil, spending.Err()
}

func fullName(name xml.Name) string {
	if name.Space == "" {
		return name.Local
	}
	return name.Space + ":" + name.Local
}

func (d Decoder) start(tag xml.StartElement, source string) element {
	e := element{name: fullName(tag.Name)}
	if d.IgnoreAttributes || len(tag.Attr) == 0 {
		return e
	}
	attributes := item.NewObject(len(tag.Attr))
	hasTypedSpace := strings.ContainsAny(source, "\r\n\t")
	for _, attribute := range tag.Attr {
		if hasTypedSpace {
			attribute.Value = attributeSpace.Replace(attribute.Value)
		}
		attributes.SetText(fullName(attribute.Name), attribute.Value)
	}
	if !d.MergeAttributes {
		e.children = item.NewObject(2).Set(d.Keys.Attributes, attributes)
		return e
	}
	for name, value := range attributes.All() {
		d.add(&e, name, value)
	}
	return e
}

// add gives parent a child; one whose name repeats makes a list.
func (d Decoder) add(parent *element, name string, value item.Value) {
	if parent.children == nil {
		parent.children = item.NewObject(4)
	}
	switch earlier := parent.children.Get(name).(type) {
	case nil:
		if d.AlwaysArrays {
			value = item.Array{value}
		}
	case item.Array:
		earlier = append(earlier, value)
		value = earlier
	default:
		value = item.Array{earlier, value}
	}
	parent.children.Set(name, value)
}

func (d Decoder) value(e element) item.Value {
	text := string(e.text)
	blank := strings.TrimSpace(text) == "" && !e.hasCDATA
	if !blank && d.Normalize {
		text = spaceRun.ReplaceAllString(text, " ")
	}
	if !blank && (d.Trim || d.Normalize) {
		text = strings.TrimSpace(text)
	}
	if e.children == nil {
		return item.String(text)
	}
	if blank || len(e.text) == 0 {
		return e.children
	}
	mixed := item.NewObject(e.children.Len()+1).SetText(d.Keys.Text, text)
	for name, child := range e.children.All() {
		if name == d.Keys.Text {
			child = item.Array{item.String(text), child}
		}
		mixed.Set(name, child)
	}
	return mixed
}
