package expr

import (
	"errors"
	"math"
	"time"

	"github.com/belay-engine/belay/pkg/expr/datetime"
	"github.com/belay-engine/belay/pkg/expr/locale"
	"github.com/belay-engine/belay/pkg/model/item"
)

// dateTimeLibrary is Luxon's DateTime. A date crosses as two values, its
// milliseconds and its zone's name; a missing zone is the workflow's.
func dateTimeLibrary() *library {
	var formats datetime.Scanners
	return &library{name: "datetime", globals: []string{"DateTime", "$now", "$today"}, host: map[string]hostFunc{
		"lacking": hostLacking("DateTime"),
		"at":      making(func(t time.Time, _ *Scope, _ arguments) (time.Time, error) { return t, nil }),
		"add":     making(addDuration),
		"set":     making(setFields),
		"startOf": making(startOfUnit),
		"endOf":   making(endOfUnit),
		"keepClock": making(func(t time.Time, s *Scope, args arguments) (time.Time, error) {
			zone, err := zoneOf(s, args.value(0))
			if err != nil {
				return t, err
			}
			return datetime.FromWall(datetime.Wall(t), zone), nil
		}),
		"read": func(s *Scope, args arguments) (item.Value, error) { return dateResult(readDate(s, args, &formats)) },

		"get": asking(func(t time.Time, args arguments) (item.Value, error) {
			return item.Number(datetime.Get(t, datetime.Field(args.text(0)))), nil
		}),
		"offset": asking(func(t time.Time, _ arguments) (item.Value, error) { return item.Number(datetime.Offset(t)) / 60, nil }),
		"isDST":  asking(func(t time.Time, _ arguments) (item.Value, error) { return item.Bool(datetime.IsDST(t)), nil }),
		"iso":    asking(func(t time.Time, _ arguments) (item.Value, error) { return item.String(datetime.ISO(t)), nil }),
		"diff":   asking(diffDates),

		"format":         asking(formatDate),
		"localized":      asking(localizeDate),
		"localizedParts": asking(localizeDateInParts),
		"relative":       asking(relativeDate),
		"preset": func(_ *Scope, args arguments) (item.Value, error) {
			options, _ := datetime.Preset(args.text(0))
			return encoded(options, nil)
		},
	}}
}

func zoneOf(s *Scope, name item.Value) (*time.Location, error) {
	if item.IsMissing(name) {
		return s.Timezone, nil
	}
	zone, err := datetime.LoadZone(item.Text(name))
	if err != nil {
		return nil, &datetime.InvalidError{Reason: "unsupported zone", Explanation: err.Error()}
	}
	return zone, nil
}

// dateArgument splits the date at the start of some arguments from the rest.
func dateArgument(s *Scope, args arguments) (time.Time, arguments, error) {
	zone, err := zoneOf(s, args.value(1))
	if err != nil {
		return time.Time{}, nil, err
	}
	t, err := datetime.FromMillis(args.number(0), zone)
	return t, args[min(len(args), 2):], err
}

// dateResult gives a date as [milliseconds, zone], and an invalid one as {reason, explanation}.
func dateResult(t time.Time, err error) (item.Value, error) {
	if invalid, ok := errors.AsType[*datetime.InvalidError](err); ok {
		return item.NewObject(2).SetText("reason", invalid.Reason).SetText("explanation", invalid.Explanation), nil
	}
	return item.Array{item.Number(t.UnixMilli()), item.String(t.Location().String())}, intlError(err)
}

// making adapts a function from a date to another.
func making(change func(time.Time, *Scope, arguments) (time.Time, error)) hostFunc {
	return func(s *Scope, args arguments) (item.Value, error) {
		t, rest, err := dateArgument(s, args)
		if err == nil {
			t, err = change(t, s, rest)
		}
		return dateResult(t, err)
	}
}

// asking adapts a question about a valid date.
func asking(ask func(time.Time, arguments) (item.Value, error)) hostFunc {
	return func(s *Scope, args arguments) (item.Value, error) {
		t, rest, err := dateArgument(s, args)
		if err != nil {
			return nil, intlError(err)
		}
		answer, err := ask(t, rest)
		return answer, intlError(err)
	}
}

