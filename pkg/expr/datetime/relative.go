package datetime

import (
	"math"
	"time"

	"github.com/belay-engine/belay/pkg/expr/locale"
)

// Relative says how to word a date's distance from another.
type Relative struct {
	// Units are tried in order; the first of which a whole one fits is used, or else the last.
	Units []Unit
	// Calendar counts the boundaries that lie between the dates, so that a minute past midnight is "tomorrow".
	Calendar bool
	// Round rounds the count.
	Round func(float64) float64
	locale.RelativeOptions
}

// Text words t as seen from base, such as "in 3 days".
func (r Relative) Text(t, base time.Time, l *locale.Locale) (string, error) {
	var count float64
	var unit Unit
	for _, unit = range r.Units {
		if count = r.count(t, base, unit); math.Abs(count) >= 1 {
			break
		}
	}
	if math.Abs(count) < 1 && len(r.Units) > 1 {
		count = math.Copysign(0, float64(t.Compare(base)))
	}
	parts, err := l.Relative(r.Round(count), unit.String(), r.RelativeOptions)
	return parts.String(), err
}

func (r Relative) count(t, base time.Time, unit Unit) float64 {
	if !r.Calendar {
		return Diff(base, t, Casual, unit)[unit]
	}
	// Each date is on its own zone's calendar.
	return Diff(wallStart(base, unit, Monday), wallStart(t, unit, Monday), Casual, unit)[unit]
}
