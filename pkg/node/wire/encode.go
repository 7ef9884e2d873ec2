package wire

import (
	"net/url"
	"strconv"
	"strings"

	"github.com/belay-engine/belay/pkg/model/item"
)

// ArrayFormat is how an array is spelled in a query or a form.
type ArrayFormat string

// The array formats. Any other value means Indices.
const (
	Indices  ArrayFormat = "indices"  // a[0]=x&a[1]=y
	Brackets ArrayFormat = "brackets" // a[]=x&a[]=y
	Repeat   ArrayFormat = "repeat"   // a=x&a=y
	Comma    ArrayFormat = "comma"    // a=x,y
)

// EncodeQuery returns fields as a query string or a form body. Objects nest
// in brackets, null is blank, and undefined is left out.
func EncodeQuery(fields *item.Object, arrays ArrayFormat) string {
	var pairs []string
	for name, value := range fields.All() {
		pairs = appendPairs(pairs, name, value, arrays)
	}
	return strings.Join(pairs, "&")
}

func appendPairs(pairs []string, name string, value item.Value, arrays ArrayFormat) []string {
	switch value := value.(type) {
	case nil:
		return pairs
	case *item.Object:
		for key, field := range value.All() {
			pairs = appendPairs(pairs, name+"["+key+"]", field, arrays)
		}
		return pairs
	case item.Array:
		if arrays == Comma {
			break
		}
		for i, element := range value {
			pairs = appendPairs(pairs, arrays.elementName(name, i), element, arrays)
		}
		return pairs
	}
	return append(pairs, escape(name)+"="+escape(item.Text(value)))
}

func (f ArrayFormat) elementName(name string, index int) string {
	switch f {
	case Repeat:
		return name
	case Brackets:
		return name + "[]"
	}
	return name + "[" + strconv.Itoa(index) + "]"
}

func escape(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }

// AddRepeated sets a field of an object that the caller owns. A name that comes again makes an array.
func AddRepeated(fields *item.Object, name string, value item.Value) {
	switch earlier := fields.Get(name).(type) {
	case nil:
		fields.Set(name, value)
	case item.Array:
		fields.Set(name, append(earlier, value))
	default:
		fields.Set(name, item.Array{earlier, value})
	}
}
