package field

import (
	"encoding/binary"
	"math"
	"slices"
	"strings"

	"github.com/belay-engine/belay/pkg/model/item"
)

// AppendKey appends bytes that are the same for two values exactly when the
// values are deeply equal. The keys of several values may be joined as they are.
func AppendKey(key []byte, v item.Value) []byte {
	switch v := v.(type) {
	case item.Null:
		return append(key, '0')
	case item.Bool:
		if v {
			return append(key, 't')
		}
		return append(key, 'f')
	case item.Number:
		if v == 0 {
			v = 0 // not -0
		}
		return binary.LittleEndian.AppendUint64(append(key, 'n'), math.Float64bits(float64(v)))
	case item.Integer:
		return appendText(append(key, 'i'), v.String())
	case item.String:
		return appendText(append(key, 's'), string(v))
	case item.Array:
		key = append(key, '[')
		for _, element := range v {
			key = AppendKey(key, element)
		}
		return append(key, ']')
	case *item.Object:
		fields := slices.Clone(v.Fields())
		slices.SortFunc(fields, func(a, b item.Field) int { return strings.Compare(a.Key, b.Key) })
		key = append(key, '{')
		for _, field := range fields {
			key = AppendKey(appendText(append(key, ':'), field.Key), field.Value)
		}
		return append(key, '}')
	}
	return append(key, 'u')
}

func appendText(key []byte, text string) []byte {
	return append(binary.AppendUvarint(key, uint64(len(text))), text...)
}
