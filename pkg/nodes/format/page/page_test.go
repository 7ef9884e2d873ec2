package page_test

import (
	"strings"
	"testing"

	"github.com/belay-engine/belay/pkg/nodes/format/page"
)

const list = `<ul><li class=a><b>a</b><li data-x=1><b>b, (B)</b><li><i><b>c</b></i></ul>`

func TestSelectors(t *testing.T) {
	document, err := page.Parse(list)
	if err != nil {
		t.Fatal(err)
	}
	for source, want := range map[string]string{
		"":                        "",
		"li:first-child":          "a",
		"li:last, li:first":       "a|c",
		"li:eq(-1) b":             "c",
		"li:gt(0) > b":            "b, (B)",
		"ul :first":               "a",
		"li:even:last":            "c",
		"[data-x=1]":              "b, (B)",
		"li:is(.a, :has(> i))":    "a|c",
		`b:contains(", (B)")`:     "b, (B)",
		"li:contains(A)":          "",
		"li:not(:contains('b,'))": "a|c",
	} {
		selector, err := page.CompileSelector(source)
		var texts []string
		for _, n := range selector.All(document) {
			texts = append(texts, page.TextContent(n))
		}
		if got := strings.Join(texts, "|"); got != want || err != nil {
			t.Errorf("%s: got %q, %v, want %q", source, got, err, want)
		}
	}
}

func FuzzSelectorLeavesThePageAsItWas(f *testing.F) {
	f.Add(`li:eq(1) > b:contains("x"), :is(a`)
	f.Add("li:first b:last")
	f.Fuzz(func(t *testing.T, source string) {
		document, err := page.Parse(list)
		if err != nil {
			t.Fatal(err)
		}
		before := page.InnerHTML(document)
		selector, _ := page.CompileSelector(source)
		if selector.All(document); page.InnerHTML(document) != before {
			t.Errorf("the page became %s", page.InnerHTML(document))
		}
	})
}
