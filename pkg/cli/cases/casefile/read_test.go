package casefile_test

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/belay-engine/belay/pkg/cli/cases/casefile"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/yamlfile"
)

func read(source string) ([]*casefile.Case, error) {
	return casefile.Read([]byte(source), func(string) ([]byte, error) { return nil, fs.ErrNotExist })
}

var mistakes = map[string]string{
	"replies: {}":                                `a case has no key "replies"`,
	"answers: {A: slow}":                         `an answer is ok, a status from 200 to 599`,
	"answers: {A: 100}":                          `an answer is ok`,
	"answers: {A: []}":                           `A must list 1 to`,
	"answers: {A: ok, A: ok}":                    `A is given twice`,
	"answers: {A: {id: 1}}":                      `an answer has no key "id"`,
	"answers: {A: {status: timeout, body: 1}}":   `a call that ends in timeout gets no body`,
	"answers: {A: {code: 550}}":                  `a code names a failure`,
	"answers: {A: {times: 0}}":                   `times must be a whole number`,
	"input: {body: 1, raw: a}":                   `body and raw both give the body`,
	"input: {items: [{}], body: 1}":              `input is either items or a request`,
	"input: {items: [1]}":                        `an item must be a mapping`,
	"input: {body: {a: {{ $json.a }}}}":          `a key must be a single value`,
	"input: {body: {<<: {a: 1}}}":                `<< is not supported`,
	"input: {body: &a [*a]}":                     `the file passes the limit`,
	"input: {headers: {a b: c}}":                 `"a b" cannot be the name of a header`,
	"input: {signature: {header: X}}":            `signature needs a header and a secret`,
	"input: {signature: {algorithm: crc}}":       `algorithm: give the name of a hash`,
	"vars: {a: [1]}":                             `the variable a needs a single value`,
	"now: yesterday":                             `now: give a time`,
	"resume: {after: soon}":                      `after: "soon" is not a duration`,
	"expect: {outcome: failed}":                  `outcome must be one of`,
	"expect: {calls: {A: [{bdy: 1}]}}":           `a call has no key "bdy"`,
	"expect: {calls: {A: many}}":                 `A must be a whole number`,
	"expect: {calls: {}}":                        `calls checks nothing`,
	"expect: {labels: {}}":                       `labels checks nothing`,
	"expect: {items: [{a: {contains: }}]}":       `contains needs a single value`,
	"expect: {error: {message: {contains: ''}}}": `contains needs a single value`,
	"expect: {error: timeout}":                   `error must be a mapping`,
	"input: {body: 1}\n\t- name: with a tab":     `this is not valid YAML`,
	"input: {body: 1}\n  - {name: a}":            `the case in line 2 is also named "a"`,
	"input: {body: 1}\n  - {input: {body: {}}}":  `the case needs a name`,
}

func TestAMistakeIsRefusedWithItsLine(t *testing.T) {
	for text, want := range mistakes {
		_, err := read("cases:\n  - name: a\n    " + text)
		mistake, _ := errors.AsType[*yamlfile.Mistake](err)
		if mistake == nil || mistake.Line != 3+strings.Count(text, "\n") || !strings.HasPrefix(mistake.Message, want) {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

func TestACaseChangesNothingThatItShares(t *testing.T) {
	cases, err := read(`
cases:
  - {name: a, vars: {x: own}, input: {raw: own, headers: {B: own}, signature: {secret: own}}}
  - {name: b}
vars: {x: shared, y: shared}
input: {body: {zip: 01234, on: no, day: 2026-01-05, big: 12345678901234567890}, headers: {A: shared}, signature: {header: S, secret: shared}}
`)
	if err != nil {
		t.Fatal(err)
	}
	a, b := cases[0], cases[1]
	if item.JSON(a.Vars) != `{"x":"own","y":"shared"}` || string(a.Input.Bytes()) != "own" || len(a.Input.Header) != 2 || a.Input.Signature.Header != "S" {
		t.Errorf("the first is %+v", a)
	}
	const body = `{"zip":"01234","on":"no","day":"2026-01-05","big":12345678901234567890}`
	if b.Vars.Text("x") != "shared" || string(b.Input.Bytes()) != body || len(b.Input.Header) != 1 || b.Input.Signature.Secret != "shared" {
		t.Errorf("the second is %+v, with %s", b, b.Input.Bytes())
	}
}

func FuzzRead(f *testing.F) {
	shop, err := os.ReadFile("../../../../examples/shop/orders.test.yaml")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(string(shop))
	for text := range mistakes {
		f.Add("cases:\n  - name: a\n    " + text)
	}
	f.Fuzz(func(t *testing.T, source string) {
		cases, err := read(source)
		if mistake, isMistake := errors.AsType[*yamlfile.Mistake](err); err != nil && (!isMistake || mistake.Line < 1) || err == nil && len(cases) == 0 {
			t.Errorf("got %d cases and %v", len(cases), err)
		}
	})
}

func FuzzWhatIsWrittenIsReadBack(f *testing.F) {
	for _, text := range []string{"", "plain", "01234", "1e3", "true", "~", "<<", " a: b\r\n#c\n", "\x00\xff", "\ufeff", "\u2028", `{"a":[1.5,null,{}],"":12345678901234567890}`} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		answer := item.NewObject(1).Set("body", item.Null{})
		if value, err := item.Parse(text); err == nil && utf8.ValidString(text) && len(text) < 500 && !strings.Contains(text, `\u`) {
			answer.Set("body", value)
		} else if utf8.ValidString(text) {
			answer.Set("body", item.NewObject(1).SetText(text, text))
		}
		c := item.NewObject(3).SetText("name", "a").Set("input", item.NewObject(1).SetText("raw", text)).Set("answers", item.NewObject(1).Set("A", answer))
		written, err := casefile.Write([]string{text}, c)
		if err != nil {
			t.Fatal(err)
		}
		cases, err := read(string(written))
		if err != nil || string(cases[0].Input.Raw) != text || item.JSON(cases[0].Scripts[0][0].Answers[0].Body) != item.JSON(answer.Get("body")) {
			t.Errorf("%v:\n%s", err, written)
		}
	})
}
