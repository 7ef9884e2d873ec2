package field

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/belay-engine/belay/pkg/expr/datetime"
	"github.com/belay-engine/belay/pkg/model/item"
)

const isoMilliseconds = "2006-01-02T15:04:05.000Z07:00"

// Convert returns value as a field of one of n8n's types: string, number,
// boolean, array, object or dateTime, which gives ISO text. Null, undefined and
// the values of any other type pass unchanged.
func Convert(value item.Value, typeName string, dates datetime.Reader) (item.Value, error) {
	if item.IsMissing(value) || item.TypeName(value) == typeName && typeName != "number" {
		return value, nil
	}
	switch typeName {
	case "string":
		return item.String(JSONText(value)), nil
	case "number":
		if !math.IsNaN(Number(value)) {
			return ToNumber(value), nil
		}
	case "boolean":
		if b, ok := toBool(value); ok {
			return item.Bool(b), nil
		}
	case "array":
		if text, ok := value.(item.String); ok {
			if array := parseArray(string(text)); array != nil {
				return array, nil
			}
		}
	case "object":
		if text, ok := value.(item.String); ok {
			if parsed := parseObject(string(text)); parsed == (item.Null{}) || item.AsObject(parsed) != nil {
				return parsed, nil
			}
		}
	case "dateTime":
		moment, err := Time(value, dates)
		if err != nil {
			return nil, err
		}
		return item.String(moment.Format(isoMilliseconds)), nil
	default:
		return value, nil
	}
	return nil, Mismatch(value, typeName)
}

// Mismatch returns the error for a value that does not fit a type.
func Mismatch(value item.Value, typeName string) error {
	const shown = 80
	return fmt.Errorf("expected type %s, but got the %s %.*q", typeName, item.TypeName(value), shown, JSONText(value))
}

// Time returns the instant that a value of type dateTime stands for.
func Time(value item.Value, dates datetime.Reader) (time.Time, error) {
	moment, err := dates.Any(item.Text(value))
	if err != nil {
		return time.Time{}, Mismatch(value, "dateTime")
	}
	return moment, nil
}

func toBool(value item.Value) (b, ok bool) {
	text := strings.TrimSpace(item.Text(value))
	if _, isString := value.(item.String); isString && text == "" {
		return false, false
	}
	n := Number(value)
	if n == 1 || strings.EqualFold(item.Text(value), "true") {
		return true, true
	}
	return false, n == 0 || strings.EqualFold(item.Text(value), "false")
}
