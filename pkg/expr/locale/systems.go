package locale

import (
	"cmp"
	"fmt"
	"strings"
	"time"
)

// The calendar and the numbering system that every locale can be asked for, beside its own.
const (
	gregorian = "gregory"
	latin     = "latn"
)

// Calendar names the calendar that the locale writes dates in.
func (l *Locale) Calendar() string { return cmp.Or(l.calendar, l.fact("calendar")) }

// NumberingSystem names the digits that the locale writes.
func (l *Locale) NumberingSystem() string { return cmp.Or(l.numbering, l.fact("numberingSystem")) }

// in returns the locale with another calendar or numbering system. An empty name changes nothing.
func (l *Locale) in(calendar, numbering string) (*Locale, error) {
	switch {
	case calendar == "" && numbering == "":
		return l, nil
	case calendar != "" && calendar != gregorian && calendar != l.fact("calendar"):
		return nil, fmt.Errorf("the calendar %.20q in the locale %s %w", calendar, l, ErrUnsupported)
	case numbering != "" && numbering != latin && numbering != l.fact("numberingSystem"):
		return nil, fmt.Errorf("the numbering system %.20q in the locale %s %w", numbering, l, ErrUnsupported)
	}
	changed := *l
	changed.calendar, changed.numbering = cmp.Or(calendar, l.calendar), cmp.Or(numbering, l.numbering)
	return &changed, nil
}

// Digits writes the Latin digits of a text in the locale's own.
func (l *Locale) Digits(text string) string {
	if l.IsEnglish() || l.NumberingSystem() == latin {
		return text
	}
	numerals := []rune(l.fact("numerals"))
	return strings.Map(func(r rune) rune {
		if r >= '0' && r <= '9' {
			return numerals[r-'0']
		}
		return r
	}, text)
}

// day is a date in a locale's calendar. Its year counts from 1 in each era, of which the present is 1.
type day struct{ era, year, month, day int }

func (l *Locale) dayOf(t time.Time) day {
	const buddhistYears = 543
	switch l.Calendar() {
	case "buddhist":
		return day{1, t.Year() + buddhistYears, int(t.Month()), t.Day()}
	case "persian":
		return persianDay(t)
	}
	return day{min(max(t.Year(), 0), 1), max(t.Year(), 1-t.Year()), int(t.Month()), t.Day()}
}

// persianDay follows the arithmetic calendar, which has 8 leap years in every 33.
// Its first six months have 31 days, and the others 30.
func persianDay(t time.Time) day {
	const firstHalf = 6 * 31
	newYear := func(year int) time.Time {
		return time.Date(622, time.March, 21+365*(year-1)+(8*year+21)/33, 0, 0, 0, 0, time.UTC)
	}
	date, year := time.Date(t.Year(), t.Month(), t.Day(), 0, 0, 0, 0, time.UTC), t.Year()-621
	if date.Before(newYear(year)) {
		year--
	}
	days := int(date.Sub(newYear(year)).Hours() / 24)
	if days < firstHalf {
		return day{1, year, days/31 + 1, days%31 + 1}
	}
	return day{1, year, (days-firstHalf)/30 + 7, (days-firstHalf)%30 + 1}
}
