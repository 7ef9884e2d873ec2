package locale

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// NumberOptions are the options of Intl.NumberFormat. UseGrouping is "true", "false", "always", "auto" or "min2".
type NumberOptions struct {
	Style                    string `json:"style,omitempty"`
	Currency                 string `json:"currency,omitempty"`
	CurrencyDisplay          string `json:"currencyDisplay,omitempty"`
	CurrencySign             string `json:"currencySign,omitempty"`
	Unit                     string `json:"unit,omitempty"`
	UnitDisplay              string `json:"unitDisplay,omitempty"`
	MinimumIntegerDigits     *int   `json:"minimumIntegerDigits,omitempty"`
	MinimumFractionDigits    *int   `json:"minimumFractionDigits,omitempty"`
	MaximumFractionDigits    *int   `json:"maximumFractionDigits,omitempty"`
	MinimumSignificantDigits *int   `json:"minimumSignificantDigits,omitempty"`
	MaximumSignificantDigits *int   `json:"maximumSignificantDigits,omitempty"`
	UseGrouping              string `json:"useGrouping,omitempty"`
	Notation                 string `json:"notation,omitempty"`
	CompactDisplay           string `json:"compactDisplay,omitempty"`
	SignDisplay              string `json:"signDisplay,omitempty"`
	RoundingIncrement        int    `json:"roundingIncrement,omitempty"`
	RoundingMode             string `json:"roundingMode,omitempty"`
	RoundingPriority         string `json:"roundingPriority,omitempty"`
	TrailingZeroDisplay      string `json:"trailingZeroDisplay,omitempty"`
	NumberingSystem          string `json:"numberingSystem,omitempty"`
}

var currencyCode = regexp.MustCompile(`^[A-Za-z]{3}$`)

func (o NumberOptions) check() error {
	switch {
	case o.Style == "currency" && !currencyCode.MatchString(o.Currency):
		return fmt.Errorf("the currency style needs a currency code of three letters, not %.20q", o.Currency)
	case o.RoundingIncrement > 1:
		return fmt.Errorf("the option roundingIncrement %w", ErrUnsupported)
	}
	return cmp.Or(
		checkRange("minimumIntegerDigits", o.MinimumIntegerDigits, 1, 21),
		checkRange("minimumFractionDigits", o.MinimumFractionDigits, 0, 100),
		checkRange("maximumFractionDigits", o.MaximumFractionDigits, valueOr(o.MinimumFractionDigits, 0), 100),
		checkRange("minimumSignificantDigits", o.MinimumSignificantDigits, 1, 21),
		checkRange("maximumSignificantDigits", o.MaximumSignificantDigits, valueOr(o.MinimumSignificantDigits, 1), 21),
		checkChoices(
			choice{"style", o.Style, "decimal currency percent unit"},
			choice{"currencyDisplay", o.CurrencyDisplay, "symbol narrowSymbol code name"},
			choice{"currencySign", o.CurrencySign, "standard accounting"},
			choice{"unitDisplay", o.UnitDisplay, widths},
			choice{"useGrouping", o.UseGrouping, "true false always auto min2"},
			choice{"notation", o.Notation, "standard scientific engineering compact"},
			choice{"compactDisplay", o.CompactDisplay, "short long"},
			choice{"signDisplay", o.SignDisplay, "auto never always exceptZero negative"},
			choice{"roundingMode", o.RoundingMode, "ceil floor expand trunc halfCeil halfFloor halfExpand halfTrunc halfEven"},
			choice{"roundingPriority", o.RoundingPriority, "auto morePrecision lessPrecision"},
			choice{"trailingZeroDisplay", o.TrailingZeroDisplay, "auto stripIfInteger"},
		),
	)
}

func checkRange(name string, value *int, low, high int) error {
	if value != nil && (*value < low || *value > high) {
		return fmt.Errorf("the option %s must be from %d to %d", name, low, high)
	}
	return nil
}

func valueOr(value *int, fallback int) int {
	if value == nil {
		return fallback
	}
	return *value
}

// NumberFormat writes numbers in one way.
type NumberFormat struct {
	locale *Locale
	// Options has its defaults filled in. Of the two kinds of digit limit, those that do not apply are nil.
	Options NumberOptions
}

// NumberFormat checks options and fills in their defaults.
func (l *Locale) NumberFormat(o NumberOptions) (*NumberFormat, error) {
	l, err := l.in("", o.NumberingSystem)
	if err = cmp.Or(o.check(), err); err != nil {
		return nil, err
	}
	o.NumberingSystem = l.NumberingSystem()
	switch o.Style = cmp.Or(o.Style, "decimal"); o.Style {
	case "currency":
		o.Currency = strings.ToUpper(o.Currency)
		o.CurrencyDisplay, o.CurrencySign = cmp.Or(o.CurrencyDisplay, "symbol"), cmp.Or(o.CurrencySign, "standard")
	case "unit":
		if o.Unit == "" {
			return nil, errors.New("the unit style needs a unit")
		}
		if o.UnitDisplay = cmp.Or(o.UnitDisplay, "short"); l.fact("unit", o.Unit, o.UnitDisplay, other) == "" {
			return nil, fmt.Errorf("the unit %.40q %w", o.Unit, ErrUnsupported)
		}
	}
	if o.Notation = cmp.Or(o.Notation, "standard"); o.Notation == "compact" {
		o.CompactDisplay, o.UseGrouping = cmp.Or(o.CompactDisplay, "short"), cmp.Or(o.UseGrouping, "min2")
	}
	o.UseGrouping, o.SignDisplay = cmp.Or(o.UseGrouping, "auto"), cmp.Or(o.SignDisplay, "auto")
	o.RoundingIncrement, o.RoundingMode = 1, cmp.Or(o.RoundingMode, "halfExpand")
	o.RoundingPriority, o.TrailingZeroDisplay = cmp.Or(o.RoundingPriority, "auto"), cmp.Or(o.TrailingZeroDisplay, "auto")
	l.resolveDigits(&o)
	return &NumberFormat{l, o}, nil
}

func (l *Locale) resolveDigits(o *NumberOptions) {
	o.MinimumIntegerDigits = new(valueOr(o.MinimumIntegerDigits, 1))
	bySignificance := o.MinimumSignificantDigits != nil || o.MaximumSignificantDigits != nil
	byFraction := o.MinimumFractionDigits != nil || o.MaximumFractionDigits != nil
	both := o.RoundingPriority != "auto"
	if o.Notation == "compact" && !bySignificance && !byFraction && !both {
		o.MaximumFractionDigits, o.MaximumSignificantDigits = new(0), new(2)
		o.RoundingPriority, both = "morePrecision", true
	}
	if bySignificance || both {
		o.MinimumSignificantDigits = new(valueOr(o.MinimumSignificantDigits, 1))
		o.MaximumSignificantDigits = new(valueOr(o.MaximumSignificantDigits, 21))
	}
	if bySignificance && !both {
		o.MinimumFractionDigits, o.MaximumFractionDigits = nil, nil
		return
	}
	least, most := 0, 3
	switch {
	case o.Style == "currency" && o.Notation == "standard":
		least, _ = strconv.Atoi(cmp.Or(l.fact("digits", o.Currency), "2"))
		most = least
	case o.Style == "percent":
		most = 0
	}
	least = valueOr(o.MinimumFractionDigits, min(least, valueOr(o.MaximumFractionDigits, least)))
	o.MinimumFractionDigits, o.MaximumFractionDigits = &least, new(valueOr(o.MaximumFractionDigits, max(least, most)))
}
