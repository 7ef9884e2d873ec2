package datetime

import (
	"strings"
	"time"

	"github.com/belay-engine/belay/pkg/expr/locale"
)

const (
	numeric = "numeric"
	short   = "short"
	long    = "long"
	narrow  = "narrow"
)

// Preset returns the layout of a token that stands for a whole date (D), time (t, T) or both (f, F).
// The token's length, from one to four, is the level of detail.
func Preset(token string) (locale.DateOptions, bool) {
	var o locale.DateOptions
	letter, detail := token[:1], len(token)-1
	if detail > 3 || !strings.ContainsAny(letter, "DtTfF") {
		return o, false
	}
	if strings.ContainsAny(letter, "DfF") {
		o.Year, o.Day = numeric, numeric
		o.Month = [...]string{numeric, short, long, long}[detail]
		o.Weekday = [...]string{3: long}[detail]
	}
	if letter != "D" {
		o.Hour, o.Minute = numeric, numeric
		o.TimeZoneName = [...]string{2: short, 3: long}[detail]
	}
	if letter == "F" || detail > 0 && strings.EqualFold(letter, "t") {
		o.Second = numeric
	}
	if letter == "T" {
		o.HourCycle = "h23"
	}
	return o, true
}

// wordToken returns a layout that holds the word for a token such as MMMM, and that part's type.
// M and E give the form that a word has within a date; L and c give it as it stands alone.
func wordToken(token string) (o locale.DateOptions, kind string) {
	width := [...]string{3: short, 4: long, 5: narrow, 6: ""}[min(len(token), 6)]
	switch letter := token[0]; {
	case token == "a":
		return locale.DateOptions{Hour: numeric, HourCycle: "h12"}, "dayPeriod"
	case token == "G":
		return locale.DateOptions{Era: short}, "era"
	case token == "GG":
		return locale.DateOptions{Era: long}, "era"
	case token == "GGGGG":
		return locale.DateOptions{Era: narrow}, "era"
	case width == "":
	case letter == 'L':
		return locale.DateOptions{Month: width}, "month"
	case letter == 'M':
		return locale.DateOptions{Month: width, Day: numeric}, "month"
	case letter == 'c':
		return locale.DateOptions{Weekday: width}, "weekday"
	case letter == 'E':
		return locale.DateOptions{Weekday: width, Month: long, Day: numeric}, "weekday"
	}
	return o, ""
}

// writtenByParts reports whether Luxon assembles t's text itself, because Intl has no zone of that offset.
// Such text keeps its narrow spaces, and names the zone as Luxon does.
func writtenByParts(t time.Time) bool {
	return IsFixed(t.Location()) && (Offset(t) == 0 || Offset(t)%3600 != 0)
}

// Localized is Luxon's toLocaleString.
func Localized(t time.Time, o locale.DateOptions, l *locale.Locale) (string, error) {
	if writtenByParts(t) {
		parts, err := LocalizedParts(t, o, l)
		return parts.String(), err
	}
	format, err := l.DateFormat(o)
	if err != nil {
		return "", err
	}
	return format.Format(t), nil
}

// LocalizedParts is Luxon's toLocaleParts.
func LocalizedParts(t time.Time, o locale.DateOptions, l *locale.Locale) (locale.Parts, error) {
	format, err := l.DateFormat(o)
	if err != nil {
		return nil, err
	}
	parts := format.Parts(t)
	for i, part := range parts {
		if part.Type == "timeZoneName" && writtenByParts(t) {
			parts[i].Value = t.Location().String()
		}
	}
	return parts, nil
}
