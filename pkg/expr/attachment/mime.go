package attachment

import (
	"net/http"
	"slices"
	"strings"
)

// TypeOf returns the MIME type for an extension without its dot, or "".
func TypeOf(extension string) string {
	extension = strings.ToLower(extension)
	for _, known := range mimeTypes {
		if slices.Contains(known.extensions, extension) {
			return known.name
		}
	}
	return ""
}

// ExtensionOf returns the usual extension for a MIME type, which may have parameters, or "".
func ExtensionOf(mimeType string) string {
	name, _, _ := strings.Cut(mimeType, ";")
	name = strings.ToLower(strings.TrimSpace(name))
	for _, known := range mimeTypes {
		if known.name == name {
			return known.extensions[0]
		}
	}
	return ""
}

// sniff returns the type of a binary format that its first bytes give away, or "".
func sniff(data []byte) string {
	mimeType := http.DetectContentType(data)
	switch {
	case mimeType == "application/x-gzip":
		return "application/gzip"
	case mimeType == "application/octet-stream", strings.HasPrefix(mimeType, "text/"):
		return ""
	}
	return mimeType
}

// fileType is the kind of viewer that n8n's editor would open, or "".
func fileType(mimeType string) string {
	for _, kind := range [...]struct{ prefix, name string }{
		{"application/json", "json"},
		{"text/html", "html"},
		{"image/", "image"},
		{"audio/", "audio"},
		{"video/", "video"},
		{"text/", "text"},
		{"application/javascript", "text"},
		{"application/pdf", "pdf"},
	} {
		if strings.HasPrefix(mimeType, kind.prefix) {
			return kind.name
		}
	}
	return ""
}

// mimeTypes is searched in order, and a type's first extension is its usual one.
var mimeTypes = []struct {
	name       string
	extensions []string
}{
	{"text/plain", []string{"txt", "text", "log", "conf", "ini"}},
	{"text/html", []string{"html", "htm"}},
	{"text/css", []string{"css"}},
	{"text/javascript", []string{"js", "mjs"}},
	{"text/csv", []string{"csv"}},
	{"text/tab-separated-values", []string{"tsv"}},
	{"text/markdown", []string{"md", "markdown"}},
	{"text/calendar", []string{"ics"}},
	{"text/yaml", []string{"yaml", "yml"}},
	{"text/x-vcard", []string{"vcf"}},
	{"text/vtt", []string{"vtt"}},
	{"application/json", []string{"json"}},
	{"application/ld+json", []string{"jsonld"}},
	{"application/geo+json", []string{"geojson"}},
	{"application/javascript", []string{"js"}},
	{"application/xml", []string{"xml", "xsd"}},
	{"text/xml", []string{"xml"}},
	{"application/rss+xml", []string{"rss"}},
	{"application/atom+xml", []string{"atom"}},
	{"application/xhtml+xml", []string{"xhtml"}},
	{"application/rtf", []string{"rtf"}},
	{"application/pdf", []string{"pdf"}},
	{"application/zip", []string{"zip"}},
	{"application/gzip", []string{"gz"}},
	{"application/x-tar", []string{"tar"}},
	{"application/x-7z-compressed", []string{"7z"}},
	{"application/vnd.rar", []string{"rar"}},
	{"application/x-rar-compressed", []string{"rar"}},
	{"application/msword", []string{"doc"}},
	{"application/vnd.ms-excel", []string{"xls"}},
	{"application/vnd.ms-powerpoint", []string{"ppt"}},
	{"application/vnd.openxmlformats-officedocument.wordprocessingml.document", []string{"docx"}},
	{"application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", []string{"xlsx"}},
	{"application/vnd.openxmlformats-officedocument.presentationml.presentation", []string{"pptx"}},
	{"application/vnd.oasis.opendocument.text", []string{"odt"}},
	{"application/vnd.oasis.opendocument.spreadsheet", []string{"ods"}},
	{"application/vnd.oasis.opendocument.presentation", []string{"odp"}},
	{"application/epub+zip", []string{"epub"}},
	{"application/octet-stream", []string{"bin"}},
	{"application/sql", []string{"sql"}},
	{"application/x-subrip", []string{"srt"}},
	{"application/wasm", []string{"wasm"}},
	{"message/rfc822", []string{"eml"}},
	{"image/png", []string{"png"}},
	{"image/jpeg", []string{"jpg", "jpeg"}},
	{"image/gif", []string{"gif"}},
	{"image/webp", []string{"webp"}},
	{"image/svg+xml", []string{"svg"}},
	{"image/bmp", []string{"bmp"}},
	{"image/vnd.microsoft.icon", []string{"ico"}},
	{"image/x-icon", []string{"ico"}},
	{"image/tiff", []string{"tif", "tiff"}},
	{"image/heic", []string{"heic"}},
	{"image/avif", []string{"avif"}},
	{"audio/mpeg", []string{"mpga", "mp3"}},
	{"audio/mp3", []string{"mp3"}},
	{"audio/wav", []string{"wav"}},
	{"audio/wave", []string{"wav"}},
	{"audio/x-wav", []string{"wav"}},
	{"audio/ogg", []string{"oga", "ogg", "opus"}},
	{"audio/mp4", []string{"m4a"}},
	{"audio/aac", []string{"adts", "aac"}},
	{"audio/x-flac", []string{"flac"}},
	{"audio/webm", []string{"weba"}},
	{"video/mp4", []string{"mp4"}},
	{"video/mpeg", []string{"mpeg", "mpg"}},
	{"video/quicktime", []string{"qt", "mov"}},
	{"video/webm", []string{"webm"}},
	{"video/x-msvideo", []string{"avi"}},
	{"video/x-matroska", []string{"mkv"}},
	{"font/woff", []string{"woff"}},
	{"font/woff2", []string{"woff2"}},
	{"font/ttf", []string{"ttf"}},
	{"font/otf", []string{"otf"}},
}
