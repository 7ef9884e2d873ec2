package item

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"
)

// String formats n as JavaScript does.
func (n Number) String() string {
	switch f := float64(n); {
	case math.IsNaN(f):
		return "NaN"
	case math.IsInf(f, 1):
		return "Infinity"
	case math.IsInf(f, -1):
		return "-Infinity"
	default:
		return string(appendNumber(nil, f))
	}
}

func appendNumber(out []byte, f float64) []byte {
	size := math.Abs(f)
	switch {
	case size < 1<<53 && f == math.Trunc(f):
		return strconv.AppendInt(out, int64(f), 10)
	case size >= 1e-6 && size < 1e21:
		return strconv.AppendFloat(out, f, 'f', -1, 64)
	}
	out = strconv.AppendFloat(out, f, 'e', -1, 64)
	if end := len(out); out[end-2] == '0' && (out[end-3] == '-' || out[end-3] == '+') {
		return append(out[:end-2], out[end-1]) // Go writes 1e-07 where JavaScript writes 1e-7
	}
	return out
}

// JSON is JavaScript's JSON.stringify(v); undefined gives "null".
func JSON(v Value) string {
	room := scratch.Get().(*[scratchSize]byte)
	defer scratch.Put(room)
	return string(new(Encoder).value(room[:0], v, 0))
}

const scratchSize = 256 << 10

// scratch takes JSON whose length is not yet known. Growing a slice to fit would allocate five times that.
var scratch = sync.Pool{New: func() any { return new([scratchSize]byte) }}

// AppendJSON appends JSON(v) to out.
func AppendJSON(out []byte, v Value) []byte { return Encoder{}.Append(out, v) }

// Encoder writes JSON with options.
type Encoder struct {
	// Indent, if set, puts each element on a line of its own.
	Indent string
	// Rewrite, if set, replaces each string and key before it is written.
	Rewrite func(string) string
}

// Append appends the JSON of v to out.
func (e Encoder) Append(out []byte, v Value) []byte {
	room := scratch.Get().(*[scratchSize]byte)
	defer scratch.Put(room)
	written := e.value(room[:0], v, 0)
	if len(out) == 0 && len(written) > scratchSize { // it has outgrown the pool's room
		return written
	}
	return append(out, written...)
}

// SurvivesJSON reports whether parsing JSON(v) would give v again.
func SurvivesJSON(v Value) bool { return survivesJSON(v, 0) }

func survivesJSON(v Value, depth int) bool {
	switch v := v.(type) {
	case String:
		return utf8.ValidString(string(v))
	case Number:
		f := float64(v)
		return math.Abs(f) < 1<<53 && (f != 0 || !math.Signbit(f))
	case Array:
		return depth < MaxDepth && !slices.ContainsFunc(v, func(element Value) bool { return !survivesJSON(element, depth+1) })
	case *Object:
		isLost := func(field Field) bool { return !utf8.ValidString(field.Key) || !survivesJSON(field.Value, depth+1) }
		return v != nil && depth < MaxDepth && !slices.ContainsFunc(v.fields, isLost)
	}
	return v != nil
}

func (e *Encoder) value(out []byte, v Value, depth int) []byte {
	switch v := v.(type) {
	case String:
		return e.text(out, string(v))
	case Number:
		if f := float64(v); !math.IsNaN(f) && !math.IsInf(f, 0) {
			return appendNumber(out, f)
		}
	case Integer:
		return append(out, v.digits...)
	case Bool:
		return strconv.AppendBool(out, bool(v))
	case Array:
		out = append(out, '[')
		for i, element := range v {
			out = e.value(e.separate(withHeadroom(out), i, depth+1), element, depth+1)
		}
		return e.close(out, len(v), depth, ']')
	case *Object:
		out = append(out, '{')
		written := 0
		for _, field := range v.Fields() {
			if field.Value == nil {
				continue
			}
			out = append(e.text(e.separate(out, written, depth+1), field.Key), ':')
			if e.Indent != "" {
				out = append(out, ' ')
			}
			out = e.value(out, field.Value, depth+1)
			written++
		}
		return e.close(out, written, depth, '}')
	}
	return append(out, "null"...)
}

// withHeadroom doubles a buffer that is nearly full, as long as the unused half is no burden. Append would add only a quarter.
func withHeadroom(out []byte) []byte {
	const headroom, doubledUpTo = 4 << 10, 8 << 20
	if cap(out)-len(out) < headroom && len(out) < doubledUpTo {
		return slices.Grow(out, len(out))
	}
	return out
}

func (e *Encoder) separate(out []byte, written, depth int) []byte {
	if written > 0 {
		out = append(out, ',')
	}
	if e.Indent != "" {
		out = append(append(out, '\n'), strings.Repeat(e.Indent, depth)...)
	}
	return out
}

func (e *Encoder) close(out []byte, written, depth int, bracket byte) []byte {
	if written > 0 {
		out = e.separate(out, 0, depth)
	}
	return append(out, bracket)
}

func (e *Encoder) text(out []byte, s string) []byte {
	if e.Rewrite != nil {
		s = e.Rewrite(s)
	}
	if isPlain(s) {
		return append(append(append(out, '"'), s...), '"')
	}
	if !utf8.ValidString(s) {
		s = strings.ToValidUTF8(s, "\uFFFD")
	}
	const hex = "0123456789abcdef"
	out = append(out, '"')
	start := 0
	for i := range len(s) {
		c := s[i]
		if c >= ' ' && c != '"' && c != '\\' {
			continue
		}
		out = append(out, s[start:i]...)
		start = i + 1
		if at := strings.IndexByte(escaped, c); at >= 0 {
			out = append(out, '\\', escapes[at])
		} else {
			out = append(out, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		}
	}
	return append(append(out, s[start:]...), '"')
}

// isPlain reports whether text is ASCII that JSON writes as it is.
func isPlain(text string) bool {
	for i := range len(text) {
		if c := text[i]; c-' ' >= utf8.RuneSelf-' ' || c == '"' || c == '\\' {
			return false
		}
	}
	return true
}

// JSON writes escaped[i] as a backslash and escapes[i].
const (
	escaped = "\"\\\b\f\n\r\t/"
	escapes = `"\bfnrt/`
)
