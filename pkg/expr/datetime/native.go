package datetime

import (
	"fmt"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"
)

var (
	nativeISO = lazyPatterns(`(\d{4}|[+-]\d{6})(?:-(\d\d)(?:-(\d\d))?)?` +
		`(?:[Tt](\d\d):(\d\d)(?::(\d\d)(?:\.(\d+))?)?([Zz]|[+-](?:[01]\d|2[0-3]):?[0-5]\d)?)?`)
	// The pieces of a free-form date, each at the start of what remains.
	looseClock  = regexp.MustCompile(`^(\d+):(\d+)(?::(\d+)(?:\.(\d+))?)?`)
	looseOffset = regexp.MustCompile(`^[+-](?:\d\d?:\d\d?|\d{1,4})`)
	looseWord   = regexp.MustCompile(`^[^\x00-@\pZ]+`)
	looseNumber = regexp.MustCompile(`^(\d{1,9})-?`)
)

// ParseNative reads text as JavaScript's Date does in Node.js, on a machine whose zone is UTC.
// Beyond ISO 8601 it takes forms such as "March 9, 2024 3:15 PM EST" and "3/9/2024".
func ParseNative(text string) (time.Time, error) {
	if isStamp(text) {
		if t, err := time.Parse(time.RFC3339, text); err == nil {
			return t, nil
		}
	}
	return parseAnyNative(text)
}

// isStamp reports whether text has the outline of what toISOString writes, with or without its
// milliseconds. Most dates in data have, and Go reads those as JavaScript does, with no regular expression.
func isStamp(text string) bool {
	const seconds, millis = len("2006-01-02T15:04:05Z"), len("2006-01-02T15:04:05.000Z")
	return (len(text) == seconds || len(text) == millis && text[seconds-1] == '.') && text[len(text)-1] == 'Z'
}

func parseAnyNative(text string) (time.Time, error) {
	date := looseDate{zone: time.UTC}
	if !date.readISO(text) && !date.readLoose(text) || !date.valid() {
		return time.Time{}, fmt.Errorf("%.100q is not a date", text)
	}
	wall := time.Date(date.year, time.Month(date.month), date.day, date.hour, date.minute, date.second, date.millis*1e6, date.zone)
	return FromMillis(float64(wall.UnixMilli()), time.UTC)
}

// looseDate collects what a text says, in whatever order it comes.
type looseDate struct {
	year, month, day             int
	hour, minute, second, millis int
	zone                         *time.Location

	numbers           []int
	hasClock, hasZone bool
}

func (d *looseDate) readISO(text string) bool {
	m := nativeISO()[0].FindStringSubmatch(text)
	if m == nil {
		return false
	}
	d.year, d.month, d.day = number(m[1]), 1, 1
	if m[2] != "" {
		d.month = number(m[2])
	}
	if m[3] != "" {
		d.day = number(m[3])
	}
	d.setClock(m[4:8])
	if m[8] != "" {
		d.zone = offsetZone(m[8])
	}
	return true
}

func (d *looseDate) setClock(parts []string) {
	d.hour, d.minute, d.second = number(parts[0]), number(parts[1]), number(parts[2])
	d.millis, d.hasClock = fractionMillis(parts[3]+"0"), true
}

func (d *looseDate) readLoose(text string) bool {
	for text != "" {
		length := d.readPiece(text)
		if length == 0 {
			return false
		}
		text = text[length:]
	}
	return d.placeNumbers()
}

// readPiece takes in the start of text and returns its length, or 0 if it spoils the date.
func (d *looseDate) readPiece(text string) int {
	if m := looseClock.FindStringSubmatch(text); m != nil && !d.hasClock {
		// Only a zone may touch the time, so "3:00pm" is no date.
		if next := looseWord.FindString(text[len(m[0]):]); next != "" && !strings.EqualFold(next, "z") {
			return 0
		}
		d.setClock(m[1:])
		return len(m[0])
	}
	if m := looseNumber.FindStringSubmatch(text); m != nil {
		if d.numbers = append(d.numbers, number(m[1])); len(d.numbers) > 3 {
			return 0
		}
		return len(m[0])
	}
	if offset := looseOffset.FindString(text); offset != "" && (d.hasClock || d.hasZone) {
		d.zone = offsetZone(offset)
		return len(offset)
	}
	if word := looseWord.FindString(text); word != "" {
		touchesNumber := looseNumber.MatchString(text[len(word):])
		if _, isZone := abbreviationOffset(word); !d.readWord(word) || touchesNumber && !isZone && monthNumber(word) == 0 {
			return 0
		}
		if monthNumber(word) > 0 && strings.HasPrefix(text[len(word):], "-") {
			return len(word) + 1
		}
		return len(word)
	}
	if text[0] == '(' {
		comment, _, _ := strings.Cut(text, ")")
		return min(len(comment)+1, len(text))
	}
	if d.started() && strings.ContainsRune("+-)", rune(text[0])) {
		return 0
	}
	_, size := utf8.DecodeRuneInString(text)
	return size
}

func (d *looseDate) started() bool { return d.hasClock || len(d.numbers) > 0 }

// readWord ignores an unknown word, such as a weekday, only before the first number.
func (d *looseDate) readWord(word string) bool {
	afternoon := strings.EqualFold(word, "pm")
	if d.hasClock && (afternoon || strings.EqualFold(word, "am")) {
		wasValid := d.hour <= 12
		d.hour = onClock24(d.hour, afternoon)
		return wasValid
	}
	if month := monthNumber(word); month > 0 {
		d.month = month
		return true
	}
	if seconds, ok := abbreviationOffset(word); ok && d.started() {
		d.zone, d.hasZone = FixedZone(seconds), true
		return true
	}
	return !d.started()
}

func onClock24(hour int, afternoon bool) int {
	if afternoon {
		return hour%12 + 12
	}
	return hour % 12
}

// placeNumbers decides which number is which: the year comes first only if it cannot be a day.
func (d *looseDate) placeNumbers() bool {
	n := [3]int{1, 1, 1}
	copy(n[:], d.numbers)
	yearFirst := n[0] < 1 || n[0] > 31
	switch named := d.month > 0; {
	case named && yearFirst:
		d.year, d.day = n[0], n[1]
	case named:
		d.day, d.year = n[0], n[1]
	case yearFirst:
		d.year, d.month, d.day = n[0], n[1], n[2]
	default:
		d.month, d.day, d.year = n[0], n[1], n[2]
	}
	d.year = fullYear(d.year, 49)
	return len(d.numbers) > 0
}

func (d *looseDate) valid() bool {
	endOfDay := d.hour == 24 && d.minute == 0 && d.second == 0 && d.millis == 0
	return d.year <= maxYear && d.month >= 1 && d.month <= 12 && d.day >= 1 && d.day <= 31 &&
		(d.hour < 24 || endOfDay) && d.minute < 60 && d.second < 60
}
