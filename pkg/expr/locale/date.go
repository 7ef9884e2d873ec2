package locale

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// DateOptions are the options of Intl.DateTimeFormat that choose a layout. With none, it is a numeric date.
type DateOptions struct {
	Weekday                string `json:"weekday,omitempty"`
	Era                    string `json:"era,omitempty"`
	Year                   string `json:"year,omitempty"`
	Month                  string `json:"month,omitempty"`
	Day                    string `json:"day,omitempty"`
	DayPeriod              string `json:"dayPeriod,omitempty"`
	Hour                   string `json:"hour,omitempty"`
	Minute                 string `json:"minute,omitempty"`
	Second                 string `json:"second,omitempty"`
	FractionalSecondDigits int    `json:"fractionalSecondDigits,omitempty"`
	TimeZoneName           string `json:"timeZoneName,omitempty"`
	DateStyle              string `json:"dateStyle,omitempty"`
	TimeStyle              string `json:"timeStyle,omitempty"`
	HourCycle              string `json:"hourCycle,omitempty"`
	Hour12                 *bool  `json:"hour12,omitempty"`
	Calendar               string `json:"calendar,omitempty"`
	NumberingSystem        string `json:"numberingSystem,omitempty"`
}

const numeric = "numeric"

func (o DateOptions) hasDate() bool  { return cmp.Or(o.Year, o.Month, o.Day) != "" }
func (o DateOptions) hasTime() bool  { return cmp.Or(o.DayPeriod, o.Hour, o.Minute, o.Second) != "" }
func (o DateOptions) hasStyle() bool { return o.DateStyle != "" || o.TimeStyle != "" }

func (o DateOptions) check() error {
	const numbers, styles = "numeric 2-digit", "full long medium short"
	switch {
	case o.hasStyle() && (o.hasDate() || o.hasTime() || cmp.Or(o.Weekday, o.Era, o.TimeZoneName) != ""):
		return errors.New("dateStyle and timeStyle cannot be combined with options for single fields")
	case o.FractionalSecondDigits < 0 || o.FractionalSecondDigits > 3:
		return errors.New("the option fractionalSecondDigits must be 1, 2 or 3")
	case o.FractionalSecondDigits > 0 && o.Second == "":
		return fmt.Errorf("fractionalSecondDigits without second %w", ErrUnsupported)
	case strings.HasSuffix(o.TimeZoneName, "Generic"):
		return fmt.Errorf("timeZoneName %.20q %w", o.TimeZoneName, ErrUnsupported)
	}
	return checkChoices(
		choice{"weekday", o.Weekday, widths}, choice{"era", o.Era, widths}, choice{"dayPeriod", o.DayPeriod, widths},
		choice{"year", o.Year, numbers}, choice{"month", o.Month, numbers + " " + widths}, choice{"day", o.Day, numbers},
		choice{"hour", o.Hour, numbers}, choice{"minute", o.Minute, numbers}, choice{"second", o.Second, numbers},
		choice{"timeZoneName", o.TimeZoneName, "short long shortOffset longOffset"},
		choice{"dateStyle", o.DateStyle, styles}, choice{"timeStyle", o.TimeStyle, styles},
		choice{"hourCycle", o.HourCycle, "h11 h12 h23 h24"},
	)
}

// DateFormat writes dates in one layout.
type DateFormat struct {
	locale *Locale
	// Layout holds literal text, and fields whose value is a number of digits or the key of a list of names.
	Layout Parts
	// HourCycle is h11, h12, h23 or h24.
	HourCycle string
	zoneStyle string
}

// DateFormat finds the layout for some options.
func (l *Locale) DateFormat(o DateOptions) (*DateFormat, error) {
	l, err := l.in(o.Calendar, o.NumberingSystem)
	if err = cmp.Or(o.check(), err); err != nil {
		return nil, err
	}
	if !o.hasStyle() && !o.hasDate() && !o.hasTime() && o.Weekday == "" {
		o.Year, o.Month, o.Day = numeric, numeric, numeric
	}
	f := &DateFormat{locale: l, zoneStyle: cmp.Or(o.TimeZoneName, "short")}
	if o.TimeStyle == "full" {
		f.zoneStyle = "long"
	}
	var hour12 string
	f.HourCycle, hour12 = l.clock(o)
	pattern := l.datePattern(o, hour12)
	if pattern == "" {
		return nil, fmt.Errorf("this mix of date options in the locale %s %w", l, ErrUnsupported)
	}
	f.Layout = parsePattern(pattern)
	if o.FractionalSecondDigits > 0 {
		after := 1 + slices.IndexFunc(f.Layout, func(p Part) bool { return p.Type == "second" })
		fraction := Part{"fractionalSecond", strconv.Itoa(o.FractionalSecondDigits)}
		f.Layout = slices.Insert(f.Layout, after, Part{literal, l.fact("point", "decimal")}, fraction)
	}
	return f, nil
}