// readDate takes a form, the input, a zone, whether to keep the input's own zone, a format and a locale.
func readDate(s *Scope, args arguments, formats *datetime.Scanners) (time.Time, error) {
	zone, err := zoneOf(s, args.value(2))
	if err != nil {
		return time.Time{}, err
	}
	reader := datetime.Reader{Zone: zone, KeepOffset: item.Truthy(args.value(3)), Now: s.World.Now}
	switch input := args.text(1); args.text(0) {
	case "fields":
		return reader.FromFields(fieldsOf(args.object(1)))
	case "ISO":
		return reader.ISO(input)
	case "SQL":
		return reader.SQL(input)
	case "HTTP":
		return reader.HTTP(input)
	case "RFC2822":
		return reader.RFC2822(input)
	case "any":
		return reader.Any(input)
	default:
		l, err := locale.Find(args.text(5))
		if err != nil {
			return time.Time{}, err
		}
		return formats.Scan(reader, input, args.text(4), l)
	}
}

func fieldsOf(object *item.Object) datetime.Fields {
	fields := make(datetime.Fields, object.Len())
	for name, value := range object.All() {
		fields[datetime.Field(name)] = arguments{value}.integer(0, 0)
	}
	return fields
}

func setFields(t time.Time, _ *Scope, args arguments) (time.Time, error) {
	return datetime.Set(t, fieldsOf(args.object(0)))
}

func addDuration(t time.Time, _ *Scope, args arguments) (time.Time, error) {
	return datetime.Add(t, durationOf(args.object(0)))
}

func startOfUnit(t time.Time, _ *Scope, args arguments) (time.Time, error) {
	unit, err := datetime.ParseUnit(args.text(0))
	return datetime.StartOf(t, unit, args.integer(1, datetime.Monday)), err
}

func endOfUnit(t time.Time, _ *Scope, args arguments) (time.Time, error) {
	unit, err := datetime.ParseUnit(args.text(0))
	if err != nil {
		return t, err
	}
	return datetime.EndOf(t, unit, args.integer(1, datetime.Monday))
}

// diffDates takes the date to count from, the units, and whether months and years are long-term averages.
func diffDates(t time.Time, args arguments) (item.Value, error) {
	start, rest, err := dateArgument(nil, args)
	if err != nil {
		return nil, err
	}
	units, err := unitsOf(rest.value(0))
	return durationValue(datetime.Diff(start, t, accuracyOf(rest.value(1)), units...)), err
}

func formatDate(t time.Time, args arguments) (item.Value, error) {
	l, err := locale.Find(args.text(0))
	if err != nil {
		return nil, err
	}
	text, err := datetime.Format(t, args.text(1), l)
	return item.String(text), err
}

func localizeDate(t time.Time, args arguments) (item.Value, error) {
	l, options, err := localeArguments[locale.DateOptions](args)
	if err != nil {
		return nil, err
	}
	text, err := datetime.Localized(t, options, l)
	return item.String(text), err
}

func localizeDateInParts(t time.Time, args arguments) (item.Value, error) {
	l, options, err := localeArguments[locale.DateOptions](args)
	if err != nil {
		return nil, err
	}
	return encoded(datetime.LocalizedParts(t, options, l))
}

// relativeDate takes the base date, a locale, its options, the units, whether to count by the calendar, and a rounding.
func relativeDate(t time.Time, args arguments) (item.Value, error) {
	base, rest, err := dateArgument(nil, args)
	if err != nil {
		return nil, err
	}
	l, options, err := localeArguments[locale.RelativeOptions](rest)
	if err != nil {
		return nil, err
	}
	units, err := unitsOf(rest.value(2))
	if err != nil {
		return nil, err
	}
	round, err := rounding(rest.text(4), rest.integer(5, 0))
	if err != nil {
		return nil, err
	}
	relative := datetime.Relative{Units: units, Calendar: item.Truthy(rest.value(3)), Round: round, RelativeOptions: options}
	text, err := relative.Text(t, base, l)
	return item.String(text), err
}

func rounding(mode string, digits int) (func(float64) float64, error) {
	expand := func(n float64) float64 { return math.Copysign(math.Ceil(math.Abs(n)), n) }
	round := map[string]func(float64) float64{"trunc": math.Trunc, "round": math.Round, "floor": math.Floor, "ceil": math.Ceil, "expand": expand}[mode]
	if round == nil {
		return nil, errors.New("rounding must be trunc, round, floor, ceil or expand")
	}
	return func(n float64) float64 { return round(n*math.Pow10(digits)) / math.Pow10(digits) }, nil
}
