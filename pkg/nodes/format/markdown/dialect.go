package markdown

import (
	"fmt"
	"regexp"
	"strings"

	emoji "github.com/yuin/goldmark-emoji"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/util"

	"github.com/belay-engine/belay/pkg/expr/commonmark"
)

// Dialect says how Markdown is read and rendered. n8n's Markdown predates
// CommonMark, so the text is first reworded where the two commonly disagree.
type Dialect struct {
	Tables, Strikethrough, TaskLists, Emoji, FencedCode bool
	// LineBreaks makes every new line a break.
	LineBreaks bool
	// AutoLinks links bare addresses, and TrimAutoLinks leaves closing punctuation out of them.
	AutoLinks, TrimAutoLinks bool
	LinksInNewWindow         bool
	// Mentions, if set, is where an @name links to, with {u} for the name.
	Mentions string
	// LiteralAsterisks and LiteralUnderscores keep those characters within a word.
	LiteralAsterisks, LiteralUnderscores bool
	// ShallowSublists lets fewer than four spaces nest a list.
	ShallowSublists bool
	// EscapableTags lets a backslash escape a tag.
	EscapableTags bool
	// SplitQuotes ends a block quote at a blank line.
	SplitQuotes bool
	// Unindent removes the first line's indentation from every line.
	Unindent bool
	// WholeDocument wraps the result in html, head and body elements.
	WholeDocument bool
	// TableHeaderIDs gives each column's header an id.
	TableHeaderIDs bool
	Headings       Headings
}

// maxNesting bounds the quotes and lists that one line may open, because the parser's time grows with its square.
const maxNesting = 100

var (
	containers   = regexp.MustCompile(`^(?: *(?:>|[-+*] |\d+[.)] ))+`)
	listItemLine = regexp.MustCompile(`^( *)([-+*]|\d+\.) +(\S.*)$`)
	ruleLine     = regexp.MustCompile(`^ *(?:(?:\* *){3,}|(?:- *){3,})$`)
	parenLine    = regexp.MustCompile(`^( {0,3}\d+)\)`)
	tightHeading = regexp.MustCompile(`^(#{1,6})([^#\s])`)
	fenceLine    = regexp.MustCompile("^[> ]*(```+|~~~+)[^`]*$")
	closingTag   = regexp.MustCompile(`^ {0,3}<(?:.*<)?/(?:p|div|h[1-6]|table|ul|ol|dl|blockquote|section|header|footer|center)> *$`)
	imageSize    = regexp.MustCompile(`(!\[[^\]]*\]\(\S+?) +=([\d*]+[a-z%]{0,4}x[\d*]+[a-z%]{0,4})`)
)

// sizeMark joins an image's size to its address, so that the two parse as one.
const sizeMark = "\uE000"

// reword returns source as CommonMark that means the same.
func (d Dialect) reword(source string) ([]byte, error) {
	source = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\t", "    ", "\u00A0", "&nbsp;").Replace(source)
	lines := strings.Split(source, "\n")
	if d.Unindent {
		unindent(lines)
	}
	out := make([]byte, 0, len(source)+len(lines))
	fence := ""
	for i, line := range lines {
		if markers := containers.FindString(line); len(markers)-strings.Count(markers, " ") > maxNesting && !ruleLine.MatchString(line) {
			return nil, fmt.Errorf("line %d of the Markdown is nested deeper than the limit of %d levels", i+1, maxNesting)
		}
		switch match := fenceLine.FindStringSubmatch(line); {
		case match != nil && fence == "" && d.FencedCode:
			fence, line = match[1], outsideLists(line)
		case match != nil && fence != "" && strings.HasPrefix(match[1], fence):
			fence, line = "", outsideLists(line)
		case fence == "":
			line = d.rewordLine(line)
		}
		if fence == "" && line == "" && !d.SplitQuotes && betweenQuotes(lines, i) {
			line = ">"
		}
		out = append(append(out, line...), '\n')
	}
	return out, nil
}

