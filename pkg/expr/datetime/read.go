package datetime

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
)

// Reader reads dates from text and from fields.
type Reader struct {
	// Zone is where text without an offset is read, and the zone of the result.
	Zone *time.Location
	// KeepOffset leaves the result in the zone that the text names, if it names one.
	KeepOffset bool
	// Now is asked only for input that names no year, such as "10:30".
	Now func() time.Time
}

// Any reads text as n8n reads a date field: as ISO 8601, an HTTP or mail
// date, or SQL; failing those, as JavaScript's Date does.
func (r Reader) Any(text string) (time.Time, error) {
	text = strings.TrimSpace(text)
	for _, read := range [...]func(string) (time.Time, error){r.ISO, r.HTTP, r.RFC2822, r.SQL} {
		if t, err := read(text); err == nil {
			return t, nil
		}
	}
	t, err := ParseNative(text)
	return t.In(r.Zone), err
}

const (
	zoneNamePattern = `[A-Za-z_][\w+-]*(?:/[\w+-]+){0,2}`
	offsetPattern   = `(?P<offset>[Zz]|[+-]\d\d(?::?\d\d)?)`
	clockPattern    = `(?P<hour>\d\d)(?::?(?P<minute>\d\d)(?::?(?P<second>\d\d)(?:[.,](?P<fraction>\d{1,30}))?)?)?`
	isoTimePattern  = clockPattern + offsetPattern + `?(?:\[(?P<zone>` + zoneNamePattern + `)\])?`
	isoTimeSuffix   = `(?:[Tt]` + isoTimePattern + `)?`
	sqlTimePattern  = clockPattern + ` ?(?:` + offsetPattern + `|(?P<zone>` + zoneNamePattern + `))?`
	monthPattern    = `(?P<monthName>Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)`
	weekdayPattern  = `(?P<weekdayName>Mon|Tue|Wed|Thu|Fri|Sat|Sun)`
	fullClock       = `(?P<hour>\d\d):(?P<minute>\d\d):(?P<second>\d\d)`
)

// syntax is a family of date forms. The names of a pattern's groups say what they hold.
type syntax struct {
	name     string
	patterns func() []*regexp.Regexp
}

// lazyPatterns compiles patterns for whole texts on first use, to keep start-up quick.
func lazyPatterns(sources ...string) func() []*regexp.Regexp {
	return sync.OnceValue(func() []*regexp.Regexp {
		patterns := make([]*regexp.Regexp, len(sources))
		for i, source := range sources {
			patterns[i] = regexp.MustCompile("^(?:" + source + ")$")
		}
		return patterns
	})
}

var (
	isoSyntax = syntax{"ISO 8601", lazyPatterns(
		`(?P<year>[+-]\d{6}|\d{4})(?:-?(?P<month>\d\d)(?:-?(?P<day>\d\d))?)?`+isoTimeSuffix,
		`(?P<weekYear>\d{4})-?W(?P<weekNumber>\d\d)(?:-?(?P<weekday>\d))?`+isoTimeSuffix,
		`(?P<year>\d{4})-?(?P<ordinal>\d{3})`+isoTimeSuffix,
		isoTimePattern,
	)}
	sqlSyntax = syntax{"SQL", lazyPatterns(
		`(?P<year>\d{4})-(?P<month>\d\d)-(?P<day>\d\d)(?: `+sqlTimePattern+`)?`,
		sqlTimePattern,
	)}
	mailSyntax = syntax{"RFC 2822", lazyPatterns(
		`(?:` + weekdayPattern + `, )?(?P<day>\d\d?) ` + monthPattern + ` (?P<shortYear>\d{2,4}) ` +
			`(?P<hour>\d\d):(?P<minute>\d\d)(?::(?P<second>\d\d))? (?P<offset>UT|GMT|[ECMP][SD]T|[Zz]|[+-]\d{4})`,
	)}
	httpSyntax = syntax{"HTTP", lazyPatterns(
		weekdayPattern+`, (?P<day>\d\d) `+monthPattern+` (?P<year>\d{4}) `+fullClock+` (?P<offset>GMT)`,
		weekdayPattern+`[a-z]*day, (?P<day>\d\d)-`+monthPattern+`-(?P<shortYear>\d\d) `+fullClock+` (?P<offset>GMT)`,
		weekdayPattern+` `+monthPattern+` [ ]?(?P<day>\d\d?) `+fullClock+` (?P<year>\d{4})(?P<utc>)`,
	)}
	mailComment = regexp.MustCompile(`\([^()]*\)`)
)

