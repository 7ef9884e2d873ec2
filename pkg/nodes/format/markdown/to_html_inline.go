package markdown

import (
	"bytes"
	"regexp"
	"strings"

	emojiast "github.com/yuin/goldmark-emoji/ast"
	"github.com/yuin/goldmark/ast"
	extast "github.com/yuin/goldmark/extension/ast"
)

var (
	attributeEscaper = strings.NewReplacer(`"`, "&quot;")
	// special finds what text cannot hold as it is, and entities, which it can.
	special = regexp.MustCompile("\\\\[\\\\`*_{}\\[\\]()>#+.!~=|<-]|&#?\\w+;|[&<>]|\\.\\.\\.")
)

func (r *renderer) inlines(parent ast.Node) {
	if r.descend() {
		for n := parent.FirstChild(); n != nil; n = n.NextSibling() {
			r.inline(n)
		}
	}
	r.depth--
}

func (r *renderer) inline(n ast.Node) {
	switch n := n.(type) {
	case *ast.Text:
		r.text(n)
	case *ast.CodeSpan:
		code := strings.ReplaceAll(r.plain(n), "\n", " ")
		r.write("<code>", codeEscaper.Replace(strings.Trim(code, " ")), "</code>")
	case *ast.Emphasis:
		r.emphasis(n)
	case *extast.Strikethrough:
		r.write("<del>", r.capture(n), "</del>")
	case *ast.Link:
		r.link(string(n.Destination), n.Title, r.capture(n))
	case *ast.AutoLink:
		target := string(n.URL(r.source))
		if n.AutoLinkType == ast.AutoLinkEmail {
			target = "mailto:" + target
		}
		r.link(target, nil, r.escape(string(n.Label(r.source))))
	case *ast.Image:
		r.image(n)
	case *ast.RawHTML:
		r.write(string(n.Segments.Value(r.source)))
	case *emojiast.Emoji:
		r.write(string(n.Value.Unicode))
	case *extast.TaskCheckBox:
		r.write(`<input type="checkbox" disabled style="margin: 0px 0.35em 0.25em -1.6em; vertical-align: middle;"`)
		if n.IsChecked {
			r.write(" checked")
		}
		r.write("> ")
	}
}

func (r *renderer) text(n *ast.Text) {
	r.write(r.escape(string(n.Value(r.source))))
	if !n.HardLineBreak() && !n.SoftLineBreak() {
		return
	}
	// The parser drops what ends this line and what indents the next, and n8n keeps both.
	ending, next, _ := bytes.Cut(r.source[n.Segment.Stop:], []byte("\n"))
	switch {
	case r.LineBreaks:
		r.write(string(ending), "<br />\n")
	case bytes.HasSuffix(ending, []byte("  ")):
		r.out = bytes.TrimRight(r.out, " ")
		r.write("<br />\n")
	default:
		r.write(string(ending), "\n")
	}
	if n.Parent().Parent().Kind() == ast.KindDocument {
		r.write(string(next[:len(next)-len(bytes.TrimLeft(next, " "))]))
	}
}

func (r *renderer) escape(text string) string {
	if !strings.ContainsAny(text, `\&<>`) && !strings.Contains(text, "...") {
		return text
	}
	return special.ReplaceAllStringFunc(text, func(found string) string {
		switch {
		case found == "...":
			return "…"
		case found == `\<` && !r.EscapableTags:
			return `\&lt;`
		case found[0] == '&' && len(found) > 1:
			return found
		}
		return codeEscaper.Replace(strings.TrimPrefix(found, `\`))
	})
}

// plain returns the text within n, without markup.
func (r *renderer) plain(n ast.Node) string {
	var out []byte
	_ = ast.Walk(n, func(n ast.Node, entering bool) (ast.WalkStatus, error) {
		if text, ok := n.(*ast.Text); ok && entering {
			out = append(out, text.Value(r.source)...)
		}
		return ast.WalkContinue, nil
	})
	return string(out)
}

func (r *renderer) emphasis(n *ast.Emphasis) {
	inner, nested := n.FirstChild().(*ast.Emphasis)
	switch {
	case n.Level == 2:
		r.write("<strong>", r.capture(n), "</strong>")
	case nested && inner.Level == 2 && n.ChildCount() == 1:
		r.write("<strong><em>", r.capture(inner), "</em></strong>")
	default:
		r.write("<em>", r.capture(n), "</em>")
	}
}

func (r *renderer) attribute(name, value string) {
	r.write(" ", name, `="`, attributeEscaper.Replace(value), `"`)
}

func (r *renderer) link(target string, title []byte, label string) {
	r.write("<a")
	r.attribute("href", target)
	if len(title) > 0 {
		r.attribute("title", string(title))
	}
	if r.LinksInNewWindow && !strings.HasPrefix(target, "#") {
		r.write(` rel="noopener noreferrer" target="_blank"`)
	}
	r.write(">", label, "</a>")
}

func (r *renderer) image(n *ast.Image) {
	source, size, _ := strings.Cut(string(n.Destination), sizeMark)
	r.write("<img")
	r.attribute("src", source)
	r.attribute("alt", r.plain(n))
	if len(n.Title) > 0 {
		r.attribute("title", string(n.Title))
	}
	if sides := sizeSides.FindStringSubmatch(strings.ReplaceAll(size, "*", "auto")); sides != nil {
		r.attribute("width", sides[1])
		r.attribute("height", sides[2])
	}
	r.write(" />")
}

var sizeSides = regexp.MustCompile(`^(.+)x((?:\d|auto).*)$`)
