package field

import (
	"cmp"
	"errors"
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/belay-engine/belay/pkg/model/item"
)

// OrNull returns v, or null for undefined.
func OrNull(v item.Value) item.Value {
	if v == nil {
		return item.Null{}
	}
	return v
}

// Text is JavaScript's String(v), which spells out null and undefined.
func Text(v item.Value) string {
	if item.IsMissing(v) {
		return item.TypeName(v)
	}
	return item.Text(v)
}

// JSONText is Text, except that arrays and objects give their JSON.
func JSONText(v item.Value) string {
	if IsComposite(v) {
		return item.JSON(v)
	}
	return Text(v)
}

// LowerCase returns text in lower case, and any other value as it is.
func LowerCase(v item.Value) item.Value {
	if text, ok := v.(item.String); ok {
		if lower := strings.ToLower(string(text)); lower != string(text) {
			return item.String(lower)
		}
	}
	return v
}

// IsBlank reports whether v is "" or [].
func IsBlank(v item.Value) bool {
	array, isArray := v.(item.Array)
	return isArray && len(array) == 0 || v == item.String("")
}

// Number is JavaScript's Number(v).
func Number(v item.Value) float64 {
	switch v := v.(type) {
	case item.Number:
		return float64(v)
	case item.Integer:
		return float64(v.Rounded())
	case item.Null:
		return 0
	case item.Bool:
		if v {
			return 1
		}
		return 0
	case item.String, item.Array:
		return parseNumber(item.Text(v))
	}
	return math.NaN()
}

func parseNumber(text string) float64 {
	text = strings.TrimFunc(text, func(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' })
	switch {
	case text == "":
		return 0
	case strings.Contains(text, "_"):
	case len(text) > 2 && text[0] == '0' && strings.IndexByte("xXoObB", text[1]) >= 0:
		if n, err := strconv.ParseUint(text, 0, 64); err == nil {
			return float64(n)
		}
	case strings.Trim(text, "0123456789+-.eE") == "", strings.TrimLeft(text, "+-") == "Infinity":
		if n, err := strconv.ParseFloat(text, 64); err == nil || errors.Is(err, strconv.ErrRange) {
			return n
		}
	}
	return math.NaN()
}

// Compare orders two values as JavaScript's < and > do. They have no order when either counts as NaN.
func Compare(a, b item.Value) (order int, ordered bool) {
	if isTextual(a) && isTextual(b) {
		return compareUTF16(item.Text(a), item.Text(b)), true
	}
	x, y := Number(a), Number(b)
	if math.IsNaN(x) || math.IsNaN(y) {
		return 0, false
	}
	if x == y {
		return ExactOf(a).Compare(ExactOf(b)), true
	}
	return cmp.Compare(x, y), true
}

// Same is JavaScript's a === b for values that come from different places: no array or object is the same as another.
func Same(a, b item.Value) bool { return !IsComposite(a) && a == b }

// IsComposite reports whether v is an array or an object.
func IsComposite(v item.Value) bool {
	switch v.(type) {
	case item.Array, *item.Object:
		return true
	}
	return false
}

func isTextual(v item.Value) bool {
	_, isString := v.(item.String)
	return isString || IsComposite(v)
}

// compareUTF16 differs from byte order only in putting surrogate pairs before U+E000 to U+FFFF.
func compareUTF16(a, b string) int {
	at := 0
	for at < len(a) && at < len(b) && a[at] == b[at] {
		at++
	}
	order := strings.Compare(a[at:], b[at:])
	x, _ := utf8.DecodeRuneInString(a[at:])
	y, _ := utf8.DecodeRuneInString(b[at:])
	if at < min(len(a), len(b)) && min(x, y) >= 0xE000 && utf16.RuneLen(x) != utf16.RuneLen(y) {
		return -order
	}
	return order
}

func utf16Length(text string) int {
	length := 0
	for _, r := range text {
		length += utf16.RuneLen(r)
	}
	return length
}