// ISO reads ISO 8601: a calendar, week or ordinal date, a time, or both.
func (r Reader) ISO(text string) (time.Time, error) { return r.read(isoSyntax, text) }

// SQL reads a date, a time or both, as databases write them.
func (r Reader) SQL(text string) (time.Time, error) { return r.read(sqlSyntax, text) }

// HTTP reads the three forms of date that HTTP allows.
func (r Reader) HTTP(text string) (time.Time, error) { return r.read(httpSyntax, text) }

// RFC2822 reads the date of a mail header.
func (r Reader) RFC2822(text string) (time.Time, error) {
	return r.read(mailSyntax, strings.Join(strings.Fields(mailComment.ReplaceAllString(text, " ")), " "))
}

func (r Reader) read(s syntax, text string) (time.Time, error) {
	for _, pattern := range s.patterns() {
		if match := pattern.FindStringSubmatch(text); match != nil {
			return r.fromGroups(pattern.SubexpNames(), match)
		}
	}
	return time.Time{}, unparsable(text, s.name)
}

func unparsable(text, form string) error {
	return &InvalidError{"unparsable", fmt.Sprintf("\"%.100s\" does not have the form %s", text, form)}
}

func (r Reader) fromGroups(names, values []string) (time.Time, error) {
	fields := Fields{}
	var named, offset *time.Location
	for i, value := range values {
		switch name := names[i]; {
		case name == "utc":
			offset = time.UTC
		case name == "" || value == "":
		case name == "offset":
			offset = offsetZone(value)
		case name == "zone":
			var err error
			if named, err = LoadZone(value); err != nil {
				return time.Time{}, err
			}
		case name == "fraction":
			fields[Millisecond] = fractionMillis(value)
		case name == "shortYear":
			fields[Year] = fullYear(number(value), lastShortYear)
		case name == "monthName":
			fields[Month] = monthNumber(value)
		case name == "weekdayName":
			fields[Weekday] = strings.Index("MonTueWedThuFriSatSun", value)/3 + 1
		default:
			fields[Field(name)] = number(value)
		}
	}
	return r.fromFieldsIn(fields, named, offset)
}

// fromFieldsIn is FromFields for text that may have named its own zone or offset. With both, the offset fixes the moment.
func (r Reader) fromFieldsIn(fields Fields, named, offset *time.Location) (time.Time, error) {
	t, err := Reader{Zone: cmp.Or(offset, named, r.Zone), Now: r.Now}.FromFields(fields)
	if r.KeepOffset {
		return t.In(cmp.Or(named, offset, r.Zone)), err
	}
	return t.In(r.Zone), err
}

// lastShortYear is the last two-digit year that Luxon reads as of this century.
const lastShortYear = 60

func fullYear(year, lastOfThisCentury int) int {
	switch {
	case year > 99:
		return year
	case year > lastOfThisCentury:
		return 1900 + year
	}
	return 2000 + year
}

func fractionMillis(digits string) int { return number((digits + "00")[:3]) }

// monthNumber returns the month whose English name starts like word, or 0.
func monthNumber(word string) int {
	months := []string{"jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"}
	return slices.Index(months, strings.ToLower(word[:min(len(word), 3)])) + 1
}

// abbreviationOffset knows the zone abbreviations that mail headers and JavaScript allow.
func abbreviationOffset(word string) (seconds int, ok bool) {
	switch strings.ToUpper(word) {
	case "Z", "UT", "UTC", "GMT":
		return 0, true
	case "EDT":
		return -4 * 3600, true
	case "EST", "CDT":
		return -5 * 3600, true
	case "CST", "MDT":
		return -6 * 3600, true
	case "MST", "PDT":
		return -7 * 3600, true
	case "PST":
		return -8 * 3600, true
	}
	return 0, false
}

// offsetZone reads an abbreviation, or an offset such as +5, +05, +0530 or +5:30.
func offsetZone(text string) *time.Location {
	if seconds, ok := abbreviationOffset(text); ok {
		return FixedZone(seconds)
	}
	hours, minutes, split := strings.Cut(text[1:], ":")
	if cut := len(hours) - 2; !split && cut > 0 {
		hours, minutes = hours[:cut], hours[cut:]
	}
	return FixedZone(offsetSeconds(text[:1], hours, minutes))
}
