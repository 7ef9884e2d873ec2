package locale

import (
	"bytes"
	"encoding/json"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// The expected texts are what Node.js 24 gives, with "_" for a space that does not break.
var visible = strings.NewReplacer("\u00a0", "_", "\u202f", "_")

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func options[T any](text string) T {
	var o T
	err := json.Unmarshal([]byte(text), &o)
	return must(o, err)
}

func TestDates(t *testing.T) {
	date := time.Date(2024, 3, 9, 0, 5, 7, 250e6, must(time.LoadLocation("Europe/Berlin")))
	for _, test := range [][3]string{
		{"en-US", `{}`, "3/9/2024"},
		{"en-US", `{"hour":"numeric","minute":"numeric","second":"numeric","fractionalSecondDigits":2}`, "12:05:07.25 AM"},
		{"en-US", `{"hour":"2-digit","hourCycle":"h24","timeZoneName":"short"}`, "24 GMT+1"},
		{"en-GB", `{"dateStyle":"full","timeStyle":"long"}`, "Saturday, 9 March 2024 at 00:05:07 CET"},
		{"de-AT", `{"month":"long","day":"numeric","hour":"numeric","minute":"numeric"}`, "9. März um 00:05"},
		{"ja", `{"dateStyle":"full"}`, "2024年3月9日土曜日"},
		{"pl", `{"month":"long","day":"numeric"}`, "9 marca"},
		{"pl", `{"month":"long"}`, "marzec"},
		{"th-TH", `{}`, "9/3/2567"},
		{"th-TH-u-ca-gregory", `{}`, "9/3/2024"},
		{"fa-IR", `{}`, "۱۴۰۲/۱۲/۱۹"},
		{"fa-IR", `{"numberingSystem":"latn"}`, "1402/12/19"},
	} {
		if got := must(must(Find(test[0])).DateFormat(options[DateOptions](test[1]))).Format(date); got != test[2] {
			t.Errorf("%s %s: got %q, want %q", test[0], test[1], got, test[2])
		}
	}
}

func TestNumbers(t *testing.T) {
	for _, test := range [][4]string{
		{"en", `{"maximumFractionDigits":2}`, "1.005", "1.01"},
		{"en", `{"maximumFractionDigits":0,"roundingMode":"halfEven"}`, "2.5", "2"},
		{"en", `{"maximumFractionDigits":1,"roundingMode":"ceil"}`, "0.001", "0.1"},
		{"en", `{}`, "-0.0001", "-0"},
		{"en", `{}`, "123456789012345678901234", "123,456,789,012,345,678,901,234"},
		{"en", `{"notation":"compact"}`, "999999", "1M"},
		{"en", `{"style":"currency","currency":"usd","currencySign":"accounting"}`, "-5", "($5.00)"},
		{"en", `{"style":"currency","currency":"CHF"}`, "5", "CHF_5.00"},
		{"en-IN", `{}`, "12345678", "1,23,45,678"},
		{"es", `{}`, "1234", "1234"},
		{"nl", `{"style":"currency","currency":"EUR"}`, "-1234.5", "€_-1.234,50"},
		{"de", `{"notation":"compact","compactDisplay":"long"}`, "1e6", "1 Million"},
		{"ja", `{"notation":"compact"}`, "123456", "12万"},
		{"ar-EG", `{}`, "1234.5", "١٬٢٣٤٫٥"},
		{"ar-EG-u-nu-latn", `{}`, "1234.5", "1,234.5"},
		{"fr", `{"notation":"compact","compactDisplay":"long"}`, "1234", "1,2 millier"},
	} {
		format := must(must(Find(test[0])).NumberFormat(options[NumberOptions](test[1])))
		if got := visible.Replace(format.Parts(test[2]).String()); got != test[3] {
			t.Errorf("%s %s %s: got %q, want %q", test[0], test[1], test[2], got, test[3])
		}
	}
}

func TestRoundingStaysWithinHalfADigit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n, digits := rapid.Float64Range(-1e6, 1e6).Draw(t, "n"), rapid.IntRange(0, 6).Draw(t, "digits")
		text := must(English().NumberFormat(NumberOptions{MaximumFractionDigits: &digits, UseGrouping: "false"})).Format(n)
		if math.Abs(must(strconv.ParseFloat(text, 64))-n) > 0.501*math.Pow10(-digits) {
			t.Fatalf("%v to %d digits is %s", n, digits, text)
		}
	})
}

func TestOrder(t *testing.T) {
	for _, test := range [][3]string{
		{"de", `{}`, "a A ä b z"},
		{"sv", `{}`, "a z å ä ö"},
		{"nb", `{}`, "a z æ ø å"},
		{"es", `{}`, "n nz ñ"},
		{"en", `{"numeric":true}`, "f0 f2 f010 f11"},
		{"en", `{"caseFirst":"upper"}`, "A a B b"},
	} {
		collator, words := must(must(Find(test[0])).Collator(options[CollatorOptions](test[1]))), strings.Fields(test[2])
		slices.Reverse(words)
		slices.SortStableFunc(words, func(a, b string) int { return bytes.Compare(bytes.Clone(collator.Key(a)), collator.Key(b)) })
		if got := strings.Join(words, " "); got != test[2] {
			t.Errorf("%s %s: got %q, want %q", test[0], test[1], got, test[2])
		}
	}
}

func TestALocaleWithoutDataIsNeverAnother(t *testing.T) {
	for _, tag := range []string{"yo", "xx", "en-FJ", "uz-Cyrl", "uz-AF", "zones", "en-u-nu-thai", "ja-JP-u-ca-japanese"} {
		if l, err := Find(tag); err == nil {
			t.Errorf("%s gave %s", tag, l)
		}
	}
	if _, err := Find("yo-NG"); !errors.Is(err, ErrUnsupported) {
		t.Errorf("a well-formed tag gave %v", err)
	}
	if _, err := Find("en_US"); err == nil || errors.Is(err, ErrUnsupported) {
		t.Errorf("a malformed tag gave %v", err)
	}
}

func TestEveryLocaleHasItsData(t *testing.T) {
	for _, tag := range Supported() {
		l := must(Find(tag))
		texts := []string{
			must(l.DateFormat(DateOptions{Weekday: "long", Month: "long", Day: numeric, Hour: numeric, TimeZoneName: "long"})).Format(time.Unix(0, 0).UTC()),
			must(l.Relative(-5, "days", RelativeOptions{})).String(),
			must(l.List([]string{"a", "b", "c", "d"}, ListOptions{})).String(),
		}
		compact := must(l.NumberFormat(NumberOptions{Notation: "compact", CompactDisplay: "long", MaximumFractionDigits: new(1)}))
		for magnitude := range 17 {
			texts = append(texts, compact.Format(math.Pow10(magnitude)), compact.Format(1.234*math.Pow10(magnitude)), compact.Format(5*math.Pow10(magnitude)))
		}
		if slices.Contains(texts, "") || strings.ContainsAny(strings.Join(texts, ""), "{}#") {
			t.Errorf("%s gave %q", tag, texts)
		}
	}
}
