package expr

import (
	"github.com/belay-engine/belay/pkg/expr/datetime"
	"github.com/belay-engine/belay/pkg/model/item"
)

// durationLibrary is Luxon's Duration. One crosses as its amounts and its conversion accuracy.
func durationLibrary() *library {
	return &library{name: "duration", globals: []string{"Duration"}, host: map[string]hostFunc{
		"parse": func(_ *Scope, args arguments) (item.Value, error) {
			if d, err := datetime.ParseDuration(args.text(0)); err == nil {
				return durationValue(d), nil
			}
			return nil, nil
		},
		"iso": func(_ *Scope, args arguments) (item.Value, error) {
			return item.String(durationOf(args.object(0)).ISO()), nil
		},
		"millis": func(_ *Scope, args arguments) (item.Value, error) {
			return item.Number(durationOf(args.object(0)).Millis(accuracyOf(args.value(1)))), nil
		},
		"normalize": func(_ *Scope, args arguments) (item.Value, error) {
			return durationValue(durationOf(args.object(0)).Normalize(accuracyOf(args.value(1)))), nil
		},
		"shiftTo": func(_ *Scope, args arguments) (item.Value, error) {
			units, err := unitsOf(args.value(2))
			return durationValue(durationOf(args.object(0)).ShiftTo(accuracyOf(args.value(1)), units...)), err
		},
		"format": func(_ *Scope, args arguments) (item.Value, error) {
			d := durationOf(args.object(0))
			return item.String(d.Format(args.text(2), accuracyOf(args.value(1)), item.Truthy(args.value(3)), args.text(4))), nil
		},
	}}
}

func intervalLibrary() *library { return &library{name: "interval", globals: []string{"Interval"}} }

// durationOf reads amounts whose units the script has already checked.
func durationOf(amounts *item.Object) datetime.Duration {
	d := make(datetime.Duration, amounts.Len())
	for name, amount := range amounts.All() {
		if unit, err := datetime.ParseUnit(name); err == nil {
			d[unit] = arguments{amount}.number(0)
		}
	}
	return d
}

func durationValue(d datetime.Duration) item.Value {
	amounts := item.NewObject(len(d))
	for unit, amount := range d.All() {
		amounts.Set(unit.String(), item.Number(amount))
	}
	return amounts
}

func accuracyOf(name item.Value) datetime.Accuracy { return item.Text(name) == "longterm" }

func unitsOf(names item.Value) ([]datetime.Unit, error) {
	var units []datetime.Unit
	for _, name := range item.AsArray(names) {
		unit, err := datetime.ParseUnit(item.Text(name))
		if err != nil {
			return nil, err
		}
		units = append(units, unit)
	}
	return units, nil
}
