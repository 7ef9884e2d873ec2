package expr

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"github.com/belay-engine/belay/pkg/expr/datetime"
	"github.com/belay-engine/belay/pkg/expr/locale"
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
)

// intlLibrary is Intl and the methods that take a locale. Its host functions
// take a locale and options first. Numbers cross as text, which keeps -0, NaN and BigInts.
func intlLibrary() *library {
	return &library{
		name:    "intl",
		globals: []string{"Intl"},
		methods: []string{
			"Date.prototype.toLocaleString", "Date.prototype.toLocaleDateString", "Date.prototype.toLocaleTimeString",
			"Number.prototype.toLocaleString", "BigInt.prototype.toLocaleString", "Array.prototype.toLocaleString",
			"String.prototype.toLocaleLowerCase", "String.prototype.toLocaleUpperCase",
		},
		host: map[string]hostFunc{
			"lacking":       hostLacking("Intl"),
			"choose":        chooseLocale,
			"date":          localized(intlDate),
			"dateOptions":   localized(intlDateOptions),
			"number":        localized(intlNumber),
			"numberOptions": localized(intlNumberOptions),
			"plural":        localized(intlPlural),
			"relative":      localized(intlRelative),
			"list":          localized(intlList),
			"sortKey":       localized(intlSortKey),
			"changeCase":    localized(intlChangeCase),
			"pluralCategories": localized(func(l *locale.Locale, _ struct{}, args arguments) (item.Value, error) {
				return textArray(l.PluralCategories(item.Truthy(args.value(0)))), nil
			}),
			"week": localized(func(l *locale.Locale, _ struct{}, _ arguments) (item.Value, error) { return encoded(l.Week(), nil) }),
			"displayName": localized(func(l *locale.Locale, _ struct{}, args arguments) (item.Value, error) {
				name, err := l.DisplayName(args.text(0), args.text(1))
				return item.String(name), err
			}),
		},
	}
}

// intlError makes what Belay lacks fail the node, where an exception would quietly give undefined.
func intlError(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, locale.ErrUnsupported):
		return fault.New(fault.Expression, "%v", err)
	}
	return fmt.Errorf("RangeError: %w", err)
}

func localeArguments[Options any](args arguments) (*locale.Locale, Options, error) {
	var options Options
	if given := args.object(1); given.Len() > 0 {
		if err := json.Unmarshal(item.AppendJSON(nil, given), &options); err != nil {
			if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
				err = fmt.Errorf("the option %s cannot be a %s", mistyped.Field, mistyped.Value)
			}
			return nil, options, err
		}
	}
	l, err := locale.Find(args.text(0))
	return l, options, err
}

func localized[Options any](call func(*locale.Locale, Options, arguments) (item.Value, error)) hostFunc {
	return func(_ *Scope, args arguments) (item.Value, error) {
		l, options, err := localeArguments[Options](args)
		if err != nil {
			return nil, intlError(err)
		}
		result, err := call(l, options, args[min(len(args), 2):])
		return result, intlError(err)
	}
}

// encoded turns a struct with JSON tags into a value.
func encoded[T any](result T, err error) (item.Value, error) {
	if err != nil {
		return nil, err
	}
	text, err := json.Marshal(result)
	if err != nil {
		return nil, err
	}
	return item.Parse(string(text))
}

func partsOrText(parts locale.Parts, wantParts item.Value) (item.Value, error) {
	if item.Truthy(wantParts) {
		return encoded(parts, nil)
	}
	return item.String(parts.String()), nil
}

// chooseLocale returns the usual spelling of a tag, or undefined if it has no data.
func chooseLocale(_ *Scope, args arguments) (item.Value, error) {
	l, err := locale.Find(args.text(0))
	switch {
	case errors.Is(err, locale.ErrUnsupported):
		return nil, nil
	case err != nil:
		return nil, intlError(err)
	}
	return item.String(l.String()), nil
}

