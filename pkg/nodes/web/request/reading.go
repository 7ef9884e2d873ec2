package request

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/belay-engine/belay/pkg/expr/attachment"
	"github.com/belay-engine/belay/pkg/model/capacity"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/node/outbound"
	"github.com/belay-engine/belay/pkg/node/wire"
)

// format is how a response's body is read.
type format string

const (
	detected format = "autodetect"
	asJSON   format = "json"
	asText   format = "text"
	asFile   format = "file"
)

// accept is the Accept header that n8n sends for the format.
func (f format) accept() string {
	const documents = "application/json,text/html,application/xhtml+xml,application/xml,text/*;q=0.9, "
	switch f {
	case asJSON:
		return "application/json,text/*;q=0.99"
	case asText:
		return documents + "*/*;q=0.1"
	}
	return documents + "image/*;q=0.8, */*;q=0.7"
}

// of resolves autodetection by a response's Content-Type.
func (f format) of(response *outbound.Response) format {
	if f != detected {
		return f
	}
	mediaType := wire.MediaType(response.Header.Get("Content-Type"))
	if strings.HasPrefix(mediaType, "application/json") {
		return asJSON
	}
	files := []string{
		"image/", "audio/", "video/", "application/octet-stream", "application/pdf",
		"application/zip", "application/gzip", "application/x-tar", "application/x-bzip", "application/x-7z-compressed",
		"application/vnd.rar", "application/x-rar-compressed", "application/epub+zip", "application/msword",
		"application/vnd.ms-excel", "application/vnd.openxmlformats-officedocument.",
	}
	if slices.ContainsFunc(files, func(prefix string) bool { return strings.HasPrefix(mediaType, prefix) }) {
		return asFile
	}
	return asText
}

// reading is how a response becomes items.
type reading struct {
	format   format
	property string
	full     bool
	// split makes an item of each element of a JSON array.
	split bool
	// lenient takes broken JSON as an empty object, and text that is JSON as its value.
	lenient bool
	// optimized applies the tool form's Optimize Response.
	optimized bool
}

// decode returns the body's value, which is nil for a file and for an empty body.
func (r reading) decode(ctx context.Context, response *outbound.Response) (item.Value, error) {
	format := r.format.of(response)
	switch {
	case format == asFile || len(response.Body) == 0:
		return nil, nil
	case r.format == asText && r.lenient:
		return response.LooseWithin(ctx)
	}
	text, err := response.Text()
	switch {
	case err != nil:
		return nil, fmt.Errorf("%w; set Response Format to File to take the response as it is", err)
	case format != asJSON:
		return item.String(text), nil
	case strings.TrimSpace(text) == "":
		return nil, nil
	}
	value, err := capacity.ParseJSON(ctx, text)
	if !capacity.IsSyntaxError(err) {
		return value, err
	}
	if !r.lenient {
		return nil, fmt.Errorf("the response is not valid JSON (%w); set Response Format to Text to read it as it is", err)
	}
	return value, nil
}

func (r reading) emit(c *node.Context, address *url.URL, response *outbound.Response, body item.Value) {
	var out item.Item
	object := item.NewObject(0)
	out.JSON = object
	format := r.format.of(response)
	if r.optimized && body != nil {
		body, format = optimizedForTool(c, body, format)
	}
	switch {
	case format == asFile:
		out.Files = c.Item().Files.With(download(r.property, address, response))
		if !r.full {
			out.JSON = c.Item().JSON
		}
	case format != asJSON:
		if body != nil {
			object.Set(r.property, body)
		}
	case r.full && body == nil:
		object.Set("body", item.NewObject(0))
	case r.full:
		object.Set("body", body)
	default:
		emitJSON(c, body, r.split)
		return
	}
	if r.full {
		response.Describe(object)
	}
	c.Emit(out)
}

func emitJSON(c *node.Context, body item.Value, split bool) {
	values, isArray := body.(item.Array)
	if !isArray || !split {
		values = item.Array{body}
	}
	c.Expect(len(values))
	for _, value := range values {
		if item.IsMissing(value) {
			value = item.NewObject(0)
		}
		c.Emit(item.Item{JSON: value})
	}
}

func download(property string, address *url.URL, response *outbound.Response) item.File {
	_, last := path.Split(address.EscapedPath())
	name := cmp.Or(wire.FileName(response.Header.Get("Content-Disposition")), last)
	contentType := response.Header.Get("Content-Type")
	return attachment.WithCharset(attachment.New(property, response.Body, name, wire.MediaType(contentType)), wire.Charset(contentType))
}
