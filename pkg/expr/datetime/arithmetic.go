package datetime

import (
	"maps"
	"math"
	"slices"
	"time"
)

// Add moves t by a duration. Whole days and larger units move the calendar and
// keep the time of day; the rest is elapsed time. A day past a month's end becomes its last.
func Add(t time.Time, d Duration) (time.Time, error) {
	var whole [Hours]int
	elapsed := 0.0
	for unit, amount := range d.All() {
		if math.IsNaN(amount) || math.Abs(amount*Casual.millis(unit)) > 2*maxMillis {
			return time.Time{}, ErrOutOfRange
		}
		if unit < Hours {
			whole[unit], amount = int(amount), amount-math.Trunc(amount)
		}
		elapsed += amount * Casual.millis(unit)
	}
	moved := addWhole(t, whole)
	return FromMillis(math.Trunc(float64(moved.UnixMilli())+elapsed), t.Location())
}

func addWhole(t time.Time, whole [Hours]int) time.Time {
	year, month := t.Year()+whole[Years], int(t.Month())+3*whole[Quarters]+whole[Months]
	day := min(t.Day(), daysIn(year, month)) + 7*whole[Weeks] + whole[Days]
	return moveTo(t, time.Date(year, time.Month(month), day, t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), time.UTC))
}

// Monday is the first day of an ISO week.
const Monday = 1

// StartOf returns the first moment of the unit that holds t. Weeks start on firstDay.
func StartOf(t time.Time, unit Unit, firstDay int) time.Time {
	return moveTo(t, wallStart(t, unit, firstDay))
}

func wallStart(t time.Time, unit Unit, firstDay int) time.Time {
	year, month, day := t.Date()
	switch unit {
	case Years:
		month, day = time.January, 1
	case Quarters:
		month, day = month-(month-1)%3, 1
	case Months:
		day = 1
	case Weeks:
		day -= (Get(t, Weekday) - firstDay + 7) % 7
	case Days:
	default:
		return Wall(t).Truncate(time.Duration(Casual.millis(unit)) * time.Millisecond)
	}
	return time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
}

// EndOf returns the last millisecond of the unit that holds t.
func EndOf(t time.Time, unit Unit, firstDay int) (time.Time, error) {
	next, err := Add(t, Duration{unit: 1})
	return StartOf(next, unit, firstDay).Add(-time.Millisecond), err
}

// Diff returns the time from start to end in some units, counting months and
// days on the calendar. The smallest unit takes the fraction.
func Diff(start, end time.Time, a Accuracy, units ...Unit) Duration {
	if end.Before(start) {
		d := Diff(end, start, a, units...)
		for unit, amount := range d {
			d[unit] = 0 - amount // unlike -amount, this leaves zero without a sign
		}
		return d
	}
	d := Duration{}
	var whole [Hours]int
	smallest := Unit(-1)
	for unit := range Hours {
		if !slices.Contains(units, unit) {
			continue
		}
		whole[unit] = calendarSteps(addWhole(start, whole), end, unit)
		for addWhole(start, whole).After(end) {
			whole[unit]--
		}
		d[unit], smallest = float64(whole[unit]), unit
	}
	reached := addWhole(start, whole)
	rest := float64(end.UnixMilli() - reached.UnixMilli())
	if clock := slices.DeleteFunc(slices.Clone(units), func(u Unit) bool { return u < Hours }); len(clock) > 0 {
		maps.Copy(d, Duration{Milliseconds: rest}.ShiftTo(a, clock...))
	} else if smallest >= 0 && rest > 0 {
		d[smallest] += rest / float64(nextStep(start, end, whole, smallest).UnixMilli()-reached.UnixMilli())
	}
	return d
}

// nextStep is the end of the unit in which a difference ends. Its length is measured from
// the start when the calendars of the two dates put it a unit further, and else from the last whole step.
func nextStep(start, end time.Time, whole [Hours]int, unit Unit) time.Time {
	reached := addWhole(start, whole)
	if calendarSteps(reached, end, unit) > 0 {
		whole[unit]++
		return addWhole(start, whole)
	}
	var one [Hours]int
	one[unit] = 1
	return addWhole(reached, one)
}

// calendarSteps counts the unit's boundaries between two dates, which is the number of whole units or one more.
func calendarSteps(from, to time.Time, unit Unit) int {
	years := to.Year() - from.Year()
	days := int((wallStart(to, Days, Monday).Unix() - wallStart(from, Days, Monday).Unix()) / secondsPerDay)
	switch unit {
	case Years:
		return years
	case Quarters:
		return 4*years + int(to.Month()-1)/3 - int(from.Month()-1)/3
	case Months:
		return 12*years + int(to.Month()-from.Month())
	case Weeks:
		return days / 7
	}
	return days
}

// LocalWeek numbers t's week where weeks start on firstDay and the first one has at least leastDays in the new year.
func LocalWeek(t time.Time, firstDay, leastDays int) (year, week int) {
	deciding := wallStart(t, Weeks, firstDay).AddDate(0, 0, 7-leastDays)
	return deciding.Year(), (deciding.YearDay()-1)/7 + 1
}
