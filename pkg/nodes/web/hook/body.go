package hook

import (
	"cmp"
	"errors"
	"net/http"
	"os"
	"strings"

	"github.com/google/uuid"

	"github.com/belay-engine/belay/pkg/expr/attachment"
	"github.com/belay-engine/belay/pkg/model/capacity"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/node/wire"
	"github.com/belay-engine/belay/pkg/nodes/format/budget"
	"github.com/belay-engine/belay/pkg/nodes/format/xmljson"
)

// readBody returns a call's `body`, which is nil where n8n has none, and its files.
func readBody(c *node.Context, request *http.Request) (item.Value, item.Files, error) {
	limit := c.Limits.WebhookBytes
	data, err := wire.ReadBody(c.Ctx, request.Body, request.Header.Get("Content-Encoding"), request.ContentLength, limit)
	if _, cut := errors.AsType[*http.MaxBytesError](err); cut || errors.Is(err, wire.ErrTooLarge) {
		return nil, nil, refuse(http.StatusRequestEntityTooLarge, "the body is larger than the limit of %d bytes for a webhook body (BELAY_MAX_WEBHOOK_BYTES)", limit)
	} else if errors.Is(err, os.ErrDeadlineExceeded) {
		return nil, nil, refuse(http.StatusRequestTimeout, "the body made no progress for %s (BELAY_MAX_STALL_TIME)", c.Limits.StallTime)
	} else if err != nil {
		return nil, nil, refuse(http.StatusBadRequest, "the body cannot be read: %v", err)
	}
	contentType := request.Header.Get("Content-Type")
	mediaType := wire.MediaType(contentType)
	var body item.Value
	var files item.Files
	switch {
	case c.Bool("options.binaryData"):
		return item.NewObject(0), bodyAsFile(c, request, data), nil
	case mediaType == "multipart/form-data":
		body, files, err = parseMultipart(data, contentType, c.Text("options.binaryPropertyName"))
	default:
		body, err = parseText(c, data, contentType)
		if body == nil && !c.Bool("options.rawBody") {
			files = bodyAsFile(c, request, data)
			if c.Node.Version > 1 {
				body = item.NewObject(0)
			}
		}
		// n8n gives such a body only as a file, which workflows that were written for it go on reading.
		if isOtherJSON := strings.HasSuffix(mediaType, "+json") || mediaType == "text/json"; isOtherJSON {
			var text string
			text, err = wire.Text(data, contentType)
			if value, invalid := capacity.ParseJSON(c.Ctx, text); invalid == nil {
				body = value
			} else if !capacity.IsSyntaxError(invalid) {
				err = invalid
			}
		}
	}
	if err != nil {
		return nil, nil, refuse(http.StatusUnprocessableEntity, "the body is not valid %s: %v", mediaType, err)
	}
	if c.Bool("options.rawBody") {
		files = withRawBody(files, data, mediaType)
	}
	return body, files, nil
}

// withRawBody adds a body's bytes as the file data, or as rawBody if an upload has that name.
func withRawBody(files item.Files, data []byte, mediaType string) item.Files {
	property := "data"
	if _, taken := files.Get(property); taken {
		property = "rawBody"
	}
	meta := item.NewObject(1).SetText("mimeType", cmp.Or(mediaType, "application/json"))
	return files.With(item.File{Property: property, Data: data, Meta: meta})
}

// parseText returns nil for a body that is empty, or of a type that is not parsed.
func parseText(c *node.Context, data []byte, contentType string) (item.Value, error) {
	if len(data) == 0 {
		return nil, nil
	}
	var parse func(string) (item.Value, error)
	switch mediaType := wire.MediaType(contentType); {
	case mediaType == "application/json":
		parse = func(text string) (item.Value, error) { return capacity.ParseJSON(c.Ctx, text) }
	case mediaType == "application/x-www-form-urlencoded":
		return wire.ParseFormIn(string(data), wire.Charset(contentType))
	case mediaType == "text/plain":
		parse = func(text string) (item.Value, error) { return item.String(text), nil }
	case strings.HasSuffix(mediaType, "/xml") || strings.HasSuffix(mediaType, "+xml"):
		decoder := xmljson.Decoder{Keys: xmljson.Keys{Attributes: "$", Text: "_"}, KeepRoot: true, Normalize: true, LowerCaseTags: true}
		parse = func(text string) (item.Value, error) {
			return decoder.Decode(text, budget.New(c.Ctx, c.Limits.ExecutionBytes))
		}
	default:
		return nil, nil
	}
	text, err := wire.Text(data, contentType)
	if err != nil {
		return nil, err
	}
	return parse(text)
}

func bodyAsFile(c *node.Context, request *http.Request, data []byte) item.Files {
	if len(data) == 0 {
		return nil
	}
	name := cmp.Or(wire.FileName(request.Header.Get("Content-Disposition")), uuid.NewString())
	contentType := cmp.Or(request.Header.Get("Content-Type"), "application/octet-stream")
	file := attachment.New(cmp.Or(c.Text("options.binaryPropertyName"), "data"), data, name, wire.MediaType(contentType))
	return item.Files{attachment.WithCharset(file, wire.Charset(contentType))}
}
