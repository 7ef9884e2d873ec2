package locale

import (
	"cmp"
	"slices"
	"strings"

	"golang.org/x/text/feature/plural"
)

// other is the plural category that every language has.
const other = "other"

// PluralCategories lists the categories that counts, or ranks, fall into.
func (l *Locale) PluralCategories(ordinal bool) []string {
	if ordinal {
		return strings.Split(l.fact("plurals", "ordinal"), "|")
	}
	return strings.Split(l.fact("plurals", "cardinal"), "|")
}

// Plural returns the category of a number as the format would write it, such as "one" or "other".
func (f *NumberFormat) Plural(number string, ordinal bool) string {
	d, finite := parseDecimal(number)
	if !finite {
		return other
	}
	_, whole, fraction := f.round(d)
	if ordinal {
		return f.locale.category(plural.Ordinal, whole, fraction)
	}
	return f.locale.cardinal(whole, fraction)
}

// cardinal follows x/text's rules, but for the languages whose rules CLDR has changed since.
func (l *Locale) cardinal(whole, fraction string) string {
	units, decimals := strings.TrimLeft(whole, "0"), strings.TrimRight(fraction, "0")
	if fraction == "" && units != "" && strings.HasSuffix(whole, "000000") && slices.Contains([]string{"ca", "es", "fr", "it", "pt"}, l.language) {
		return "many"
	}
	switch l.language {
	case "he":
		if units == "2" && fraction == "" {
			return "two"
		}
		return oneIf(units == "1" && fraction == "" || units == "" && fraction != "")
	case "is":
		return oneIf(endsInOne(cmp.Or(decimals, units)))
	case "mk":
		return oneIf(endsInOne(cmp.Or(fraction, units)))
	case "mr":
		return oneIf(units == "1" && decimals == "")
	case "pt":
		if _, _, region := l.tag.Raw(); region.String() != "PT" {
			return oneIf(units == "" || units == "1")
		}
	}
	return l.category(plural.Cardinal, whole, fraction)
}

func oneIf(singular bool) string {
	if singular {
		return "one"
	}
	return other
}

func endsInOne(digits string) bool {
	return strings.HasSuffix(digits, "1") && !strings.HasSuffix(digits, "11")
}

func (l *Locale) category(rules *plural.Rules, whole, fraction string) string {
	digits := []byte(whole + fraction)
	for i := range digits {
		digits[i] -= '0'
	}
	form := rules.MatchDigits(l.tag, digits, len(whole), len(fraction))
	names := [...]string{plural.Other: other, plural.Zero: "zero", plural.One: "one", plural.Two: "two", plural.Few: "few", plural.Many: "many"}
	return names[form]
}

// counted returns the fact for a plural category, or else the one for "other".
func (l *Locale) counted(category string, key ...string) string {
	prefix := strings.Join(key, "/")
	return cmp.Or(l.fact(prefix, category), l.fact(prefix, other))
}
