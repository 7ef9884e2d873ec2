package request

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/belay-engine/belay/pkg/expr/field"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/node/wire"
)

const defaultTimeout = 5 * time.Minute

// current reads the parameters of version 3 and later.
type current struct {
	// impliedJSON is true when jsonBody is the body though specifyBody does not say so.
	impliedJSON bool
	// jsonObject is set when jsonBody is an object beside bodyContentType.
	jsonObject *node.Param
}

func newCurrent(config *node.Config) current {
	body := config.Param("jsonBody").Raw()
	aliased := config.Param("bodyContentType") != nil
	v := current{impliedJSON: config.Param("specifyBody") == nil && body != nil && (aliased || field.IsComposite(body))}
	if v.impliedJSON && aliased && field.IsComposite(body) {
		v.jsonObject = node.NewParam(markExpressions(body))
	}
	return v
}

// markExpressions adds the leading "=" that bodies written by hand leave off text such as "Order {{ $json.id }}".
func markExpressions(value item.Value) item.Value {
	switch value := value.(type) {
	case item.String:
		if text := string(value); !strings.HasPrefix(text, "=") && strings.Contains(strings.ReplaceAll(text, " ", ""), "{{$") {
			return "=" + value
		}
	case item.Array:
		marked := slices.Clone(value)
		for i, element := range marked {
			marked[i] = markExpressions(element)
		}
		return marked
	case *item.Object:
		marked := item.NewObject(value.Len())
		for key, inner := range value.All() {
			marked.Set(key, markExpressions(inner))
		}
		return marked
	}
	return value
}

func (v current) read(c *node.Context) (*draft, reading) {
	d := newDraft(c, c.Text("method"), c.Text("url"))
	if c.Bool("sendQuery") {
		d.arrays = wire.ArrayFormat(c.Text("options.queryParameterArrays"))
		if c.Text("specifyQuery") == "json" {
			d.query = objectParameter(c, "jsonQuery")
		} else {
			d.query = pairs(c, "queryParameters.parameters", c.Node.Version >= 4.3)
		}
	}
	if c.Bool("sendHeaders") {
		readHeaders(c, d)
	}
	if c.Bool("sendBody") {
		d.body = v.readBody(c, d.Header)
	}
	d.Timeout = cmp.Or(milliseconds(c.Int("options.timeout")), defaultTimeout)
	d.Proxy = parseProxy(c, c.Text("options.proxy"))
	d.TLS.Insecure = c.Bool("options.allowUnauthorizedCerts")
	if c.Bool("options.redirect.redirect.followRedirects") {
		d.Redirects.Most = c.Int("options.redirect.redirect.maxRedirects")
	}
	d.AnyStatus = c.Bool("options.response.response.neverError")

	how := reading{
		format:   format(c.Text("options.response.response.responseFormat")),
		full:     c.Bool("options.response.response.fullResponse"),
		property: "data",
		split:    true,
	}
	if how.format == asText || how.format == asFile {
		how.property = c.Text("options.response.response.outputPropertyName")
	}
	how.lenient = how.format == detected && d.AnyStatus
	d.acceptByDefault(how.format.accept())
	return d, how
}

func readHeaders(c *node.Context, d *draft) {
	var headers *item.Object
	if c.Text("specifyHeaders") == "json" {
		headers = objectParameter(c, "jsonHeaders")
	} else {
		headers = pairs(c, "headerParameters.parameters", false)
	}
	c.Fail(setHeaders(d.Header, headers))
	if !c.Bool("options.lowercaseHeaders") {
		d.Spelling = map[string]string{}
		for name := range headers.All() {
			d.Spelling[http.CanonicalHeaderKey(name)] = name
		}
	}
}

func (v current) readBody(c *node.Context, header http.Header) payload {
	const list = "bodyParameters.parameters"
	switch form := cmp.Or(c.Text("contentType"), c.Text("bodyContentType"), "json"); form {
	case "json":
		return payload{kind: jsonPayload, value: v.readJSON(c)}
	case "form-urlencoded":
		if c.Text("specifyBody") == "string" {
			return payload{kind: formPayload, value: wire.ParseForm(c.Text("body")), arrays: wire.Repeat}
		}
		return payload{kind: formPayload, value: pairs(c, list, c.Node.Version >= 4.3)}
	case "multipart-form-data":
		body := payload{kind: multipartPayload}
		for _, pair := range item.AsArray(c.Value(list)) {
			pair := item.AsObject(pair)
			if pair.Text("parameterType") == "formBinaryData" {
				body.parts = append(body.parts, filePart(c, pair.Text("name"), pair.Text("inputDataFieldName")))
			} else {
				body.parts = append(body.parts, wire.Part{Name: pair.Text("name"), Data: bytesOf(pair.Get("value"))})
			}
		}
		return body
	case "binaryData":
		return filePayload(c, c.Text("inputDataFieldName"))
	case "raw":
		if contentType := c.Text("rawContentType"); contentType != "" {
			header.Set("Content-Type", contentType)
		}
		return rawPayload(c.Value("body"), "")
	default:
		c.Fail(node.Unsupported("contentType %q", form))
		return payload{}
	}
}

func (v current) readJSON(c *node.Context) item.Value {
	if v.jsonObject != nil {
		return c.Eval(v.jsonObject)
	}
	if v.impliedJSON || c.Text("specifyBody") == "json" {
		value := c.JSON("jsonBody")
		if value == nil {
			c.Fail(errors.New("parameter jsonBody is empty"))
		}
		return value
	}
	body := item.NewObject(0)
	for _, pair := range item.AsArray(c.Value("bodyParameters.parameters")) {
		name, value := readPair(pair)
		c.Fail(field.Named(name, name != "" && c.Node.Version >= 4).Put(body, value))
	}
	return body
}

// readPair tells a value that was left blank from an expression that gave undefined.
func readPair(pair item.Value) (string, item.Value) {
	object := item.AsObject(pair)
	if !object.Has("value") {
		return object.Text("name"), item.String("")
	}
	return object.Text("name"), object.Get("value")
}

// pairs reads a list of names and values. A repeated name makes an array, or else the last one counts.
func pairs(c *node.Context, path string, repeats bool) *item.Object {
	list := item.AsArray(c.Value(path))
	fields := item.NewObject(len(list))
	for _, pair := range list {
		name, value := readPair(pair)
		if !repeats {
			fields.Set(name, value)
			continue
		}
		if array, ok := value.(item.Array); ok {
			// The array is shared, so a later pair must not grow it in place.
			value = slices.Clip(array)
		}
		wire.AddRepeated(fields, name, value)
	}
	return fields
}

func objectParameter(c *node.Context, path string) *item.Object {
	value := c.JSON(path)
	if value != nil && item.AsObject(value) == nil {
		c.Fail(fmt.Errorf("parameter %s must be a JSON object, not %s", path, item.TypeName(value)))
	}
	return item.AsObject(value)
}
