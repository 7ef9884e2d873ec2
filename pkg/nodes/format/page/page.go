// Package page reads HTML as n8n's HTML node does: by selector, as markup or as plain text.
package page

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// TreeSize estimates the memory that parsing HTML takes: each tag gives an element, or the text after one.
func TreeSize(source string) int {
	const nodeBytes = 160
	return len(source) + nodeBytes*strings.Count(source, "<")
}

// Parse reads a whole page, as a browser would.
func Parse(source string) (*html.Node, error) {
	document, err := html.Parse(strings.NewReader(source))
	if err != nil {
		return nil, fmt.Errorf("cannot read the HTML: %w", err)
	}
	return document, nil
}

// ParseBody reads HTML as the content of a body element, which it returns.
func ParseBody(source string) (*html.Node, error) {
	body := &html.Node{Type: html.ElementNode, Data: "body", DataAtom: atom.Body}
	children, err := html.ParseFragment(strings.NewReader(source), body)
	if err != nil {
		return nil, fmt.Errorf("cannot read the HTML: %w", err)
	}
	for _, child := range children {
		body.AppendChild(child)
	}
	return body, nil
}

// Attribute returns an element's attribute, and whether it has it.
func Attribute(n *html.Node, name string) (string, bool) {
	for _, attribute := range n.Attr {
		if attributeName(attribute) == name {
			return attribute.Val, true
		}
	}
	return "", false
}

func attributeName(attribute html.Attribute) string {
	if attribute.Namespace == "" {
		return attribute.Key
	}
	return attribute.Namespace + ":" + attribute.Key
}

// TextContent joins all the text within n.
func TextContent(n *html.Node) string {
	var text strings.Builder
	for descendant := range n.Descendants() {
		if descendant.Type == html.TextNode {
			text.WriteString(descendant.Data)
		}
	}
	return text.String()
}

// Value returns what a form control holds, and whether it holds anything.
func Value(n *html.Node) (string, bool) {
	switch n.DataAtom {
	case atom.Textarea:
		return TextContent(n), true
	case atom.Select:
		return selectedValue(n)
	case atom.Input, atom.Option, atom.Button:
		if value, ok := Attribute(n, "value"); ok {
			return value, true
		}
	}
	if n.DataAtom == atom.Option {
		return TextContent(n), true
	}
	if kind, _ := Attribute(n, "type"); n.DataAtom == atom.Input && (kind == "checkbox" || kind == "radio") {
		return "on", true
	}
	return "", false
}

func selectedValue(list *html.Node) (string, bool) {
	var first *html.Node
	for option := range list.Descendants() {
		if option.DataAtom != atom.Option {
			continue
		}
		if _, selected := Attribute(option, "selected"); selected {
			return Value(option)
		}
		if first == nil {
			first = option
		}
	}
	if first == nil {
		return "", false
	}
	return Value(first)
}

var (
	voidElements = []atom.Atom{
		atom.Area, atom.Base, atom.Br, atom.Col, atom.Embed, atom.Hr, atom.Img, atom.Input,
		atom.Link, atom.Meta, atom.Param, atom.Source, atom.Track, atom.Wbr,
	}
	rawTextElements = []atom.Atom{
		atom.Script, atom.Style, atom.Noscript, atom.Iframe, atom.Xmp, atom.Noembed, atom.Noframes, atom.Plaintext,
	}

	textEscaper      = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "\u00A0", "&nbsp;")
	attributeEscaper = strings.NewReplacer("&", "&amp;", `"`, "&quot;", "\u00A0", "&nbsp;")
)

// Escape returns text as it is written between tags.
func Escape(text string) string { return textEscaper.Replace(text) }

// InnerHTML is the DOM's innerHTML. html.Render differs from it in quotes and void elements.
func InnerHTML(n *html.Node) string {
	var out strings.Builder
	writeChildren(&out, n)
	return out.String()
}

func writeChildren(out *strings.Builder, parent *html.Node) {
	for n := range parent.ChildNodes() {
		switch {
		case n.Type == html.CommentNode:
			out.WriteString("<!--" + n.Data + "-->")
		case n.Type == html.TextNode && slices.Contains(rawTextElements, parent.DataAtom):
			out.WriteString(n.Data)
		case n.Type == html.TextNode:
			out.WriteString(Escape(n.Data))
		case n.Type == html.ElementNode:
			out.WriteString("<" + n.Data)
			for _, attribute := range n.Attr {
				out.WriteString(" " + attributeName(attribute) + `="` + attributeEscaper.Replace(attribute.Val) + `"`)
			}
			out.WriteByte('>')
			if !slices.Contains(voidElements, n.DataAtom) {
				writeChildren(out, n)
				out.WriteString("</" + n.Data + ">")
			}
		}
	}
}
