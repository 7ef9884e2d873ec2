package datetime

import (
	"math"
	"strconv"
	"strings"
)

// designator is the letter that follows an amount of some unit.
type designator struct {
	letter string
	unit   Unit
}

// ParseDuration reads an ISO 8601 duration, such as P1DT12H. The whole and each amount may have a minus sign.
func ParseDuration(text string) (Duration, error) {
	unsigned, isNegative := strings.CutPrefix(text, "-")
	amounts, isPeriod := strings.CutPrefix(unsigned, "P")
	calendar, clock, _ := strings.Cut(amounts, "T")
	d := Duration{}
	calendar = d.take(calendar, designator{"Y", Years}, designator{"M", Months}, designator{"W", Weeks}, designator{"D", Days})
	clock = d.takeSeconds(d.take(clock, designator{"H", Hours}, designator{"M", Minutes}))
	if !isPeriod || calendar != "" || clock != "" {
		return nil, unparsable(text, "ISO 8601")
	}
	if isNegative {
		for unit := range d {
			d[unit] = -d[unit]
		}
	}
	return d, nil
}

// take reads the amounts that text starts with, in the order of the designators, and returns what is left.
func (d Duration) take(text string, designators ...designator) string {
	for _, next := range designators {
		if amount, rest, found := strings.Cut(text, next.letter); found && isDecimal(amount) {
			d[next.unit], _ = strconv.ParseFloat(amount, 64)
			text = rest
		}
	}
	return text
}

// takeSeconds is take for the last amount, whose fraction may follow a comma and becomes milliseconds.
func (d Duration) takeSeconds(text string) string {
	amount, found := strings.CutSuffix(strings.Replace(text, ",", ".", 1), "S")
	if !found || !isDecimal(amount) {
		return text
	}
	whole, fraction, hasFraction := strings.Cut(amount, ".")
	d[Seconds], _ = strconv.ParseFloat(whole, 64)
	if hasFraction {
		d[Milliseconds] = math.Copysign(float64(fractionMillis(fraction)), d[Seconds])
	}
	return ""
}

func isDecimal(text string) bool {
	const mostDigits = 20
	isRun := func(digits string) bool {
		return digits != "" && len(digits) <= mostDigits && strings.Trim(digits, "0123456789") == ""
	}
	whole, fraction, hasFraction := strings.Cut(strings.TrimPrefix(text, "-"), ".")
	return isRun(whole) && (!hasFraction || isRun(fraction))
}