func (d Dialect) rewordLine(line string) string {
	if match := listItemLine.FindStringSubmatch(line); match != nil && !ruleLine.MatchString(line) {
		indent, marker := match[1], match[2]
		if !d.ShallowSublists {
			indent = indent[:len(indent)/4*4]
		}
		if len(marker) == 1 && len(indent) < 4 {
			marker = "-"
		}
		line = indent + marker + " " + match[3]
	}
	if strings.Contains(line, "![") {
		line = imageSize.ReplaceAllString(line, "${1}"+sizeMark+"$2")
	}
	switch {
	case line == "*" || line == "+":
		return `\` + line
	case closingTag.MatchString(line):
		return line + "\n"
	case !d.Headings.RequireSpace && tightHeading.MatchString(line):
		return tightHeading.ReplaceAllString(line, "$1 $2")
	}
	return parenLine.ReplaceAllString(line, `$1\)`)
}

// outsideLists takes a fence out of its list item, unless it is indented by four spaces.
func outsideLists(fence string) string {
	if strings.HasPrefix(fence, "    ") {
		return fence
	}
	return strings.TrimLeft(fence, " ")
}

func betweenQuotes(lines []string, at int) bool {
	return at > 0 && at+1 < len(lines) && strings.HasPrefix(lines[at-1], ">") && strings.HasPrefix(lines[at+1], ">")
}

func unindent(lines []string) {
	width := -1
	for i, line := range lines {
		indent := len(line) - len(strings.TrimLeft(line, " "))
		if width < 0 && indent < len(line) {
			width = indent
		}
		lines[i] = line[min(indent, max(width, 0)):]
	}
}

func (d Dialect) parser() parser.Parser {
	blocks := []util.PrioritizedValue{
		util.Prioritized(parser.NewSetextHeadingParser(), 100),
		util.Prioritized(parser.NewThematicBreakParser(), 200),
		util.Prioritized(parser.NewListParser(), 300),
		util.Prioritized(parser.NewListItemParser(), 400),
		util.Prioritized(parser.NewCodeBlockParser(), 500),
		util.Prioritized(parser.NewATXHeadingParser(), 600),
		util.Prioritized(parser.NewBlockquoteParser(), 800),
		util.Prioritized(parser.NewHTMLBlockParser(), 900),
		util.Prioritized(parser.NewParagraphParser(), 1000),
	}
	inlines := []util.PrioritizedValue{
		util.Prioritized(parser.NewCodeSpanParser(), 100),
		util.Prioritized(parser.NewLinkParser(), 200),
		util.Prioritized(parser.NewAutoLinkParser(), 300),
		util.Prioritized(parser.NewRawHTMLParser(), 400),
		util.Prioritized(delimiters{d}, 500),
	}
	paragraphs := parser.DefaultParagraphTransformers()
	var documents []util.PrioritizedValue
	if d.FencedCode {
		blocks = append(blocks, util.Prioritized(parser.NewFencedCodeBlockParser(), 700))
	}
	if d.TaskLists {
		inlines = append(inlines, util.Prioritized(extension.NewTaskCheckBoxParser(), 50))
	}
	if d.Emoji {
		inlines = append(inlines, util.Prioritized(emoji.NewParser(), 600))
	}
	if d.AutoLinks || d.Mentions != "" {
		inlines = append(inlines, util.Prioritized(bareLinks{d}, 700))
	}
	if d.Tables {
		paragraphs = append(paragraphs, util.Prioritized(extension.NewTableParagraphTransformer(), 200))
		documents = append(documents, util.Prioritized(extension.NewTableASTTransformer(), 0))
	}
	return parser.NewParser(
		parser.WithBlockParsers(blocks...), parser.WithInlineParsers(inlines...), commonmark.Guard(),
		parser.WithParagraphTransformers(paragraphs...), parser.WithASTTransformers(documents...),
	)
}
