package datetime

import (
	"fmt"
	"iter"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Unit is a unit of time. Larger units come first.
type Unit int

// The units of a Duration.
const (
	Years Unit = iota
	Quarters
	Months
	Weeks
	Days
	Hours
	Minutes
	Seconds
	Milliseconds
)

var unitNames = [...]string{"years", "quarters", "months", "weeks", "days", "hours", "minutes", "seconds", "milliseconds"}

func (u Unit) String() string { return unitNames[u] }

// ParseUnit reads a unit's name, singular or plural, in any case.
func ParseUnit(name string) (Unit, error) {
	at := slices.Index(unitNames[:], strings.TrimSuffix(strings.ToLower(name), "s")+"s")
	if at < 0 {
		return 0, fmt.Errorf("%.40q is not a unit of time", name)
	}
	return Unit(at), nil
}

// Duration is an amount of each of some units. A unit with the amount 0 still counts as present.
type Duration map[Unit]float64

// All yields the units that are present, largest first.
func (d Duration) All() iter.Seq2[Unit, float64] {
	return func(yield func(Unit, float64) bool) {
		for unit := Years; unit <= Milliseconds; unit++ {
			if amount, ok := d[unit]; ok && !yield(unit, amount) {
				return
			}
		}
	}
}

// Accuracy says how long months and years are when they are converted.
type Accuracy bool

// Casual has months of 30 days and years of 365; Longterm averages them over 400 years.
const (
	Casual   Accuracy = false
	Longterm Accuracy = true
)

const millisPerDay = secondsPerDay * 1000

func (a Accuracy) millis(unit Unit) float64 {
	if unit < Weeks && a == Longterm {
		return [...]float64{1, 0.25, 1.0 / 12}[unit] * 146097 / 400 * millisPerDay
	}
	return [...]float64{365 * millisPerDay, 91 * millisPerDay, 30 * millisPerDay, 7 * millisPerDay, millisPerDay, 3600e3, 60e3, 1e3, 1}[unit]
}

// ratio is how many of a smaller unit make a larger one. Above days, casual ratios are whole.
func (a Accuracy) ratio(larger, smaller Unit) float64 {
	ratio := a.millis(larger) / a.millis(smaller)
	if smaller < Weeks || smaller == Weeks && a == Casual {
		return math.Round(ratio)
	}
	return ratio
}

// Millis returns the duration's whole length.
func (d Duration) Millis(a Accuracy) float64 {
	total := 0.0
	for unit, amount := range d.All() {
		total += amount * a.millis(unit)
	}
	return total
}

// ShiftTo expresses the duration in other units. Only the smallest gets a fraction.
func (d Duration) ShiftTo(a Accuracy, units ...Unit) Duration {
	if len(units) == 0 {
		return d
	}
	shifted, rest := Duration{}, Duration{}
	for unit := Years; unit <= Milliseconds; unit++ {
		if !slices.Contains(units, unit) {
			rest[unit] = d[unit]
			continue
		}
		total := 0.0
		for larger, amount := range rest.All() {
			total += amount * a.ratio(larger, unit)
		}
		total += d[unit]
		shifted[unit] = math.Trunc(total)
		rest = Duration{unit: (total*1000 - shifted[unit]*1000) / 1000}
	}
	smallest := slices.Max(units)
	for unit, amount := range rest.All() {
		shifted[smallest] += amount / a.ratio(smallest, unit)
	}
	return shifted.Normalize(a)
}

// Normalize carries amounts between the units that are present, so that all have one sign and none overflows.
func (d Duration) Normalize(a Accuracy) Duration {
	units, normal := slices.Sorted(maps.Keys(d)), maps.Clone(d)
	sign := 1.0
	if d.Millis(a) < 0 {
		sign = -1
	}
	for i := len(units) - 1; i > 0; i-- {
		larger, smaller := units[i-1], units[i]
		ratio := a.ratio(larger, smaller)
		carry := math.Floor(normal[smaller]*sign/ratio) * sign
		normal[larger] += carry
		normal[smaller] -= carry * ratio
	}
	for i := 1; i < len(units); i++ {
		larger, smaller := units[i-1], units[i]
		whole, fraction := math.Modf(normal[larger])
		normal[larger] = whole
		normal[smaller] += fraction * a.ratio(larger, smaller)
	}
	return normal
}

// isoLetters holds each unit's letter in ISO 8601; quarters and milliseconds have none.
const isoLetters = "Y MWDHMS"

// ISO writes the duration in ISO 8601, such as P1DT2H.
func (d Duration) ISO() string {
	written := Duration{}
	maps.Copy(written, d)
	written[Months] += 3 * d[Quarters]
	written[Seconds] = math.Round(d[Seconds]*1000+d[Milliseconds]) / 1000
	var date, clock string
	for unit, amount := range written.All() {
		if amount == 0 || unit == Quarters || unit == Milliseconds {
			continue
		}
		text := strconv.FormatFloat(amount, 'f', -1, 64) + isoLetters[unit:unit+1]
		if unit < Hours {
			date += text
		} else {
			clock += text
		}
	}
	switch {
	case clock != "":
		return "P" + date + "T" + clock
	case date != "":
		return "P" + date
	}
	return "PT0S"
}

// Format writes the duration with Luxon's tokens, such as hh:mm:ss. The tokens choose the units.
// signMode is "" for a sign on each negative amount, "negativeLargestOnly" or "all".
func (d Duration) Format(format string, a Accuracy, floor bool, signMode string) string {
	const letters = "y MwdhmsS"
	tokens := splitFormat(format)
	unitOf := func(t token) Unit {
		if t.literal {
			return -1
		}
		return Unit(strings.IndexByte(letters, t.text[0]))
	}
	var units []Unit
	for _, t := range tokens {
		if unit := unitOf(t); unit >= 0 {
			units = append(units, unit)
		}
	}
	shifted := d.ShiftTo(a, units...)
	var out strings.Builder
	for _, t := range tokens {
		unit := unitOf(t)
		if unit < 0 {
			out.WriteString(t.text)
			continue
		}
		amount, largest := shifted[unit], unit == slices.Min(units)
		if signMode == "negativeLargestOnly" && !largest {
			amount = math.Abs(amount)
		}
		if floor {
			amount = math.Floor(amount)
		}
		switch {
		case amount < 0, signMode == "negativeLargestOnly" && largest && shifted.Millis(a) < 0:
			out.WriteByte('-')
		case signMode == "all":
			out.WriteByte('+')
		}
		whole, fraction, hasFraction := strings.Cut(strconv.FormatFloat(math.Round(math.Abs(amount)*1000)/1000, 'f', -1, 64), ".")
		out.WriteString(strings.Repeat("0", max(len(t.text)-len(whole), 0)) + whole)
		if hasFraction {
			out.WriteString("." + fraction)
		}
	}
	return out.String()
}
