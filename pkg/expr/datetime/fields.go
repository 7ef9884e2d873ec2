package datetime

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

// Field names a part of a date, as Luxon does.
type Field string

// The parts from which a date can be built.
const (
	Year        Field = "year"
	Month       Field = "month"
	Day         Field = "day"
	Ordinal     Field = "ordinal"
	WeekYear    Field = "weekYear"
	WeekNumber  Field = "weekNumber"
	Weekday     Field = "weekday"
	Hour        Field = "hour"
	Minute      Field = "minute"
	Second      Field = "second"
	Millisecond Field = "millisecond"
)

// Fields are some parts of a date.
type Fields map[Field]int

// InvalidError is why input makes no date. Reason is Luxon's invalidReason.
type InvalidError struct{ Reason, Explanation string }

func (e *InvalidError) Error() string { return e.Explanation }

// ErrOutOfRange is a date that JavaScript cannot hold.
var ErrOutOfRange = &InvalidError{"invalid input", "the date is out of range"}

// maxMillis is how far from 1970 a JavaScript date can be.
const (
	maxMillis = 8.64e15
	maxYear   = 275760
)

// FromMillis returns the date some milliseconds after the start of 1970.
func FromMillis(millis float64, zone *time.Location) (time.Time, error) {
	if millis >= -maxMillis && millis <= maxMillis {
		return time.UnixMilli(int64(millis)).In(zone), nil
	}
	return time.Time{}, ErrOutOfRange
}

// Get returns one part of t. Weeks are ISO weeks, and Monday is weekday 1.
func Get(t time.Time, field Field) int {
	switch field {
	case Year:
		return t.Year()
	case Month:
		return int(t.Month())
	case Day:
		return t.Day()
	case Ordinal:
		return t.YearDay()
	case WeekYear:
		year, _ := t.ISOWeek()
		return year
	case WeekNumber:
		_, week := t.ISOWeek()
		return week
	case Weekday:
		return (int(t.Weekday())+6)%7 + 1
	case Hour:
		return t.Hour()
	case Minute:
		return t.Minute()
	case Second:
		return t.Second()
	}
	return t.Nanosecond() / 1e6
}

func (f Fields) hasAny(fields ...Field) bool {
	return slices.ContainsFunc(fields, func(field Field) bool {
		_, ok := f[field]
		return ok
	})
}

// calendar returns the fields, largest first, of the way in which f names a day.
func (f Fields) calendar() ([]Field, error) {
	byMonth, byWeek := f.hasAny(Month, Day), f.hasAny(WeekYear, WeekNumber)
	switch {
	case byWeek && f.hasAny(Year, Month, Day, Ordinal), byMonth && f.hasAny(Ordinal):
		return nil, errors.New("a date is named by its month and day, its week, or its ordinal, not by a mix")
	case byWeek, f.hasAny(Weekday) && !f.hasAny(Year, Month, Day, Ordinal):
		return []Field{WeekYear, WeekNumber, Weekday, Hour, Minute, Second, Millisecond}, nil
	case f.hasAny(Ordinal):
		return []Field{Year, Ordinal, Hour, Minute, Second, Millisecond}, nil
	}
	return []Field{Year, Month, Day, Hour, Minute, Second, Millisecond}, nil
}

// wall builds a time from the fields of one calendar. A value past its range carries over.
func (f Fields) wall() time.Time {
	year, month, day := f[Year], f[Month], f[Day]
	switch {
	case f.hasAny(WeekYear):
		year, month = f[WeekYear], 1
		firstMonday := 5 - Get(time.Date(year, 1, 4, 0, 0, 0, 0, time.UTC), Weekday)
		day = firstMonday + (f[WeekNumber]-1)*7 + f[Weekday] - 1
	case f.hasAny(Ordinal):
		month, day = 1, f[Ordinal]
	}
	seconds, millis := f[Second]+f[Millisecond]/1000, f[Millisecond]%1000
	return time.Date(year, time.Month(month), day, f[Hour], f[Minute], seconds, millis*1e6, time.UTC)
}

// limits returns the least and the greatest value of a field, given the larger fields.
func (f Fields) limits(field Field) (low, high int) {
	switch field {
	case Year, WeekYear:
		return -maxYear, maxYear
	case Month:
		return 1, 12
	case Day:
		return 1, daysIn(f[Year], f[Month])
	case Ordinal:
		return 1, 337 + daysIn(f[Year], 2)
	case WeekNumber:
		return 1, Get(time.Date(f[WeekYear], 12, 28, 0, 0, 0, 0, time.UTC), WeekNumber)
	case Weekday:
		return 1, 7
	case Hour:
		if f[Minute] == 0 && f[Second] == 0 && f[Millisecond] == 0 {
			return 0, 24
		}
		return 0, 23
	case Millisecond:
		return 0, 999
	}
	return 0, 59
}

func daysIn(year, month int) int {
	return time.Date(year, time.Month(month)+1, 0, 0, 0, 0, 0, time.UTC).Day()
}

// FromFields builds a date. Fields larger than those given are today's, and smaller ones are at their least.
func (r Reader) FromFields(given Fields) (time.Time, error) {
	calendar, err := given.calendar()
	if err != nil {
		return time.Time{}, err
	}
	all, started := make(Fields, len(calendar)), false
	var now time.Time
	if !given.hasAny(calendar[0]) {
		now = r.Now().In(r.Zone)
	}
	for _, field := range calendar {
		switch value, ok := given[field]; {
		case ok:
			all[field], started = value, true
		case started:
			all[field], _ = all.limits(field)
		default:
			all[field] = Get(now, field)
		}
	}
	for _, field := range calendar {
		if low, high := all.limits(field); all[field] < low || all[field] > high {
			return time.Time{}, &InvalidError{"unit out of range", fmt.Sprintf("the %s cannot be %d", field, all[field])}
		}
	}
	t := FromWall(all.wall(), r.Zone)
	if weekday, ok := given[Weekday]; ok && given.hasAny(Year, Month, Day) && weekday != Get(t, Weekday) {
		return time.Time{}, &InvalidError{"mismatched weekday", fmt.Sprintf("%s is not weekday %d", ISO(t), weekday)}
	}
	return t, nil
}

// Set changes some fields of t. Values past their range carry over, but a day
// that is not given stays within its month.
func Set(t time.Time, given Fields) (time.Time, error) {
	calendar, err := given.calendar()
	if err != nil {
		return time.Time{}, err
	}
	if given.hasAny(Weekday) {
		calendar, _ = Fields{Weekday: 0}.calendar()
	}
	all := make(Fields, len(calendar))
	for _, field := range calendar {
		value, ok := given[field]
		if !ok {
			value = Get(t, field)
		}
		if field == Day && !ok {
			value = min(value, daysIn(all[Year], all[Month]))
		}
		all[field] = value
	}
	wall := all.wall()
	if wall.Year() < -maxYear || wall.Year() > maxYear {
		return time.Time{}, ErrOutOfRange
	}
	return moveTo(t, wall), nil
}
