package page

import (
	"strings"
	"unicode/utf16"
)

const (
	pageWidth = 80
	// narrowest is the width below which indenting no longer narrows a block.
	narrowest = 20
)

// block lays out words in lines, and inner blocks with line breaks around them.
type block struct {
	width int
	// verbatim keeps white space as it is.
	verbatim bool
	text     []byte
	// before and after are the line breaks that the block asks for on each side.
	// Where two blocks meet, the larger request holds.
	before, after int
	// column is the length of the last line, and word that of its last word, which starts at wordStart.
	column, word, wordStart int
	spaced                  bool
}

// Length counts UTF-16 units, as JavaScript does.
func Length(text string) int {
	length := 0
	for _, r := range text {
		length += utf16.RuneLen(r)
	}
	return length
}

func isSpace(r rune) bool {
	return r == ' ' || r == '\n' || r == '\t' || r == '\r' || r == '\f' || r == '\u200B'
}

func (b *block) inner(indent, before int) *block {
	return &block{width: max(b.width-indent, narrowest), verbatim: b.verbatim, before: before}
}

func (b *block) breakLines(count int) {
	b.text = append(b.text, strings.Repeat("\n", count)...)
	b.column, b.word = 0, 0
}

func (b *block) addText(text string) {
	if !b.verbatim && b.after > 0 && strings.TrimFunc(text, isSpace) == "" {
		return
	}
	if b.after > 0 {
		b.breakLines(b.after)
		b.after = 0
	}
	if b.verbatim {
		b.text = append(b.text, text...)
		return
	}
	for text != "" {
		rest := strings.TrimLeftFunc(text, isSpace)
		b.spaced = b.spaced || len(rest) < len(text)
		end := strings.IndexFunc(rest, isSpace)
		if end < 0 {
			end = len(rest)
		}
		if end > 0 {
			b.addWord(rest[:end])
		}
		text = rest[end:]
	}
}

// addWord starts a word after white space, and otherwise lengthens the last one.
func (b *block) addWord(word string) {
	if b.spaced && b.column > 0 {
		b.text = append(b.text, ' ')
		b.column, b.word, b.wordStart = b.column+1, 0, len(b.text)
	}
	length := Length(word)
	b.text = append(b.text, word...)
	b.column, b.word, b.spaced = b.column+length, b.word+length, false
	if b.column > b.width && b.column > b.word {
		b.text[b.wordStart-1] = '\n'
		b.column = b.word
	}
}

// addBlock appends a finished block, which asks for at least after line breaks.
func (b *block) addBlock(inner *block, after int) {
	breaks := max(b.after, inner.before)
	if len(b.text) == 0 { // a block that starts with another takes over its request
		b.before, breaks = breaks, 0
	}
	b.breakLines(breaks)
	b.text = append(b.text, inner.text...)
	b.after = max(inner.after, after)
}
