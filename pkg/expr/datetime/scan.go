package datetime

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/belay-engine/belay/pkg/expr/locale"
)

// maxFormatLength bounds the pattern that a format compiles to.
const maxFormatLength = 1000

// maxScanners bounds how many compiled formats are kept.
const maxScanners = 256

// Scanners reads dates by Luxon formats, and keeps the formats that it has
// compiled. The zero value is ready, and safe for concurrent use.
type Scanners struct {
	mu       sync.Mutex
	compiled map[[2]string]*scanner
}

// Scan reads text that matches a format from end to end.
func (s *Scanners) Scan(r Reader, text, format string, l *locale.Locale) (time.Time, error) {
	found, err := s.find(format, l)
	if err != nil {
		return time.Time{}, err
	}
	return found.scan(r, text)
}

func (s *Scanners) find(format string, l *locale.Locale) (*scanner, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	key := [2]string{format, l.String()}
	if known := s.compiled[key]; known != nil {
		return known, nil
	}
	created, err := newScanner(format, l)
	if err != nil {
		return nil, err
	}
	if s.compiled == nil || len(s.compiled) == maxScanners {
		s.compiled = map[[2]string]*scanner{}
	}
	s.compiled[key] = created
	return created, nil
}

// scanner is one compiled format.
type scanner struct {
	format  string
	pattern *regexp.Regexp
	// captures has an entry for each of the pattern's groups.
	captures []capture
}

// capture is the pattern of one token, and what its text means.
type capture struct {
	pattern string
	store   func(*scanned, string)
}

// scanned is what a text has said so far.
type scanned struct {
	fields                         Fields
	zone, offset                   *time.Location
	err                            error
	twelveHour, hasHalf, afterNoon bool
	beforeEra                      bool
}

func newScanner(format string, l *locale.Locale) (*scanner, error) {
	if len(format) > maxFormatLength {
		return nil, fmt.Errorf("a date format can have at most %d characters", maxFormatLength)
	}
	s := &scanner{format: format}
	var pattern strings.Builder
	for _, token := range splitFormat(format) {
		captures, err := capturesOf(token, l)
		if err != nil {
			return nil, err
		}
		for _, c := range captures {
			pattern.WriteString("(" + c.pattern + ")")
		}
		s.captures = append(s.captures, captures...)
	}
	var err error
	s.pattern, err = regexp.Compile("(?i)^" + pattern.String() + "$")
	return s, err
}

func (s *scanner) scan(r Reader, text string) (time.Time, error) {
	match := s.pattern.FindStringSubmatch(text)
	if match == nil {
		return time.Time{}, unparsable(text, "format "+s.format)
	}
	found := scanned{fields: Fields{}}
	for i, c := range s.captures {
		if c.store != nil {
			c.store(&found, match[i+1])
		}
	}
	switch {
	case found.err != nil:
		return time.Time{}, found.err
	case found.hasHalf && !found.twelveHour && found.fields.hasAny(Hour):
		return time.Time{}, errors.New("a format cannot have both a 24-hour clock (H) and AM or PM (a)")
	case found.hasHalf && found.twelveHour && found.fields[Hour] <= 12:
		found.fields[Hour] = onClock24(found.fields[Hour], found.afterNoon)
	}
	if found.beforeEra {
		found.fields[Year] *= -1
	}
	return r.fromFieldsIn(found.fields, found.zone, found.offset)
}

func capturesOf(t token, l *locale.Locale) ([]capture, error) {
	if t.literal {
		return []capture{literalCapture(t.text)}, nil
	}
	if c, ok := numberCapture(t.text); ok {
		return []capture{c}, nil
	}
	options, isPreset := Preset(t.text)
	var only string
	if !isPreset {
		if options, only = wordToken(t.text); only == "" {
			return []capture{literalCapture(t.text)}, nil
		}
	}
	format, err := l.DateFormat(options)
	if err != nil {
		return nil, err
	}
	var captures []capture
	for _, part := range format.Layout {
		if isPreset || part.Type == only {
			captures = append(captures, partCapture(format, part))
		}
	}
	return captures, nil
}

var anySpace = strings.NewReplacer(" ", `[\t\pZ]`, "\u00a0", `[\t\pZ]`, "\u202f", `[\t\pZ]`)

func literalCapture(text string) capture {
	return capture{pattern: anySpace.Replace(regexp.QuoteMeta(strings.ToValidUTF8(text, "\ufffd")))}
}

