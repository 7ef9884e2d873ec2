package hook

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/belay-engine/belay/pkg/expr/attachment"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/node/wire"
	"github.com/belay-engine/belay/pkg/nodes/format/budget"
	"github.com/belay-engine/belay/pkg/nodes/format/xmljson"
)

// mostParts bounds the fields and files of one multipart form.
const mostParts = 10_000

// readBody returns a call's `body`, which is nil where n8n has none, and its files.
func readBody(c *node.Context, request *http.Request) (item.Value, item.Files, error) {
	limit := c.Limits.WebhookBytes
	data, err := wire.ReadBody(request.Body, request.Header.Get("Content-Encoding"), request.ContentLength, limit)
	if _, cut := errors.AsType[*http.MaxBytesError](err); cut || errors.Is(err, wire.ErrTooLarge) {
		return nil, nil, refuse(http.StatusRequestEntityTooLarge, "the body is larger than the limit of %d bytes for a webhook body (BELAY_MAX_WEBHOOK_BYTES)", limit)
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
		if c.Bool("options.rawBody") {
			meta := item.NewObject(1).SetText("mimeType", cmp.Or(mediaType, "application/json"))
			files = item.Files{{Property: "data", Data: data, Meta: meta}}
		} else if body == nil {
			files = bodyAsFile(c, request, data)
			if c.Node.Version > 1 {
				body = item.NewObject(0)
			}
		}
	}
	if err != nil {
		return nil, nil, refuse(http.StatusUnprocessableEntity, "the body is not valid %s: %v", mediaType, err)
	}
	return body, files, nil
}

// parseText returns nil for a body that is empty, or of a type that is not parsed.
func parseText(c *node.Context, data []byte, contentType string) (item.Value, error) {
	if len(data) == 0 {
		return nil, nil
	}
	switch mediaType := wire.MediaType(contentType); {
	case mediaType == "application/json":
		return item.Parse(wire.Text(data, contentType))
	case mediaType == "application/x-www-form-urlencoded":
		return wire.ParseFormIn(string(data), wire.Charset(contentType)), nil
	case mediaType == "text/plain":
		return item.String(wire.Text(data, contentType)), nil
	case strings.HasSuffix(mediaType, "/xml") || strings.HasSuffix(mediaType, "+xml"):
		decoder := xmljson.Decoder{Keys: xmljson.Keys{Attributes: "$", Text: "_"}, KeepRoot: true, Normalize: true, LowerCaseTags: true}
		return decoder.Decode(wire.Text(data, contentType), budget.New(c.Ctx, c.Limits.ExecutionBytes))
	}
	return nil, nil
}

func bodyAsFile(c *node.Context, request *http.Request, data []byte) item.Files {
	if len(data) == 0 {
		return nil
	}
	name := cmp.Or(wire.FileName(request.Header.Get("Content-Disposition")), uuid.NewString())
	mediaType := cmp.Or(wire.MediaType(request.Header.Get("Content-Type")), "application/octet-stream")
	return item.Files{attachment.New(cmp.Or(c.Text("options.binaryPropertyName"), "data"), data, name, mediaType)}
}

func parseMultipart(data []byte, contentType, prefix string) (*item.Object, item.Files, error) {
	_, parameters, err := mime.ParseMediaType(contentType)
	if err != nil {
		return nil, nil, err
	}
	form := multipart.NewReader(bytes.NewReader(data), parameters["boundary"])
	fields := item.NewObject(0)
	var files item.Files
	for range mostParts + 1 {
		part, err := form.NextPart()
		if err == io.EOF { //nolint:errorlint // A wrapped EOF is a form that was cut short.
			return fields, nameUploads(files, prefix), nil
		} else if err != nil {
			return nil, nil, err
		}
		content, err := io.ReadAll(part)
		if err != nil {
			return nil, nil, err
		}
		if partType := part.Header.Get("Content-Type"); partType != "" || part.FileName() != "" {
			files = append(files, attachment.New(part.FormName(), content, part.FileName(), partType))
		} else {
			wire.AddRepeated(fields, part.FormName(), item.String(wire.Text(content, "")))
		}
	}
	return nil, nil, errors.New("it has more than the limit of " + strconv.Itoa(mostParts) + " parts")
}

// nameUploads numbers the files that share a field, or all of them under a prefix.
func nameUploads(files item.Files, prefix string) item.Files {
	sharing, numbered := map[string]int{}, map[string]int{}
	for _, file := range files {
		sharing[file.Property]++
	}
	for i, file := range files {
		name := strings.TrimSuffix(file.Property, "[]")
		if prefix != "" {
			name = prefix + strconv.Itoa(i)
		} else if sharing[file.Property] > 1 {
			name += strconv.Itoa(numbered[file.Property])
			numbered[file.Property]++
		}
		files[i].Property = name
	}
	return files
}
