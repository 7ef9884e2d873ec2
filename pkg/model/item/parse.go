package item

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/belay-engine/belay/pkg/model/charset"
)

// MaxDepth is how deeply JSON may nest.
const MaxDepth = 1000

const maxStoredDepth = 2 * MaxDepth

// SyntaxError says where JSON text is wrong.
type SyntaxError struct {
	Line, Column int
	Cause        string
}

func (e *SyntaxError) Error() string {
	return fmt.Sprintf("invalid JSON at line %d, column %d: %s", e.Line, e.Column, e.Cause)
}

// ParseFile is Parse for a file as an editor saves it, in whatever charset.
func ParseFile(data []byte) (Value, error) {
	text, err := charset.Decode(data, "")
	if err != nil {
		return nil, err
	}
	return Parse(text)
}

// Parse is JavaScript's JSON.parse, except that integers keep their digits. Strings in the result share text's memory.
func Parse(text string) (Value, error) { return parse(text, MaxDepth) }

// ParseStored is Parse for what Belay wrote itself, where a value at the limit
// may have been wrapped in further levels.
func ParseStored(text string) (Value, error) { return parse(text, maxStoredDepth) }

func parse(text string, maxDepth int) (Value, error) {
	if !utf8.ValidString(text) {
		text = strings.ToValidUTF8(text, "\uFFFD")
	}
	p := parser{text: text, maxDepth: maxDepth}
	v := p.value(0)
	if p.peek(); p.err == nil && p.at < len(text) {
		p.expected("the end of the text")
	}
	if p.err != nil {
		return nil, p.err
	}
	return v, nil
}

type parser struct {
	text     string
	maxDepth int
	at       int
	err      *SyntaxError
	// fields is a stack of the open objects' fields, so that each is allocated at its final size.
	fields []Field
	// series builds the objects of one level, or of levels far apart.
	series [8]Series
}

func (p *parser) fail(cause string) {
	if p.err == nil {
		before := p.text[:p.at]
		column := utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:]) + 1
		p.err = &SyntaxError{Line: strings.Count(before, "\n") + 1, Column: column, Cause: cause}
	}
}

func (p *parser) expected(what string) {
	found := "the end of the text"
	if p.at < len(p.text) {
		r, _ := utf8.DecodeRuneInString(p.text[p.at:])
		found = strconv.QuoteRune(r)
	}
	p.fail("expected " + what + ", found " + found)
}

// peek skips white space and returns the next byte, or 0 at the end.
func (p *parser) peek() byte {
	for ; p.at < len(p.text); p.at++ {
		if c := p.text[p.at]; c > ' ' || c != ' ' && c != '\n' && c != '\r' && c != '\t' {
			return c
		}
	}
	return 0
}

func (p *parser) take(c byte) bool {
	if p.peek() != c {
		return false
	}
	p.at++
	return true
}

func (p *parser) word(word string) bool {
	if !strings.HasPrefix(p.text[p.at:], word) {
		return false
	}
	p.at += len(word)
	return true
}

func (p *parser) value(depth int) Value {
	switch c := p.peek(); {
	case c == '"':
		return String(p.string())
	case c == '-' || c >= '0' && c <= '9':
		return p.number()
	case (c == '{' || c == '[') && depth == p.maxDepth:
		p.fail(fmt.Sprintf("nested deeper than the limit of %d levels", p.maxDepth))
	case c == '{':
		return p.object(depth + 1)
	case c == '[':
		return p.array(depth + 1)
	case p.word("true"):
		return Bool(true)
	case p.word("false"):
		return Bool(false)
	case p.word("null"):
		return Null{}
	default:
		p.expected("a value")
	}
	return nil
}

