package locale

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// RelativeOptions are the options of Intl.RelativeTimeFormat.
type RelativeOptions struct {
	Style   string `json:"style"`
	Numeric string `json:"numeric"`
}

// Relative writes an amount of time from now, such as "in 2 days" or "yesterday". Negative zero is in the past.
func (l *Locale) Relative(amount float64, unit string, o RelativeOptions) (Parts, error) {
	unit, style := strings.TrimSuffix(unit, "s"), cmp.Or(o.Style, "long")
	err := checkChoices(
		choice{"unit", cmp.Or(unit, "none"), "year quarter month week day hour minute second"},
		choice{"style", style, widths}, choice{"numeric", o.Numeric, "always auto"},
	)
	if err != nil {
		return nil, err
	}
	if math.IsNaN(amount) || math.IsInf(amount, 0) {
		return nil, errors.New("a relative time must be a finite number")
	}
	if o.Numeric == "auto" && amount == math.Trunc(amount) {
		if word := l.fact("near", unit, style, strconv.Itoa(int(amount))); word != "" {
			return Parts{{literal, word}}, nil
		}
	}
	direction := "future"
	if math.Signbit(amount) {
		direction = "past"
	}
	format, err := l.NumberFormat(NumberOptions{})
	if err != nil {
		return nil, err
	}
	size := numberText(math.Abs(amount))
	return fill(l.counted(format.Plural(size, false), direction, unit, style), format.Parts(size)), nil
}

// ListOptions are the options of Intl.ListFormat.
type ListOptions struct {
	Type  string `json:"type"`
	Style string `json:"style"`
}

// Spanish changes "y" and "o" before a word that starts with the same sound.
var (
	soundsLikeY = regexp.MustCompile(`^(?i:i|hi$|hi[^ae])`)
	soundsLikeO = regexp.MustCompile(`^(?i:o|ho|8|11$|11 )`)
	// Hebrew's "and" takes a hyphen only before another script.
	startsInHebrew = regexp.MustCompile(`^\p{Hebrew}`)
)

// List joins texts, as in "a, b, and c".
func (l *Locale) List(elements []string, o ListOptions) (Parts, error) {
	if err := checkChoices(choice{"type", o.Type, "conjunction disjunction unit"}, choice{"style", o.Style, widths}); err != nil {
		return nil, err
	}
	const pair, first, middle, last = 0, 1, 2, 3
	kind, style := cmp.Or(o.Type, "conjunction"), cmp.Or(o.Style, "long")
	separators := strings.Split(l.fact("list", kind, style), "|")
	parts := make(Parts, 0, 2*len(elements))
	for i, element := range elements {
		separator := separators[middle]
		switch {
		case i == 0:
			separator = ""
		case len(elements) == 2:
			separator = separators[pair]
		case i == 1:
			separator = separators[first]
		case i == len(elements)-1:
			separator = separators[last]
		}
		switch {
		case l.language == "es" && separator == " y " && soundsLikeY.MatchString(element):
			separator = " e "
		case l.language == "es" && separator == " o " && soundsLikeO.MatchString(element):
			separator = " u "
		case l.language == "he" && startsInHebrew.MatchString(element):
			separator = strings.TrimSuffix(separator, "-")
		}
		if separator != "" {
			parts = append(parts, Part{literal, separator})
		}
		parts = append(parts, Part{"element", element})
	}
	end := l.fact("listEnd", kind, style, "longer")
	if len(elements) == 2 {
		end = l.fact("listEnd", kind, style, "pair")
	}
	if end != "" && len(elements) > 1 {
		parts = append(parts, Part{literal, end})
	}
	return parts, nil
}

// DisplayName returns the name of a region, language or currency, or "" for a code that has none.
func (l *Locale) DisplayName(kind, code string) (string, error) {
	switch {
	case kind == "region" && len(code) == 2, kind == "currency":
		return l.fact("name", kind, strings.ToUpper(code)), nil
	case kind == "language" && len(code) == 2:
		return l.fact("name", kind, strings.ToLower(code)), nil
	}
	return "", fmt.Errorf("the display name of the %.20s %.20q %w", kind, code, ErrUnsupported)
}

// Week is how a locale lays out its weeks. Monday is day 1.
type Week struct {
	FirstDay int   `json:"firstDay"`
	Weekend  []int `json:"weekend"`
}

// Week returns the locale's first day and weekend.
func (l *Locale) Week() Week {
	var week Week
	week.FirstDay, _ = strconv.Atoi(l.fact("firstDay"))
	for text := range strings.SplitSeq(l.fact("weekend"), "|") {
		day, _ := strconv.Atoi(text)
		week.Weekend = append(week.Weekend, day)
	}
	return week
}
