package commonmark

import (
	"context"
	"errors"
	"strings"
	"testing"
)

var plainTexts = map[string]string{
	"## Plan\n- **bold** and _soft_\n- [site](https://example.com) `code`": "Plan\nbold and soft\nsite code",
	"# Order\r\n\r\n\r\n1. tea\r\n   - green\r\n10. cake\r\n":              "Order\r\n\r\ntea\r\n   green\r\ncake\r\n",
	"![alt](u) ~~gone~~ ***both***":                                        " gone both",
	"```js\nlet a = b * c * d\n\n  e_f_g\n```\nafter":                      "let a = b * c * d\n\n  e_f_g\nafter",
	"Title\n=====\n\n> one\n>\n> two\n\n---\n\nend":                        "Title\n\none\n\ntwo\n\nend",
	"<b>bold</b> order_id_2 and 1 < 2 > 0 &amp; <https://a.example>":       "bold order_id_2 and 1 < 2 > 0 &amp; https://a.example",
	"<div\n  class=\"x\">in <i>it</i></div>\n\n<!-- note -->":              "  in it\n\n",
	"[a][1]\n\n[1]: https://a.example":                                     "a\n\n",
	"| a | b |\n|---|---|\n| **1** | 2 |":                                  "| a | b |\n|---|---|\n| 1 | 2 |",
	"":                                                                     "",
}

func TestPlainKeepsTextAndLayout(t *testing.T) {
	for source, want := range plainTexts {
		if got, err := Plain(t.Context(), source); got != want || err != nil {
			t.Errorf("%q gave %q, %v; want %q", source, got, err, want)
		}
	}
}

func TestPlainRefusesWhatWouldTakeTooLong(t *testing.T) {
	for _, unit := range []string{">", "- ", "1. ", "[a] ", "*a* "} {
		if _, err := Plain(t.Context(), strings.Repeat(unit, 11_000)+"x"); err == nil || !strings.Contains(err.Error(), "limit") {
			t.Errorf("%q repeated gave %v", unit, err)
		}
	}
	stopped, stop := context.WithCancel(t.Context())
	stop()
	if _, err := Plain(stopped, "*a*"); !errors.Is(err, context.Canceled) {
		t.Errorf("a stopped execution got %v", err)
	}
}

func FuzzPlainOnlyTakesAway(f *testing.F) {
	for source := range plainTexts {
		f.Add(source)
	}
	f.Fuzz(func(t *testing.T, source string) {
		plain, _ := Plain(t.Context(), source)
		rest := source
		for i := range len(plain) {
			at := strings.IndexByte(rest, plain[i])
			if at < 0 {
				t.Fatalf("%q gave %q, which it does not hold", source, plain)
			}
			rest = rest[at+1:]
		}
	})
}
