package standin

import (
	"bytes"
	"io"
	"maps"
	"mime"
	"mime/multipart"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/belay-engine/belay/pkg/model/item"
)

func describe(r *http.Request) *item.Object {
	raw, _ := io.ReadAll(r.Body) // a caller that hangs up is logged with what it sent
	body := decodeBody(raw, r.Header.Get("Content-Type"))
	headers := map[string]string{}
	for name := range r.Header {
		if lower := strings.ToLower(name); strings.HasPrefix(lower, "x-") || lower == "authorization" {
			headers[lower] = r.Header.Get(name)
		}
	}
	if len(raw) > 0 {
		headers["content-type"], _, _ = strings.Cut(r.Header.Get("Content-Type"), ";")
	}
	sortedHeaders, query := item.NewObject(0), item.NewObject(0)
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		sortedHeaders.SetText(name, headers[name])
	}
	given := decodeForm(r.URL.RawQuery)
	for _, name := range slices.Sorted(slices.Values(given.Keys())) {
		query.Set(name, given.Get(name))
	}
	return item.NewObject(5).SetText("method", r.Method).SetText("path", r.URL.EscapedPath()).
		Set("query", query).Set("headers", sortedHeaders).Set("body", body)
}

func decodeBody(raw []byte, contentType string) item.Value {
	kind, parameters, _ := mime.ParseMediaType(contentType)
	switch {
	case len(raw) == 0:
		return item.Null{}
	case strings.HasPrefix(kind, "multipart/"):
		return decodeParts(multipart.NewReader(bytes.NewReader(raw), parameters["boundary"]))
	case kind == "application/x-www-form-urlencoded":
		return decodeForm(string(raw))
	case strings.Contains(kind, "json"):
		if value, err := item.Parse(string(raw)); err == nil {
			return value
		}
	}
	return item.String(raw)
}

// decodeForm keeps the fields' order, and makes a list of a name that repeats.
func decodeForm(encoded string) *item.Object {
	form := item.NewObject(0)
	for pair := range strings.SplitSeq(encoded, "&") {
		if pair == "" {
			continue
		}
		name, text, _ := strings.Cut(pair, "=")
		name, _ = url.QueryUnescape(name)
		text, _ = url.QueryUnescape(text)
		switch earlier := form.Get(name).(type) {
		case item.Array:
			form.Set(name, append(earlier, item.String(text)))
		case item.String:
			form.Set(name, item.Array{earlier, item.String(text)})
		default:
			form.SetText(name, text)
		}
	}
	return form
}

func decodeParts(reader *multipart.Reader) item.Array {
	parts := item.Array{}
	for part, err := reader.NextPart(); err == nil; part, err = reader.NextPart() {
		content, _ := io.ReadAll(part)
		described := item.NewObject(3).SetText("name", part.FormName()).Set("filename", item.Null{}).SetText("content", string(content))
		if part.FileName() != "" {
			described.SetText("filename", part.FileName())
		}
		parts = append(parts, described)
	}
	return parts
}