// clock returns the hour cycle, and whether it has 12 hours as the data's keys say it: "true", "false" or "" for the usual.
func (l *Locale) clock(o DateOptions) (cycle, hour12 string) {
	if o.Hour12 != nil {
		hour12 = strconv.FormatBool(*o.Hour12)
	} else if cycle = cmp.Or(o.HourCycle, l.tag.TypeForKey("hc")); cycle != "" {
		return cycle, strconv.FormatBool(strings.HasPrefix(cycle, "h1"))
	}
	return l.fact("hourCycle", hour12), hour12
}

func (l *Locale) datePattern(o DateOptions, hour12 string) string {
	if o.hasStyle() {
		return l.fact("style", o.DateStyle, o.TimeStyle, hour12)
	}
	timePattern := func(weekday string) string {
		return l.fact("time", weekday, o.DayPeriod, o.Hour, o.Minute, o.Second, hour12, o.TimeZoneName)
	}
	if o.hasTime() && !o.hasDate() && o.Era == "" {
		return timePattern(o.Weekday)
	}
	date, clock := l.fact("date", o.Weekday, o.Era, o.Year, o.Month, o.Day), "{timeZoneName}"
	if o.hasTime() {
		clock = timePattern("")
	} else if o.TimeZoneName == "" {
		return date
	}
	if date == "" || clock == "" {
		return ""
	}
	return strings.Replace(strings.Replace(l.fact("join", o.Weekday, o.Month), "{date}", date, 1), "{time}", clock, 1)
}

// Locale returns the locale, with the calendar and the digits that the options chose.
func (f *DateFormat) Locale() *Locale { return f.locale }

// Names returns the words that a field of the layout chooses from, or nil for
// a number. Months start with January, weekdays with Sunday, and day periods with hour 0.
func (f *DateFormat) Names(field Part) []string {
	if !strings.HasPrefix(field.Value, "#") {
		return nil
	}
	return strings.Split(f.locale.fact("names", field.Value), "|")
}

// Format writes t. Node.js gives a plain space here where Parts has a narrow one.
func (f *DateFormat) Format(t time.Time) string {
	return strings.ReplaceAll(f.Parts(t).String(), "\u202f", " ")
}

// Parts writes t, in its own zone, piece by piece.
func (f *DateFormat) Parts(t time.Time) Parts {
	parts := slices.Clone(f.Layout)
	date := f.locale.dayOf(t)
	for i, field := range parts {
		if field.Type != literal {
			parts[i].Value = f.field(t, date, field)
		}
	}
	return parts
}

func (f *DateFormat) field(t time.Time, date day, field Part) string {
	var value, index int
	switch field.Type {
	case "timeZoneName":
		return f.locale.ZoneName(t, f.zoneStyle)
	case "fractionalSecond":
		digits, _ := strconv.Atoi(field.Value)
		return f.locale.Digits(t.Format(".000")[1 : 1+digits])
	case "era":
		index = date.era
	case "year":
		value = date.year
	case "month":
		value, index = date.month, date.month-1
	case "weekday":
		index = int(t.Weekday())
	case "dayPeriod":
		index = t.Hour()
	case "day":
		value = date.day
	case "hour":
		value = onCycle(t.Hour(), f.HourCycle)
	case "minute":
		value = t.Minute()
	case "second":
		value = t.Second()
	}
	if names := f.Names(field); names != nil {
		return names[index]
	}
	if field.Value == "2" {
		return f.locale.Digits(fmt.Sprintf("%02d", value%100))
	}
	return f.locale.Digits(strconv.Itoa(value))
}

func onCycle(hour int, cycle string) int {
	switch cycle {
	case "h11":
		return hour % 12
	case "h12":
		return (hour+11)%12 + 1
	case "h24":
		return (hour+23)%24 + 1
	}
	return hour
}
