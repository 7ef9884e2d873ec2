package item

import (
	"strconv"
	"strings"
)

// Integer is a whole number that a Number would write with other digits, such as a 64-bit id.
// To a workflow it is a number like any other. No Number has the same text, so == compares the two exactly.
type Integer struct{ digits string }

func (Integer) isValue() {}

// String returns the digits, after a minus sign if there is one.
func (n Integer) String() string { return n.digits }

// Rounded returns the nearest Number.
func (n Integer) Rounded() Number {
	f, _ := strconv.ParseFloat(n.digits, 64) // out of range gives an infinity, as in JavaScript
	return Number(f)
}

// Negated returns the integer with the other sign.
func (n Integer) Negated() Integer {
	if digits, negative := strings.CutPrefix(n.digits, "-"); negative {
		return Integer{digits}
	}
	return Integer{"-" + n.digits}
}

// Exactly returns the number that was read from text: as an Integer if text is one, and otherwise as it is.
func Exactly(read float64, text string) Value {
	if read > -1<<53 && read < 1<<53 {
		return Number(read)
	}
	digits, fraction, _ := strings.Cut(strings.TrimLeft(strings.TrimSpace(text), "+-0"), ".")
	if digits == "" || strings.Trim(digits, "0123456789") != "" || strings.Trim(fraction, "0") != "" {
		return Number(read)
	}
	if read < 0 {
		digits = "-" + digits
	}
	if digits == Number(read).String() {
		return Number(read)
	}
	return Integer{digits}
}

// AsNumber returns a Number, or an Integer rounded to one.
func AsNumber(v Value) (n Number, isNumber bool) {
	if integer, ok := v.(Integer); ok {
		return integer.Rounded(), true
	}
	n, isNumber = v.(Number)
	return n, isNumber
}
