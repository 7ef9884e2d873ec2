package markdown_test

import (
	"strings"
	"testing"

	"github.com/belay-engine/belay/pkg/nodes/format/budget"
	"github.com/belay-engine/belay/pkg/nodes/format/markdown"
)

var everything = markdown.Dialect{
	Tables: true, Strikethrough: true, TaskLists: true, Emoji: true, FencedCode: true, AutoLinks: true,
	Mentions: "/{u}", TableHeaderIDs: true, Headings: markdown.Headings{FirstLevel: 1, CustomIDs: true},
}

func TestMarkdownThatWouldBeSlowMeetsALimit(t *testing.T) {
	var renderer markdown.Renderer
	for _, source := range []string{
		strings.Repeat("> ", 5000) + "x",
		strings.Repeat("*a_ ", 1_000_000),
		strings.Repeat("*a _b ", 1000) + "x" + strings.Repeat("_ c*", 1000),
	} {
		if _, err := renderer.ToHTML(source, everything, budget.New(t.Context(), 1<<30)); err == nil || !strings.Contains(err.Error(), "limit") {
			t.Errorf("%.20s: got the error %v", source, err)
		}
	}
}

func FuzzBothDirections(f *testing.F) {
	f.Add("# a {b}\n- [x] c\n    1. ~~d~~ :smile: @e www.f.gh\n\n> ```\n> g\n\n|h|\n|-|\n|![i](j =1x2)|\n\n[k]: l")
	f.Add("<table><tr><td><a href=x><b> y<br>z</b></a></table><ol><li><pre><code>`</code></pre></ol>")
	f.Fuzz(func(t *testing.T, source string) {
		var renderer markdown.Renderer
		page, err := renderer.ToHTML(source, everything, budget.New(t.Context(), 1<<20))
		if err != nil {
			return
		}
		text, err := markdown.FromHTML(page, markdown.Style{Strong: "**", MaxNewlines: 3}, budget.New(t.Context(), 1<<20))
		if err == nil && strings.Contains(text, "\n\n\n\n") {
			t.Errorf("%q has more than three line breaks in a row", text)
		}
	})
}