type intlDateSettings struct {
	locale.DateOptions
	TimeZone *string `json:"timeZone"`
}

func (s intlDateSettings) resolve(l *locale.Locale) (*locale.DateFormat, *time.Location, error) {
	format, err := l.DateFormat(s.DateOptions)
	if err != nil {
		return nil, nil, err
	}
	// Intl names the zone UTC, where Luxon has a bare offset.
	name := "Etc/UTC"
	if s.TimeZone != nil && *s.TimeZone != "UTC" {
		name = *s.TimeZone
	}
	zone, err := datetime.LoadZone(name)
	if err == nil && datetime.IsFixed(zone) && zone != time.UTC {
		err = fmt.Errorf("the time zone %.60q is not known", name)
	}
	return format, zone, err
}

func intlDate(l *locale.Locale, settings intlDateSettings, args arguments) (item.Value, error) {
	format, zone, err := settings.resolve(l)
	if err != nil {
		return nil, err
	}
	t, err := datetime.FromMillis(args.number(0), zone)
	if err != nil || item.Truthy(args.value(1)) {
		return encoded(format.Parts(t), err)
	}
	return item.String(format.Format(t)), nil
}

func intlDateOptions(l *locale.Locale, settings intlDateSettings, _ arguments) (item.Value, error) {
	format, zone, err := settings.resolve(l)
	if err != nil {
		return nil, err
	}
	layout, err := encoded(format.Layout, nil)
	resolved := item.NewObject(3).SetText("timeZone", locale.CanonicalZone(zone.String())).SetText("hourCycle", format.HourCycle)
	resolved.SetText("calendar", format.Locale().Calendar()).SetText("numberingSystem", format.Locale().NumberingSystem())
	return resolved.Set("layout", layout), err
}

func intlNumber(l *locale.Locale, options locale.NumberOptions, args arguments) (item.Value, error) {
	format, err := l.NumberFormat(options)
	if err != nil {
		return nil, err
	}
	return partsOrText(format.Parts(args.text(0)), args.value(1))
}

func intlNumberOptions(l *locale.Locale, options locale.NumberOptions, _ arguments) (item.Value, error) {
	format, err := l.NumberFormat(options)
	if err != nil {
		return nil, err
	}
	return encoded(format.Options, nil)
}

func intlPlural(l *locale.Locale, options locale.NumberOptions, args arguments) (item.Value, error) {
	format, err := l.NumberFormat(options)
	if err != nil {
		return nil, err
	}
	return item.String(format.Plural(args.text(0), item.Truthy(args.value(1)))), nil
}

func intlRelative(l *locale.Locale, options locale.RelativeOptions, args arguments) (item.Value, error) {
	amount, err := strconv.ParseFloat(args.text(0), 64)
	if err != nil {
		return nil, err
	}
	parts, err := l.Relative(amount, args.text(1), options)
	if err != nil {
		return nil, err
	}
	return partsOrText(parts, args.value(2))
}

func intlList(l *locale.Locale, options locale.ListOptions, args arguments) (item.Value, error) {
	var elements []string
	for _, element := range item.AsArray(args.value(0)) {
		elements = append(elements, item.Text(element))
	}
	parts, err := l.List(elements, options)
	if err != nil {
		return nil, err
	}
	return partsOrText(parts, args.value(1))
}

func intlSortKey(l *locale.Locale, options locale.CollatorOptions, args arguments) (item.Value, error) {
	collator, err := l.Collator(options)
	if err != nil {
		return nil, err
	}
	return item.String(hex.EncodeToString(collator.Key(args.text(0)))), nil
}

func intlChangeCase(l *locale.Locale, _ struct{}, args arguments) (item.Value, error) {
	change := cases.Lower
	if item.Truthy(args.value(1)) {
		change = cases.Upper
	}
	return item.String(change(language.Make(l.String())).String(args.text(0))), nil
}
