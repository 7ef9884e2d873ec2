package markdown

import (
	"strconv"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/belay-engine/belay/pkg/nodes/format/page"
)

var targetEscaper = strings.NewReplacer("(", "%28", ")", "%29", "_", "%5F", "*", "%2A")

// inline writes an element that Markdown has inline syntax for, and reports whether n is one.
func (c *converter) inline(n *html.Node, at place) bool {
	switch n.DataAtom {
	case atom.B, atom.Strong:
		c.emphasize(n, at, c.Strong)
	case atom.I, atom.Em:
		c.emphasize(n, at, c.Emphasis)
	case atom.Del, atom.S, atom.Strike:
		c.emphasize(n, at, "~~")
	case atom.A:
		c.link(n, at)
	case atom.Img:
		c.image(n)
	case atom.Code:
		if at.inLink || at.inCell {
			return false
		}
		c.code(n, at)
	case atom.Br:
		if at.inLink {
			c.write("\n")
		} else if !at.inCell {
			c.write("  \n")
		}
	default:
		return false
	}
	return true
}

// writeApart writes text, after a space if it starts with the character that the output ends in.
func (c *converter) writeApart(text string) {
	if text != "" && len(c.out) > 0 && c.out[len(c.out)-1] == text[0] && text[0] != '\n' {
		c.write(" ")
	}
	c.write(text)
}

// emphasize wraps each line on its own, because emphasis cannot span lines or start with a space.
func (c *converter) emphasize(n *html.Node, at place, delimiter string) {
	content := c.capture(n, at)
	if strings.TrimFunc(content, isSpace) == "" {
		c.write(content)
		return
	}
	lines := strings.Split(withoutDelimiter(content, delimiter), "\n")
	for i, line := range lines {
		before, words, after := splitSpace(line)
		if words == "" {
			lines[i] = ""
			continue
		}
		lines[i] = oneSpace(before) + delimiter + words + delimiter + oneSpace(after)
	}
	c.writeApart(strings.Join(lines, "\n"))
}

func oneSpace(space string) string {
	if space == "" {
		return ""
	}
	return " "
}

// withoutDelimiter drops the delimiters of nested emphasis, and keeps escaped ones.
func withoutDelimiter(content, delimiter string) string {
	if delimiter == "" || !strings.Contains(content, delimiter) {
		return content
	}
	return strings.NewReplacer(`\`+delimiter[:1], `\`+delimiter[:1], delimiter, "").Replace(content)
}

func (c *converter) link(n *html.Node, at place) {
	href, _ := page.Attribute(n, "href")
	if href == "" {
		c.children(n, at)
		return
	}
	target := targetEscaper.Replace(href)
	if page.TextContent(n) == href {
		c.write("<", target, ">")
		return
	}
	at.inLink = true
	c.write("[")
	label := strings.ReplaceAll(c.capture(n, at), "\n", " ")
	if !c.ReferenceLinks {
		c.write(label, "](", target, title(n), ")")
		return
	}
	if c.numbers[target] == 0 {
		c.references = append(c.references, target)
		c.numbers[target] = len(c.references)
	}
	c.write(label, "][", strconv.Itoa(c.numbers[target]), "]")
}

func title(n *html.Node) string {
	if text, _ := page.Attribute(n, "title"); text != "" {
		return ` "` + text + `"`
	}
	return ""
}

func (c *converter) image(n *html.Node) {
	source, _ := page.Attribute(n, "src")
	if source == "" || strings.HasPrefix(source, "data:") && !c.KeepDataImages {
		return
	}
	alt, _ := page.Attribute(n, "alt")
	c.write("![", alt, "](", source, title(n), ")")
}

func (c *converter) code(n *html.Node, at place) {
	at.unescaped = true
	if n.Parent.DataAtom != atom.Pre || n.PrevSibling != nil || n.NextSibling != nil {
		content := c.capture(n, at)
		delimiter, padding := "`", ""
		if longest := longestRun(content, '`'); longest > 0 {
			delimiter, padding = strings.Repeat("`", longest+1), " "
		}
		c.writeApart(delimiter + padding + content + padding + delimiter)
		return
	}
	at.inCode = true
	content := c.capture(n, at)
	if c.IndentCode {
		c.write("    ", c.indentLines(content, "    "))
		return
	}
	class, _ := page.Attribute(n, "class")
	_, language, _ := strings.Cut(class, "language-")
	language, _, _ = strings.Cut(language, " ")
	c.write(c.Fence, language, "\n", content, "\n", c.Fence)
}

func longestRun(text string, of rune) int {
	longest, run := 0, 0
	for _, r := range text {
		if run++; r != of {
			run = 0
		}
		longest = max(longest, run)
	}
	return longest
}
