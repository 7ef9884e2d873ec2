package markdown

import (
	"regexp"
	"strings"
	"unicode"

	"github.com/yuin/goldmark/ast"
	extast "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// delimiters parses emphasis and strikethrough. Unlike CommonMark, only white
// space keeps a delimiter from opening or closing.
type delimiters struct{ Dialect }

func (delimiters) Trigger() []byte { return []byte("*_~") }

func (d delimiters) Parse(_ ast.Node, block text.Reader, context parser.Context) ast.Node {
	line, segment := block.PeekLine()
	char, length := line[0], 1
	for length < len(line) && line[length] == char {
		length++
	}
	before, after := block.PrecendingCharacter(), ' '
	if length < len(line) {
		after = util.ToRune(line, length)
	}
	canOpen, canClose := !unicode.IsSpace(after), !unicode.IsSpace(before)
	if char == '*' && d.LiteralAsterisks || char == '_' && d.LiteralUnderscores {
		canOpen, canClose = canOpen && !isWordRune(before), canClose && !isWordRune(after)
	}
	if char == '~' && (!d.Strikethrough || length != 2) {
		canOpen, canClose = false, false
	}
	delimiter := parser.NewDelimiter(canOpen, canClose, length, char, delimiterKind(char))
	delimiter.Segment = segment.WithStop(segment.Start + length)
	block.Advance(length)
	if !canOpen && !canClose {
		return ast.NewTextSegment(delimiter.Segment)
	}
	context.PushDelimiter(delimiter)
	return delimiter
}

func isWordRune(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

type delimiterKind byte

func (k delimiterKind) IsDelimiter(b byte) bool { return b == byte(k) }

func (delimiterKind) CanOpenCloser(opener, closer *parser.Delimiter) bool {
	return opener.Char == closer.Char
}

func (k delimiterKind) OnMatch(length int) ast.Node {
	if k == '~' {
		return extast.NewStrikethrough()
	}
	return ast.NewEmphasis(length)
}

// bareLinks parses addresses and mentions that start a word.
type bareLinks struct{ Dialect }

var (
	bareAddress = regexp.MustCompile(`^(?:(?:https?|ftp|dict)://|www\.)[^\s'"<>]+`)
	bareEmail   = regexp.MustCompile(`^[\w.+-]+@[a-zA-Z\d-]+(?:\.[a-zA-Z\d-]+)*\.[a-zA-Z]+`)
	mention     = regexp.MustCompile(`^@[a-zA-Z\d](?:[\w.-]*[a-zA-Z\d])?`)
)

// Trigger's space also stands for the start of a line.
func (bareLinks) Trigger() []byte { return []byte(" (") }

func (b bareLinks) Parse(parent ast.Node, block text.Reader, context parser.Context) ast.Node {
	line, segment := block.PeekLine()
	skipped := 0
	if line[0] == ' ' || line[0] == '(' {
		skipped = 1
	}
	length, target := b.find(line[skipped:])
	if length == 0 || context.IsInLinkLabel() {
		return nil
	}
	start := segment.Start + skipped
	if skipped > 0 {
		ast.MergeOrAppendTextSegment(parent, segment.WithStop(start))
	}
	link := ast.NewLink()
	link.Destination = []byte(target)
	link.AppendChild(link, ast.NewTextSegment(text.NewSegment(start, start+length)))
	block.Advance(skipped + length)
	return link
}

func (b bareLinks) find(line []byte) (length int, target string) {
	if name := mention.Find(line); name != nil && b.Mentions != "" {
		return len(name), strings.ReplaceAll(b.Mentions, "{u}", string(name[1:]))
	}
	if !b.AutoLinks {
		return 0, ""
	}
	if email := bareEmail.Find(line); email != nil {
		return len(email), "mailto:" + string(email)
	}
	address := string(bareAddress.Find(line))
	if b.TrimAutoLinks {
		address = strings.TrimRight(address, ".!?,()[]")
	}
	if strings.HasPrefix(address, "www.") {
		return len(address), "http://" + address
	}
	return len(address), address
}
