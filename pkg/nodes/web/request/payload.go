package request

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/belay-engine/belay/pkg/expr/field"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/node/wire"
)

const formType = "application/x-www-form-urlencoded"

type payloadKind int

const (
	noPayload payloadKind = iota
	jsonPayload
	formPayload
	multipartPayload
	bytesPayload
)

// payload is a body before it is encoded.
type payload struct {
	kind payloadKind
	// value is the JSON, or the object of a form's fields.
	value  item.Value
	arrays wire.ArrayFormat
	parts  []wire.Part
	bytes  []byte
	// contentType is the type of bytes, unless a header declares one.
	contentType string
}

// encode returns the body and its Content-Type, given the one that the workflow declared.
func (p payload) encode(declared string) ([]byte, string, error) {
	fields := item.AsObject(p.value)
	switch {
	case p.kind == formPayload, p.kind == jsonPayload && fields != nil && wire.MediaType(declared) == formType:
		return []byte(wire.EncodeQuery(fields, p.arrays)), formType, nil
	case p.kind == jsonPayload:
		return item.AppendJSON(nil, p.value), cmp.Or(declared, "application/json"), nil
	case p.kind == multipartPayload:
		return wire.EncodeMultipart(p.parts)
	}
	return p.bytes, cmp.Or(declared, p.contentType), nil
}

// encodedSize estimates the memory that encode takes.
func (p payload) encodedSize() int {
	size := item.EncodedSize(p.value)
	for _, part := range p.parts {
		size += len(part.Data)
	}
	return size
}

// with returns the payload with further fields. Without a body, they make a JSON one.
func (p payload) with(fields *item.Object) (payload, error) {
	switch {
	case p.kind == multipartPayload:
		p.parts = slices.DeleteFunc(slices.Clone(p.parts), func(part wire.Part) bool { return fields.Has(part.Name) })
		p.parts = append(p.parts, textParts(fields)...)
	case p.kind == noPayload:
		p.kind, p.value = jsonPayload, fields
	case item.AsObject(p.value) != nil:
		p.value = overlay(item.AsObject(p.value), fields)
	default:
		return p, errors.New("fields cannot be added to a body that is not a JSON object or a form")
	}
	return p, nil
}

var deeply = field.Merger{Deep: true}

// merged is with for fields that are merged into those of the same name. With dotted, a name is a path.
func (p payload) merged(fields *item.Object, dotted bool) (payload, error) {
	body := item.AsObject(p.value).Clone()
	for name, value := range fields.All() {
		path := field.Named(name, dotted)
		if err := path.Put(body, deeply.MergeValues(path.Get(body), value)); err != nil {
			return p, err
		}
	}
	return p.with(body)
}

// isJSON reports whether fields would be sent as JSON, given the Content-Type that the workflow declared.
func (p payload) isJSON(declared string) bool {
	return (p.kind == jsonPayload || p.kind == noPayload) && wire.MediaType(declared) != formType
}

func overlay(base, over *item.Object) *item.Object {
	merged := base.Clone()
	for name, value := range over.All() {
		merged.Set(name, value)
	}
	return merged
}

// rawPayload sends text as it is, and an object or array as JSON.
func rawPayload(value item.Value, contentType string) payload {
	return payload{kind: bytesPayload, bytes: bytesOf(value), contentType: contentType}
}

func bytesOf(value item.Value) []byte {
	if field.IsComposite(value) {
		return item.AppendJSON(nil, value)
	}
	return []byte(item.Text(value))
}

func textParts(fields *item.Object) []wire.Part {
	var parts []wire.Part
	for name, value := range fields.All() {
		parts = append(parts, wire.Part{Name: name, Data: bytesOf(value)})
	}
	return parts
}

// filePart returns one of the current item's files as a part.
func filePart(c *node.Context, name, property string) wire.Part {
	file, ok := c.Item().Files.Get(property)
	if !ok {
		c.Fail(fmt.Errorf("the item has no file %q to send", property))
	}
	contentType := cmp.Or(file.Meta.Text("mimeType"), "application/octet-stream")
	return wire.Part{Name: name, FileName: cmp.Or(file.Meta.Text("fileName"), "file"), ContentType: contentType, Data: file.Data}
}

func filePayload(c *node.Context, property string) payload {
	part := filePart(c, "", property)
	return payload{kind: bytesPayload, bytes: part.Data, contentType: part.ContentType}
}
