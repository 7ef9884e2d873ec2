package sheet

import (
	"encoding/json"
	"regexp"
	"strings"
)

// Foreign names the format of a file that holds no rows that this package can read, or returns "".
// Read as separated values, such a file would give nonsense or nothing.
func Foreign(text string) string {
	const sampledBytes = 1024
	start := strings.ToLower(strings.TrimSpace(text[:min(len(text), sampledBytes)]))
	for _, format := range [...]struct{ start, name string }{
		{"pk\x03\x04", "a workbook or another zip archive"},
		{"%pdf-", "a PDF document"},
		{`{\rtf`, "an RTF document"},
		{"mime-version:", "a web archive"},
		{"table\r\n0,1", "a DIF sheet"},
	} {
		if strings.HasPrefix(start, format.start) {
			return format.name
		}
	}
	switch {
	case strings.Count(start, "\x00") > 1:
		return "binary data, or UTF-16 without a byte order mark"
	case strings.HasPrefix(start, "id;p") && strings.HasSuffix(strings.TrimSpace(text), "\nE"):
		return "a SYLK sheet"
	case strings.HasPrefix(start, "<?xml") && !strings.Contains(start, "<html"):
		return "XML, such as an Excel 2003 XML Spreadsheet"
	case strings.IndexAny(start, "{[") == 0 && json.Valid([]byte(text)):
		return "JSON"
	}
	return ""
}

var pageStart = regexp.MustCompile(`(?i)^\s*<(?:[!?]|(?:html|head|body|meta|table|div)\b)`)

// IsPage reports whether text starts as an HTML page does.
func IsPage(text string) bool { return pageStart.MatchString(text) }
