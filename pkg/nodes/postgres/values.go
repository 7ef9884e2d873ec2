package postgres

import (
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/belay-engine/belay/pkg/expr/datetime"
	"github.com/belay-engine/belay/pkg/expr/field"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/nodes/postgres/query"
)

// encode returns a value as the text for a parameter of a type, or nil for NULL.
func encode(value item.Value, oid uint32) []byte {
	list, isList := value.(item.Array)
	switch {
	case item.IsMissing(value):
		return nil
	case isList && oid != pgtype.JSONOID && oid != pgtype.JSONBOID && oid != pgtype.TextOID && oid != pgtype.VarcharOID:
		return []byte(query.ArrayText(list))
	case field.IsComposite(value):
		return item.AppendJSON(nil, value)
	}
	return append([]byte{}, item.Text(value)...)
}

// decoder turns the server's text into the values that n8n gives. A type that it does not know stays text.
type decoder struct {
	// zone is that of a date or a time that has none.
	zone                     *time.Location
	largeNumbers, plainDates bool
	types                    *pgtype.Map
}

func (d *decoder) decode(oid uint32, raw []byte) item.Value {
	if raw == nil {
		return item.Null{}
	}
	if d.types == nil {
		d.types = pgtype.NewMap()
	}
	if value := d.known(oid, raw); value != nil {
		return value
	}
	return item.String(raw)
}

func (d *decoder) scan(oid uint32, raw []byte, into any) bool {
	return d.types.Scan(oid, pgtype.TextFormatCode, raw, into) == nil
}

func (d *decoder) known(oid uint32, raw []byte) item.Value {
	switch oid {
	case pgtype.BoolOID:
		return item.Bool(string(raw) == "t")
	case pgtype.Int8OID, pgtype.NumericOID:
		if d.largeNumbers {
			return number(raw)
		}
	case pgtype.Int2OID, pgtype.Int4OID, pgtype.OIDOID, pgtype.Float4OID, pgtype.Float8OID:
		return number(raw)
	case pgtype.JSONOID, pgtype.JSONBOID:
		value, _ := item.Parse(string(raw))
		return value
	case pgtype.DateOID, pgtype.TimestampOID, pgtype.TimestamptzOID:
		return d.moment(oid, raw)
	case pgtype.IntervalOID:
		if span := (pgtype.Interval{}); d.scan(oid, raw, &span) {
			return interval(span)
		}
	case pgtype.PointOID:
		if point := (pgtype.Point{}); d.scan(oid, raw, &point) {
			return item.NewObject(2).Set("x", item.Number(point.P.X)).Set("y", item.Number(point.P.Y))
		}
	case pgtype.ByteaOID:
		if data := []byte(nil); d.scan(oid, raw, &data) {
			return buffer(data)
		}
	case pgtype.NumericArrayOID: // n8n gives these as numbers, unlike a numeric on its own
		return d.array(pgtype.Float8OID, raw)
	default:
		if kind, found := d.types.TypeForOID(oid); found {
			if codec, isArray := kind.Codec.(*pgtype.ArrayCodec); isArray {
				return d.array(codec.ElementType.OID, raw)
			}
		}
	}
	return nil
}

func number(raw []byte) item.Value {
	n, _ := strconv.ParseFloat(string(raw), 64) // out of range gives an infinity, which JSON writes as null
	return item.Exactly(n, string(raw))
}

func (d *decoder) moment(oid uint32, raw []byte) item.Value {
	var t time.Time
	if oid == pgtype.DateOID && d.plainDates || !d.scan(oid, raw, &t) {
		return nil
	}
	if oid != pgtype.TimestamptzOID {
		t = datetime.FromWall(t, d.zone)
	}
	return item.String(t.UTC().Format("2006-01-02T15:04:05.000Z"))
}

func interval(span pgtype.Interval) item.Value {
	clock := time.Duration(span.Microseconds) * time.Microsecond
	amounts := []float64{
		float64(span.Months / 12), float64(span.Months % 12), float64(span.Days), float64(clock / time.Hour),
		float64(clock / time.Minute % 60), float64(clock / time.Second % 60), float64(span.Microseconds%1e6) / 1e3,
	}
	object := item.NewObject(len(amounts))
	for i, unit := range []string{"years", "months", "days", "hours", "minutes", "seconds", "milliseconds"} {
		if amounts[i] != 0 {
			object.Set(unit, item.Number(amounts[i]))
		}
	}
	return object
}

func buffer(data []byte) item.Value {
	numbers := make(item.Array, len(data))
	for i, b := range data {
		numbers[i] = item.Number(b)
	}
	return item.NewObject(2).SetText("type", "Buffer").Set("data", numbers)
}

func (d *decoder) array(elementOID uint32, raw []byte) item.Value {
	var flat pgtype.Array[pgtype.Text]
	if !d.scan(pgtype.TextArrayOID, raw, &flat) {
		return nil
	}
	values := make(item.Array, len(flat.Elements))
	for i, element := range flat.Elements {
		if values[i] = (item.Null{}); element.Valid {
			values[i] = d.decode(elementOID, append([]byte{}, element.String...))
		}
	}
	for depth := len(flat.Dims) - 1; depth > 0; depth-- {
		var rows item.Array
		for length := int(flat.Dims[depth].Length); len(values) >= length && length > 0; values = values[length:] {
			rows = append(rows, values[:length:length])
		}
		values = rows
	}
	return values
}
