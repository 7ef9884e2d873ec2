package hook

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/belay-engine/belay/pkg/expr/field"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/node/wire"
)

const (
	jsonType = "application/json; charset=utf-8"
	htmlType = "text/html; charset=utf-8"
	// sandbox lacks allow-same-origin, so a page from a workflow has an origin of its own, apart from the console's.
	sandbox = "sandbox allow-downloads allow-forms allow-modals allow-orientation-lock allow-pointer-lock allow-popups " +
		"allow-popups-to-escape-sandbox allow-presentation allow-scripts allow-top-navigation-by-user-activation " +
		"allow-top-navigation-to-custom-protocols"
)

// reply is an answer before it is encoded. With a file, that is the body. Text
// goes as it is, any other value as JSON, and nil as nothing.
type reply struct {
	status      int
	headers     *item.Object
	value       item.Value
	file        *item.File
	contentType string
}

func (r reply) encode() (node.Response, error) {
	if r.status < 200 || r.status > 999 {
		return node.Response{}, fmt.Errorf("the response code %d is not a final HTTP status", r.status)
	}
	response := node.Response{Status: r.status}
	natural := jsonType
	switch text, isText := r.value.(item.String); {
	case r.file != nil:
		response.Body, natural = r.file.Data, cmp.Or(r.file.Meta.Text("mimeType"), "application/octet-stream")
	case isText:
		response.Body, natural = []byte(text), htmlType
	case r.value != nil:
		response.Body = item.AppendJSON(nil, r.value)
	}
	var err error
	if response.Header, err = encodeHeaders(r.headers); err != nil {
		return node.Response{}, err
	}
	contentType := cmp.Or(wire.HeaderValue(r.contentType), response.Header.Get("Content-Type"), natural)
	if r.file == nil && !strings.Contains(contentType, "charset=") {
		contentType += "; charset=utf-8"
	}
	response.Header.Set("Content-Type", contentType)
	return response, nil
}

// encodeHeaders adds the sandbox to a workflow's headers. A browser enforces
// every policy that it is given, so one of the workflow's own can only tighten it.
func encodeHeaders(headers *item.Object) (http.Header, error) {
	header := http.Header{"Content-Security-Policy": {sandbox}}
	for name, value := range headers.All() {
		if !httpguts.ValidHeaderFieldName(name) {
			return nil, fmt.Errorf("%q cannot be the name of a response header", name)
		}
		switch name {
		case "content-length", "transfer-encoding", "connection":
			// The server frames the answer itself.
		default:
			for _, line := range wire.HeaderValues(value) {
				header.Add(name, line)
			}
		}
	}
	return header, nil
}

// responseHeaders reads the Response Headers option. The last of a name counts, except that every cookie is set.
func responseHeaders(c *node.Context) *item.Object {
	headers := item.NewObject(0)
	for _, entry := range item.AsArray(c.Value("options.responseHeaders.entries")) {
		switch name := strings.ToLower(strings.TrimSpace(item.AsObject(entry).Text("name"))); name {
		case "":
		case "set-cookie":
			wire.AddRepeated(headers, name, item.String(item.AsObject(entry).Text("value")))
		default:
			headers.Set(name, item.At(entry, "value"))
		}
	}
	return headers
}

func (r *receiver) status(c *node.Context) int {
	switch {
	case !r.statusInOptions:
		return c.Int("responseCode")
	case c.Text("options.responseCode.values.responseCode") == "customCode":
		return c.Int("options.responseCode.values.customCode")
	}
	return c.Int("options.responseCode.values.responseCode")
}

// acknowledge returns the answer under OnReceived, and otherwise the headers to add to the later one.
func (r *receiver) acknowledge(c *node.Context) (node.Response, error) {
	if r.mode != node.OnReceived {
		return reply{status: http.StatusOK, headers: responseHeaders(c)}.encode()
	}
	answer := reply{status: r.status(c), headers: responseHeaders(c), value: c.Value("options.responseData")}
	if c.Bool("options.noResponseBody") {
		answer.value = nil
	} else if !item.Truthy(answer.value) {
		answer.value = item.NewObject(1).SetText("message", "Workflow was started")
	}
	return answer.encode()
}

// answer makes the answer from the last node's items.
func (r *receiver) answer(c *node.Context, items []item.Item) (node.Response, error) {
	answer := reply{status: r.status(c), headers: responseHeaders(c)}
	var err error
	switch wanted := c.Text("responseData"); {
	case wanted == "noData":
	case wanted == "allEntries":
		answer.value = valuesOf(items)
	case len(items) == 0:
		err = errors.New("the last node gave no item to answer with")
	case wanted == "firstEntryBinary":
		answer.file, err = fileOf(items[0], c.Text("responseBinaryPropertyName"))
	default:
		answer.value, answer.contentType = items[0].JSON, c.Text("options.responseContentType")
		if name := c.Text("options.responsePropertyName"); name != "" {
			answer.value = field.Dotted(name).Get(answer.value)
		}
	}
	if err := cmp.Or(c.Err(), err); err != nil {
		return node.Response{}, err
	}
	return answer.encode()
}

func valuesOf(items []item.Item) item.Array {
	values := make(item.Array, len(items))
	for i, it := range items {
		values[i] = it.JSON
	}
	return values
}

func fileOf(it item.Item, property string) (*item.File, error) {
	file, ok := it.Files.Get(property)
	if !ok {
		return nil, fmt.Errorf("the first item has no file %q to answer with", property)
	}
	return &file, nil
}