func partCapture(format *locale.DateFormat, part locale.Part) capture {
	if names := format.Names(part); names != nil {
		return wordCapture(part.Type, names)
	}
	token := map[string]string{"year": "yyyy", "month": "M", "day": "d", "hour": "H", "minute": "m", "second": "s", "timeZoneName": "ZZ"}[part.Type]
	if token == "H" && strings.HasPrefix(format.HourCycle, "h1") {
		token = "h"
	}
	if c, ok := numberCapture(token); ok {
		return c
	}
	return literalCapture(part.Value)
}

var withoutMarks = strings.NewReplacer(".", "", " ", "", "\u00a0", "", "\u202f", "")

// wordCapture matches one of some names, with or without their full stops.
func wordCapture(kind string, names []string) capture {
	patterns := make([]string, len(names))
	for i, name := range names {
		patterns[i] = strings.ReplaceAll(literalCapture(name).pattern, `\.`, `\.?`)
	}
	return capture{strings.Join(patterns, "|"), func(s *scanned, text string) {
		index := slices.IndexFunc(names, func(name string) bool {
			return strings.EqualFold(withoutMarks.Replace(name), withoutMarks.Replace(text))
		})
		switch kind {
		case "month":
			s.fields[Month] = index + 1
		case "weekday":
			s.fields[Weekday] = (index+6)%7 + 1
		case "dayPeriod":
			s.hasHalf, s.afterNoon = true, index >= 12
		case "era":
			s.beforeEra = index == 0
		}
	}}
}

func digitsCapture(field Field, count string) capture {
	return capture{`\d{` + count + `}`, func(s *scanned, text string) { s.fields[field] = number(text) }}
}

func shortYearCapture(field Field) capture {
	return capture{`\d{2,4}`, func(s *scanned, text string) { s.fields[field] = fullYear(number(text), lastShortYear) }}
}

func numberCapture(token string) (capture, bool) {
	oneOrTwo, oneOrThree := "1,2", "1,3"
	if len(token) > 1 {
		oneOrTwo, oneOrThree = "2", "3"
	}
	var c capture
	switch token {
	case "y":
		c = digitsCapture(Year, "1,6")
	case "yy":
		c = shortYearCapture(Year)
	case "yyyy":
		c = digitsCapture(Year, "4")
	case "yyyyy":
		c = digitsCapture(Year, "4,6")
	case "yyyyyy":
		c = digitsCapture(Year, "6")
	case "kk":
		c = shortYearCapture(WeekYear)
	case "kkkk":
		c = digitsCapture(WeekYear, "4")
	case "q", "qq":
		c = capture{`\d{` + oneOrTwo + `}`, func(s *scanned, text string) { s.fields[Month] = 3*number(text) - 2 }}
	case "M", "MM", "L", "LL":
		c = digitsCapture(Month, oneOrTwo)
	case "W", "WW":
		c = digitsCapture(WeekNumber, oneOrTwo)
	case "d", "dd":
		c = digitsCapture(Day, oneOrTwo)
	case "o", "ooo":
		c = digitsCapture(Ordinal, oneOrThree)
	case "E", "c":
		c = digitsCapture(Weekday, "1")
	case "H", "HH":
		c = digitsCapture(Hour, oneOrTwo)
	case "h", "hh":
		c = capture{`\d{` + oneOrTwo + `}`, func(s *scanned, text string) { s.fields[Hour], s.twelveHour = number(text), true }}
	case "m", "mm":
		c = digitsCapture(Minute, oneOrTwo)
	case "s", "ss":
		c = digitsCapture(Second, oneOrTwo)
	case "S", "SSS":
		c = digitsCapture(Millisecond, oneOrThree)
	case "u", "uu", "uuu":
		pattern := [...]string{1: `\d{1,9}`, 2: `\d\d?`, 3: `\d`}[len(token)]
		c = capture{pattern, func(s *scanned, text string) { s.fields[Millisecond] = fractionMillis(text) }}
	case "Z", "ZZ":
		c = capture{`[+-]\d\d?(?::\d\d)?`, storeOffset}
	case "ZZZ":
		c = capture{`[+-]\d\d?(?:\d\d)?`, storeOffset}
	case "z":
		c = capture{`[\w+/:-]+?`, func(s *scanned, text string) { s.zone, s.err = LoadZone(text) }}
	}
	return c, c.store != nil
}

func storeOffset(s *scanned, text string) { s.offset = offsetZone(text) }
