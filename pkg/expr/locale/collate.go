package locale

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"golang.org/x/text/collate"
	"golang.org/x/text/language"
)

// CollatorOptions are the options of Intl.Collator.
type CollatorOptions struct {
	Sensitivity       string `json:"sensitivity"`
	CaseFirst         string `json:"caseFirst"`
	Collation         string `json:"collation"`
	Numeric           bool   `json:"numeric"`
	IgnorePunctuation bool   `json:"ignorePunctuation"`
}

// Collator orders text. It is not safe for concurrent use.
type Collator struct {
	options CollatorOptions
	rules   *collate.Collator
	buffer  collate.Buffer
}

// Collator returns the order that the locale and options ask for.
func (l *Locale) Collator(o CollatorOptions) (*Collator, error) {
	err := checkChoices(choice{"sensitivity", o.Sensitivity, "base accent case variant"}, choice{"caseFirst", o.CaseFirst, "upper lower false"})
	if err != nil {
		return nil, err
	}
	o.Numeric = o.Numeric || l.tag.TypeForKey("kn") == "true"
	if l.language == "da" {
		o.CaseFirst = cmp.Or(o.CaseFirst, "upper")
	}
	tag := language.Make(l.language)
	// x/text has some orders under one language's name only.
	switch script, _ := l.tag.Script(); {
	case l.language == "nb":
		tag = language.Make("nn")
	case (l.language == "bs" || l.language == "sr") && script.String() == "Latn":
		tag = language.Make("hr")
	}
	if name := cmp.Or(o.Collation, l.tag.TypeForKey("co")); name != "" {
		if tag, err = tag.SetTypeForKey("co", name); err != nil {
			return nil, fmt.Errorf("the collation %.20q %w", name, ErrUnsupported)
		}
	}
	var options []collate.Option
	switch o.Sensitivity {
	case "base", "case":
		options = append(options, collate.Loose)
	case "accent":
		options = append(options, collate.IgnoreCase, collate.IgnoreWidth)
	}
	return &Collator{options: o, rules: collate.New(tag, options...)}, nil
}

var digitRun = regexp.MustCompile(`[0-9]+`)

// Key returns bytes that sort as the text does. They are valid until the next call.
func (c *Collator) Key(text string) []byte {
	if c.options.Numeric {
		// A number's length goes before it, so that digit by digit, longer is greater.
		text = digitRun.ReplaceAllStringFunc(text, func(digits string) string {
			digits = strings.TrimLeft(digits, "0")
			return fmt.Sprintf("%03d%s", min(len(digits), 999), digits)
		})
	}
	if c.options.IgnorePunctuation || c.options.CaseFirst == "upper" {
		text = strings.Map(c.adjust, text)
	}
	c.buffer.Reset()
	key := c.rules.KeyFromString(&c.buffer, text)
	if c.options.Sensitivity == "case" {
		key = appendCases(append(key, 0, 0), text)
	}
	return key
}

// appendCases adds a byte for the case of each letter.
func appendCases(key []byte, text string) []byte {
	for _, r := range text {
		if unicode.IsUpper(r) {
			key = append(key, 2)
		} else if unicode.IsLetter(r) {
			key = append(key, 1)
		}
	}
	return key
}

// adjust drops punctuation, and swaps case so that the rules' lower case first becomes upper case first.
func (c *Collator) adjust(r rune) rune {
	switch {
	case c.options.IgnorePunctuation && (unicode.IsPunct(r) || unicode.IsSpace(r)):
		return -1
	case c.options.CaseFirst != "upper":
		return r
	case unicode.IsUpper(r):
		return unicode.ToLower(r)
	}
	return unicode.ToUpper(r)
}
