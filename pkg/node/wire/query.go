package wire

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/belay-engine/belay/pkg/model/charset"
	"github.com/belay-engine/belay/pkg/model/item"
)

// n8n's bounds on a query: deeper brackets stay in the key, and a higher index is an object's key.
const (
	deepestQuery = 5
	highestIndex = 20
)

// ParseForm reads a form body. Values are text, a repeated name is an array, and brackets mean nothing.
func ParseForm(text string) *item.Object {
	fields, _ := ParseFormIn(text, "") // only a declared charset can be refused
	return fields
}

// ParseFormIn is ParseForm for a form whose bytes, escaped or not, are in a declared charset.
func ParseFormIn(text, declared string) (fields *item.Object, err error) {
	fields = item.NewObject(0)
	for pair := range strings.SplitSeq(text, "&") {
		if pair != "" {
			name, value, _ := strings.Cut(pair, "=")
			name, nameErr := unescape(name, declared)
			value, valueErr := unescape(value, declared)
			err = cmp.Or(err, nameErr, valueErr)
			AddRepeated(fields, name, item.String(value))
		}
	}
	return fields, err
}

// unescape leaves a malformed escape as it is.
func unescape(text, declared string) (string, error) {
	plain, err := url.QueryUnescape(text)
	if err != nil {
		plain = strings.ReplaceAll(text, "+", " ")
	}
	if declared == "" && utf8.ValidString(plain) { // a value, unlike a file, keeps a leading U+FEFF
		return plain, nil
	}
	return charset.Decode([]byte(plain), declared)
}

// ParseQuery is ParseForm in which brackets nest: a[b]=1 is an object, and a[]=1 an array.
func ParseQuery(text string) *item.Object {
	flat := ParseForm(text)
	query := item.NewObject(flat.Len())
	for name, value := range flat.All() {
		steps := splitName(name)
		if steps[0] == "" || slices.Contains(steps, "__proto__") {
			continue
		}
		for _, step := range slices.Backward(steps[1:]) {
			value = nest(step, value)
		}
		query.Set(steps[0], merge(query.Get(steps[0]), value))
	}
	closeGaps(query)
	return query
}

// splitName returns the steps of a name such as a[b][0].
func splitName(name string) []string {
	open := strings.IndexByte(name, '[')
	if open < 0 {
		return []string{name}
	}
	var steps []string
	if open > 0 {
		steps = append(steps, name[:open])
	}
	rest := name[open:]
	for depth := 0; depth < deepestQuery && strings.HasPrefix(rest, "["); depth++ {
		step, after, closed := strings.Cut(rest[1:], "]")
		if !closed {
			break
		}
		steps, rest = append(steps, step), after
	}
	if rest != "" {
		steps = append(steps, rest)
	}
	return steps
}

func nest(step string, value item.Value) item.Value {
	if step == "" {
		return asList(value)
	}
	if index, err := strconv.Atoi(step); err == nil && index >= 0 && index <= highestIndex && strconv.Itoa(index) == step {
		return append(make(item.Array, index, index+1), value)
	}
	return item.NewObject(1).Set(step, value)
}

func asList(value item.Value) item.Array {
	if list, ok := value.(item.Array); ok {
		return list
	}
	return item.Array{value}
}

// merge joins two values that were given for one name. It may change the first.
func merge(earlier, later item.Value) item.Value {
	switch {
	case earlier == nil:
		return later
	case isText(earlier) || isText(later):
		return append(asList(earlier), asList(later)...)
	}
	if list, more := item.AsArray(earlier), item.AsArray(later); list != nil && more != nil {
		return mergeLists(list, more)
	}
	object := keyed(earlier)
	for key, value := range keyed(later).All() {
		object.Set(key, merge(object.Get(key), value))
	}
	return object
}

func mergeLists(list, more item.Array) item.Array {
	for i, element := range more {
		if i == len(list) {
			list = append(list, nil)
		}
		switch {
		case element == nil:
		case list[i] != nil && (isText(list[i]) || isText(element)):
			list = append(list, element)
		default:
			list[i] = merge(list[i], element)
		}
	}
	return list
}

func isText(value item.Value) bool {
	_, ok := value.(item.String)
	return ok
}

// keyed returns an object as it is, and an array as an object of its indices.
func keyed(value item.Value) *item.Object {
	if object := item.AsObject(value); object != nil {
		return object
	}
	object := item.NewObject(0)
	for i, element := range item.AsArray(value) {
		if element != nil {
			object.Set(strconv.Itoa(i), element)
		}
	}
	return object
}

// closeGaps removes, in place, the holes that skipped indices left in arrays.
func closeGaps(value item.Value) item.Value {
	switch value := value.(type) {
	case item.Array:
		value = slices.DeleteFunc(value, func(element item.Value) bool { return element == nil })
		for i, element := range value {
			value[i] = closeGaps(element)
		}
		return value
	case *item.Object:
		for key, field := range value.All() {
			value.Set(key, closeGaps(field))
		}
	}
	return value
}
