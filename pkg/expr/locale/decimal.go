package locale

import (
	"strconv"
	"strings"
)

// decimal is the number 0.digits × 10^point. Its digits have no zero at either
// end, so zero has none. Rounding digits, not floats, makes 1.005 round up as Intl does.
type decimal struct {
	negative bool
	digits   string
	point    int
}

// parseDecimal reads a finite number as JavaScript writes it.
func parseDecimal(text string) (decimal, bool) {
	var d decimal
	text, d.negative = strings.CutPrefix(text, "-")
	mantissa, exponent, _ := strings.Cut(text, "e")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	shift, _ := strconv.ParseInt(exponent, 10, 16)
	all := whole + fraction
	if all == "" || strings.Trim(all, "0123456789") != "" {
		return d, false
	}
	significant := strings.TrimLeft(all, "0")
	d.digits = strings.TrimRight(significant, "0")
	d.point = len(significant) - len(fraction) + int(shift)
	return d.shift(0), true
}

// shift multiplies by a power of ten.
func (d decimal) shift(places int) decimal {
	if d.point += places; d.digits == "" {
		d.point = 1
	}
	return d
}

// round keeps some fraction digits; a negative count rounds to tens, hundreds and so on.
func (d decimal) round(fractionDigits int, mode string) decimal {
	keep := d.point + fractionDigits
	if keep >= len(d.digits) || d.digits == "" {
		return d
	}
	kept, dropped := "", "0"+d.digits
	if keep >= 0 {
		kept, dropped = d.digits[:keep], d.digits[keep:]
	}
	if !d.roundsAway(kept, dropped, mode) {
		d.digits = strings.TrimRight(kept, "0")
		return d.shift(0)
	}
	if kept = strings.TrimRight(kept, "9"); kept == "" {
		return decimal{d.negative, "1", max(d.point, -fractionDigits) + 1}
	}
	last := len(kept) - 1
	d.digits = kept[:last] + string(kept[last]+1)
	return d
}

func (d decimal) roundsAway(kept, dropped, mode string) bool {
	direction, half := strings.CutPrefix(strings.ToLower(mode), "half")
	if half && dropped != "5" {
		return dropped > "5"
	}
	switch direction {
	case "ceil":
		return !d.negative
	case "floor":
		return d.negative
	case "even":
		return kept != "" && kept[len(kept)-1]%2 == 1
	}
	return direction == "expand"
}

// split returns the digits on either side of the point, padded to the least lengths.
func (d decimal) split(leastWhole, leastFraction int) (whole, fraction string) {
	padded := zeros(-d.point) + d.digits + zeros(d.point-len(d.digits))
	whole, fraction = padded[:max(d.point, 0)], padded[max(d.point, 0):]
	return zeros(leastWhole-len(whole)) + whole, fraction + zeros(leastFraction-len(fraction))
}

func zeros(count int) string { return strings.Repeat("0", max(count, 0)) }
