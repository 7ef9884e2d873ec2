package markup

import (
	"crypto/rand"
	"sort"
	"strconv"
	"strings"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
)

// Place is where a text stands in a structured message. The elements of a list have the list's place.
type Place struct {
	Holder *item.Object
	Key    string
	// Outer is the holder's own place. At the top it is the zero Place.
	Outer *Place
}

// Fields gives the format of the text in a place.
type Fields func(*Place) Format

// Draft builds a structured message in two steps. Tree and JSON evaluate each expression once,
// and leave a mark in its place. Fill then sees the whole message, and puts in as much as fits.
type Draft struct {
	c      *node.Context
	fields Fields
	// mark is random, so that no data can guess it.
	mark  string
	texts []string
}

// NewDraft starts a message for the current item.
func NewDraft(c *node.Context, fields Fields) *Draft {
	return &Draft{c: c, fields: fields, mark: rand.Text()}
}

func (d *Draft) markFor(text string) string {
	d.texts = append(d.texts, text)
	return d.mark + strconv.Itoa(len(d.texts)-1) + d.mark
}

// Tree returns a parameter with fields and lists.
func (d *Draft) Tree(p *node.Param) item.Value { return d.tree(p, &Place{}) }

func (d *Draft) tree(p *node.Param, place *Place) item.Value {
	if !p.Dynamic() || p.Template() != nil {
		return d.c.Eval(p)
	}
	if elements := p.Elements(); elements != nil {
		array := make(item.Array, len(elements))
		for i, element := range elements {
			array[i] = d.tree(element, place)
		}
		return array
	}
	holder := item.AsObject(p.Raw())
	object := holder.Clone()
	for _, key := range holder.Keys() {
		field, inner := p.Field(key), &Place{holder, key, place}
		if format := d.fields(inner); field.Template() != nil && (format.Dialect != nil || format.Limit > 0) {
			object.SetText(key, d.text(field))
		} else {
			object.Set(key, d.tree(field, inner))
		}
	}
	return object
}

func (d *Draft) text(p *node.Param) string {
	values, err := p.Template().Printed(&d.c.Scope)
	if d.c.Fail(err); err != nil {
		return ""
	}
	for i, value := range values {
		values[i] = d.markFor(value)
	}
	return Format{}.Join(p.Template().Written(), values)
}

// Fill gives each text its format. If the counted texts pass a limit together, the longest are shortened.
func (d *Draft) Fill(drafted item.Value, limit int) item.Value {
	fill := func(longest int) (filled item.Value, fits bool) {
		f := filler{Draft: d, longest: longest}
		filled = f.fill(drafted, &Place{})
		return filled, f.counted <= limit
	}
	if filled, fits := fill(limit); fits {
		return filled
	}
	tooLong := sort.Search(limit, func(longest int) bool {
		_, fits := fill(max(longest, 1))
		return !fits
	})
	filled, _ := fill(max(tooLong-1, 1))
	return filled
}

// filler is one pass over a draft, in which no counted text is longer than longest.
type filler struct {
	*Draft
	longest, counted int
}

func (f *filler) fill(value item.Value, place *Place) item.Value {
	switch value := value.(type) {
	case item.String:
		return item.String(f.fillText(string(value), f.fields(place)))
	case item.Array:
		array := make(item.Array, len(value))
		for i, element := range value {
			array[i] = f.fill(element, place)
		}
		return array
	case *item.Object:
		object := item.NewObject(value.Len())
		for key, inner := range value.All() {
			object.Set(f.fillText(key, Format{}), f.fill(inner, &Place{value, key, place}))
		}
		return object
	}
	return value
}

func (f *filler) fillText(text string, format Format) string {
	var written, values []string
	for i, piece := range strings.Split(text, f.mark) {
		if i%2 == 0 {
			written = append(written, piece)
		} else {
			index, _ := strconv.Atoi(piece)
			values = append(values, f.texts[index])
		}
	}
	if format.Counted {
		format.Limit = min(format.Limit, f.longest)
	}
	text = format.of(f.c).Join(written, values)
	if format.Required && text == "" {
		text = invisible
	}
	if format.Counted {
		f.counted += units(text)
	}
	return text
}