func (p *parser) object(depth int) Value {
	p.at++
	first := len(p.fields)
	for more := !p.take('}'); more; more = p.more('}') {
		if p.peek() != '"' {
			p.expected("a key in double quotes")
			return nil
		}
		key := p.string()
		if !p.take(':') {
			p.expected("':'")
			return nil
		}
		value := p.value(depth)
		p.fields = append(p.fields, Field{key, value})
	}
	object := p.series[depth%len(p.series)].Object(p.fields[first:])
	p.fields = p.fields[:first]
	return object
}

func (p *parser) array(depth int) Value {
	p.at++
	var first [8]Value // most arrays are short, and are then allocated once
	elements := first[:0]
	for more := !p.take(']'); more; more = p.more(']') {
		if elements = append(elements, p.value(depth)); len(elements) == len(first) {
			return p.restOfArray(append(make(Array, 0, 4*len(first)), elements...), depth)
		}
	}
	return append(make(Array, 0, len(elements)), elements...)
}

func (p *parser) restOfArray(array Array, depth int) Value {
	for p.more(']') {
		array = append(array, p.value(depth))
	}
	return array
}

func (p *parser) more(closer byte) bool {
	if p.err != nil || p.take(closer) {
		return false
	}
	if !p.take(',') {
		p.expected("',' or '" + string(closer) + "'")
	}
	return p.err == nil
}

// digits returns their value, which is right for up to exactDigits of them.
func (p *parser) digits() (whole int) {
	start := p.at
	for ; p.at < len(p.text) && p.text[p.at]-'0' <= 9; p.at++ {
		whole = whole*10 + int(p.text[p.at]-'0')
	}
	if p.at == start {
		p.expected("a digit")
	}
	return whole
}

// exactDigits is how many digits a float64 always holds.
const exactDigits = 15

func (p *parser) number() Value {
	start, whole := p.at, 0
	negative := p.word("-")
	if !p.word("0") {
		whole = p.digits()
	}
	endOfWhole := p.at
	if p.word(".") {
		p.digits()
	}
	if p.word("e") || p.word("E") {
		_ = p.word("+") || p.word("-")
		p.digits()
	}
	if !negative && p.at == endOfWhole && p.at-start <= exactDigits {
		return Number(whole)
	}
	f, _ := strconv.ParseFloat(p.text[start:p.at], 64) // out of range gives an infinity, as in JavaScript
	return Exactly(f, p.text[start:p.at])
}

func (p *parser) string() string {
	var unescaped []byte
	for p.at++; p.err == nil; {
		run := p.text[p.at:]
		run = run[:unescapedLength(run)]
		p.at += len(run)
		switch {
		case p.word(`"`):
			if unescaped == nil {
				return run
			}
			return string(append(unescaped, run...))
		case strings.HasPrefix(p.text[p.at:], `\`):
			unescaped = utf8.AppendRune(append(unescaped, run...), p.escape())
		default:
			p.expected("a closing double quote")
		}
	}
	return ""
}

// unescapedLength counts the bytes before the first that a JSON string cannot hold as it is.
func unescapedLength(text string) int {
	for i := range len(text) {
		if c := text[i]; c < ' ' || c == '"' || c == '\\' {
			return i
		}
	}
	return len(text)
}

func (p *parser) escape() rune {
	if r, ok := p.codeUnit(); ok {
		after := p.at
		if low, ok := p.codeUnit(); ok && utf16.DecodeRune(r, low) != utf8.RuneError {
			return utf16.DecodeRune(r, low)
		}
		p.at = after
		return r
	}
	p.at++
	if p.at < len(p.text) {
		if at := strings.IndexByte(escapes, p.text[p.at]); at >= 0 {
			p.at++
			return rune(escaped[at])
		}
	}
	p.expected("an escape sequence")
	return utf8.RuneError
}

func (p *parser) codeUnit() (rune, bool) {
	rest := p.text[p.at:]
	if len(rest) < 6 || rest[:2] != `\u` {
		return 0, false
	}
	unit, err := strconv.ParseUint(rest[2:6], 16, 16)
	if err != nil {
		return 0, false
	}
	p.at += 6
	return rune(unit), true
}
