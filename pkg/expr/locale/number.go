package locale

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	leastCompactMagnitude = 3
	mostCompactMagnitude  = 14
)

// Format writes a number.
func (f *NumberFormat) Format(n float64) string { return f.Parts(numberText(n)).String() }

func numberText(n float64) string { return strconv.FormatFloat(n, 'e', -1, 64) }

// Parts writes a number piece by piece. It takes the number as text, so that a BigInt keeps its digits.
func (f *NumberFormat) Parts(number string) Parts {
	d, finite := parseDecimal(number)
	switch {
	case finite:
	case strings.Contains(number, "Inf"):
		return f.dress(Parts{{"infinity", "∞"}}, f.sign(d.negative, false), other)
	default:
		return f.dress(Parts{{"nan", f.locale.fact("nan")}}, f.sign(false, true), other)
	}
	if f.Options.Style == "percent" {
		d = d.shift(2)
	}
	// Rounding may carry into the next magnitude, as from 999,999 to 1M.
	scale := f.scale(d)
	rounded, _, _ := f.round(d.shift(-scale))
	magnitude := rounded.shift(scale)
	scale = f.scale(magnitude)
	rounded, whole, fraction := f.round(d.shift(-scale))

	digits, category := f.digits(whole, fraction), f.locale.cardinal(whole, fraction)
	switch f.Options.Notation {
	case "compact":
		if scale > 0 {
			key := strconv.Itoa(min(magnitude.point-1, mostCompactMagnitude))
			digits = fill(f.locale.counted(category, "compact", f.Options.CompactDisplay, key), digits)
		}
	case "scientific", "engineering":
		digits = append(digits, Part{"exponentSeparator", f.locale.fact("exponent")})
		if scale < 0 {
			digits = append(digits, Part{"exponentMinusSign", f.locale.fact("minus")})
		}
		digits = append(digits, Part{"exponentInteger", f.locale.Digits(strconv.Itoa(max(scale, -scale)))})
	}
	if scale != 0 {
		category = f.locale.cardinal(magnitude.split(1, 0))
	}
	return f.dress(digits, f.sign(d.negative, rounded.digits == ""), category)
}

// scale is the power of ten that the notation takes out of a number.
func (f *NumberFormat) scale(d decimal) int {
	magnitude := d.point - 1
	switch f.Options.Notation {
	case "scientific":
		return magnitude
	case "engineering":
		return magnitude - (magnitude%3+3)%3
	case "compact":
		if magnitude >= leastCompactMagnitude {
			scale, _ := strconv.Atoi(f.locale.fact("scale", f.Options.CompactDisplay, strconv.Itoa(min(magnitude, mostCompactMagnitude))))
			return scale
		}
	}
	return 0
}

func (f *NumberFormat) round(d decimal) (rounded decimal, whole, fraction string) {
	o := &f.Options
	bySignificance := o.MaximumSignificantDigits != nil
	if bySignificance && o.MaximumFractionDigits != nil {
		finer := *o.MaximumSignificantDigits-d.point >= *o.MaximumFractionDigits
		bySignificance = finer == (o.RoundingPriority == "morePrecision")
	}
	var leastFraction int
	if bySignificance {
		rounded = d.round(*o.MaximumSignificantDigits-d.point, o.RoundingMode)
		leastFraction = *o.MinimumSignificantDigits - rounded.point
	} else {
		rounded, leastFraction = d.round(*o.MaximumFractionDigits, o.RoundingMode), *o.MinimumFractionDigits
	}
	if o.TrailingZeroDisplay == "stripIfInteger" && len(rounded.digits) <= rounded.point {
		leastFraction = 0
	}
	whole, fraction = rounded.split(*o.MinimumIntegerDigits, leastFraction)
	return rounded, whole, fraction
}

func (f *NumberFormat) digits(whole, fraction string) Parts {
	kind := "decimal"
	if f.Options.Style == "currency" {
		kind = "currency"
	}
	if kind == "currency" && f.Options.Currency == "EUR" {
		kind = "EUR"
	}
	var parts Parts
	if f.grouped(len(whole)) {
		later, _ := strconv.Atoi(f.locale.fact("laterGroupSize", kind))
		separator := Part{"group", f.locale.fact("group", kind)}
		for size := 3; len(whole) > size; size = later {
			parts = append(parts, Part{"integer", f.locale.Digits(whole[len(whole)-size:])}, separator)
			whole = whole[:len(whole)-size]
		}
	}
	parts = append(parts, Part{"integer", f.locale.Digits(whole)})
	slices.Reverse(parts)
	if fraction != "" {
		parts = append(parts, Part{"decimal", f.locale.fact("point", kind)}, Part{"fraction", f.locale.Digits(fraction)})
	}
	return parts
}

func (f *NumberFormat) grouped(wholeDigits int) bool {
	switch f.Options.UseGrouping {
	case "false":
		return false
	case "min2":
		return wholeDigits > 4
	case "auto":
		return wholeDigits > 4 || f.locale.fact("leastGroupedDigits") == "4"
	}
	return true
}

// sign returns "", "-" or "+".
func (f *NumberFormat) sign(negative, zero bool) string {
	display := f.Options.SignDisplay
	switch {
	case display == "never", zero && (display == "exceptZero" || display == "negative"):
		return ""
	case negative:
		return "-"
	case display == "always" || display == "exceptZero":
		return "+"
	}
	return ""
}

// dress puts the sign, and the currency, unit or percent sign, around digits.
func (f *NumberFormat) dress(digits Parts, sign, category string) Parts {
	l, o := f.locale, &f.Options
	switch {
	case o.Style == "unit":
		return fill(l.counted(category, "unit", o.Unit, o.UnitDisplay), fill(l.fact("decimal", sign), digits))
	case o.Style == "percent" && o.Notation == "compact":
		return fill(l.counted(category, "unit", "percent", "short"), fill(l.fact("decimal", sign), digits))
	case o.Style != "currency":
		return fill(l.fact(o.Style, sign), digits)
	case o.CurrencyDisplay == "name":
		pattern := cmp.Or(l.counted(category, "currencyName", o.Currency), "{number} {currency:"+o.Currency+"}")
		return fill(pattern, fill(l.fact("decimal", sign), digits))
	}
	symbol := cmp.Or(l.fact(o.CurrencyDisplay, o.Currency), o.Currency)
	pattern := l.fact("money", f.symbolShape(symbol), o.CurrencySign, sign)
	return fill(strings.Replace(pattern, "{currency}", "{currency:"+symbol+"}", 1), digits)
}

// symbolShape tells a symbol that may touch the digits from one that needs a space.
func (f *NumberFormat) symbolShape(symbol string) string {
	if f.Options.Currency == "EUR" && symbol == f.locale.fact("symbol", "EUR") {
		return "EUR"
	}
	touching, _ := utf8.DecodeLastRuneInString(symbol)
	if pattern := f.locale.fact("money", "sign", "standard", ""); strings.Index(pattern, "{number}") < strings.Index(pattern, "{currency}") {
		touching, _ = utf8.DecodeRuneInString(symbol)
	}
	if unicode.IsSymbol(touching) {
		return "sign"
	}
	return "letters"
}
