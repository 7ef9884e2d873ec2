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

func (l *Locale) cardinal(whole, fraction string) string {
	// x/text's rules predate the category that Romance languages have for whole millions.
	if fraction == "" && strings.HasSuffix(whole, "000000") && slices.Contains([]string{"es", "fr", "it", "pt"}, l.language) {
		return "many"
	}
	return l.category(plural.Cardinal, whole, fraction)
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
