package field

import (
	"strconv"
	"strings"

	"github.com/belay-engine/belay/pkg/model/item"
)

// RepairObject parses a JSON object with the slips that people and language models make: missing
// quotes, commas, values and closing brackets, and a code fence around it. It returns nil if it cannot.
func RepairObject(text string) *item.Object {
	if fenced, ok := strings.CutPrefix(strings.TrimSpace(text), "```"); ok {
		text = strings.TrimSuffix(strings.TrimPrefix(fenced, "json"), "```")
	}
	p := looseParser{text: text, repairs: true}
	return p.document()
}

// parseObject parses JSON, or a JavaScript literal as people type one: with bare
// words, single quotes, trailing commas and comments. It returns nil for anything else.
func parseObject(text string) item.Value {
	if value, err := item.Parse(text); err == nil {
		return value
	}
	p := looseParser{text: text}
	if object := p.document(); object != nil {
		return object
	}
	return nil
}

// parseArray parses JSON in which single quotes may stand for double ones. It returns nil for anything else.
func parseArray(text string) item.Array {
	for _, candidate := range []string{text, strings.ReplaceAll(text, "'", `"`)} {
		if value, err := item.Parse(candidate); err == nil {
			return item.AsArray(value)
		}
	}
	return nil
}

// looseParser reads its text once and never goes back, so its time is linear.
type looseParser struct {
	// text is what is left to read.
	text string
	// repairs accepts what would not be a JavaScript literal either.
	repairs bool
	failed  bool
}

func (p *looseParser) document() *item.Object {
	object := item.AsObject(p.value(0))
	if p.skipBlank(); p.failed || p.text != "" {
		return nil
	}
	return object
}

// slip notes a fault that only a repair can pass over.
func (p *looseParser) slip() { p.failed = p.failed || !p.repairs }

func (p *looseParser) skipBlank() {
	for {
		switch p.text = strings.TrimLeft(p.text, " \t\r\n\u00a0\ufeff"); {
		case strings.HasPrefix(p.text, "//"):
			_, p.text, _ = strings.Cut(p.text, "\n")
		case strings.HasPrefix(p.text, "/*"):
			_, p.text, _ = strings.Cut(p.text[2:], "*/")
		default:
			return
		}
	}
}

func (p *looseParser) take(mark string) (found bool) {
	p.skipBlank()
	p.text, found = strings.CutPrefix(p.text, mark)
	return found
}

func (p *looseParser) value(depth int) item.Value {
	switch {
	case depth >= item.MaxDepth:
		p.failed = true
		return nil
	case p.take("{"):
		object := item.NewObject(0)
		p.members("}", func() {
			key := p.key()
			object.Set(key, p.value(depth+1))
		})
		return object
	case p.take("["):
		array := item.Array{}
		p.members("]", func() { array = append(array, p.value(depth+1)) })
		return array
	}
	if text, quoted := p.quoted(); quoted {
		return item.String(text)
	}
	return p.bare()
}

func (p *looseParser) members(closer string, member func()) {
	for separated := true; !p.failed && !p.take(closer); separated = p.take(",") {
		if p.text == "" || p.text[0] == '}' || p.text[0] == ']' {
			p.slip()
			return
		}
		if !separated {
			p.slip()
		}
		before := len(p.text)
		member()
		p.failed = p.failed || len(p.text) == before && p.text[0] != ','
	}
}

func (p *looseParser) key() string {
	key, quoted := p.quoted()
	if !quoted {
		key = p.until(":,{}[]\n")
	}
	if !p.take(":") {
		p.failed = true
	}
	return key
}

func (p *looseParser) until(marks string) string {
	end := strings.IndexAny(p.text, marks)
	if end < 0 {
		end = len(p.text)
	}
	word := p.text[:end]
	p.text = p.text[end:]
	return strings.TrimSpace(word)
}

// bare reads a number, a keyword, or text without quotes.
func (p *looseParser) bare() item.Value {
	word := p.until(" \t\r\n,{}[]\"/")
	goesOn := strings.HasPrefix(p.text, "/") && !strings.HasPrefix(p.text, "//") && !strings.HasPrefix(p.text, "/*")
	if value, err := item.Parse(word); err == nil && !goesOn {
		return value
	}
	gap := p.text[:len(p.text)-len(strings.TrimLeft(p.text, " \t"))]
	if rest := p.until("\n,{}[]\""); rest != "" {
		p.slip()
		return item.String(word + gap + rest)
	}
	switch {
	case word == "":
		p.slip()
		return item.Null{}
	case !p.repairs:
	case word == "undefined" || word == "None":
		return item.Null{}
	case word == "True" || word == "False":
		return item.Bool(word == "True")
	}
	return item.String(word)
}

// quoted reads a string, if one comes next.
func (p *looseParser) quoted() (text string, found bool) {
	if p.text == "" || p.text[0] != '"' && p.text[0] != '\'' {
		return "", false
	}
	quote, rest := p.text[0], p.text[1:]
	var out strings.Builder
	for rest != "" {
		next := rest[0]
		switch rest = rest[1:]; {
		case next == quote && endsString(rest):
			p.text = rest
			return out.String(), true
		case next == '\\' && rest != "":
			rest = unescape(&out, rest)
			continue
		case next == quote || next == '\n':
			p.slip()
		}
		out.WriteByte(next)
	}
	p.failed = true
	return "", true
}

// endsString tells a closing quote from one within the text, by what follows it.
func endsString(after string) bool {
	after = strings.TrimLeft(after, " \t")
	if strings.HasPrefix(after, `",`) || strings.HasPrefix(after, `"}`) {
		return false
	}
	return after == "" || strings.IndexByte(",:}]\r\n/\"'", after[0]) >= 0
}

// unescape writes the escape that text starts with, after its backslash, and returns the rest.
func unescape(out *strings.Builder, text string) string {
	const unit = len(`u0000`)
	length := 1
	if text[0] == 'u' && len(text) >= unit {
		length = unit
		// A surrogate pair is two escapes that make one character.
		if code, _ := strconv.ParseUint(text[1:unit], 16, 16); code>>10 == 0xD800>>10 && strings.HasPrefix(text[unit:], `\u`) {
			length = min(2*unit+1, len(text))
		}
	}
	if value, err := item.Parse(`"\` + text[:length] + `"`); err == nil {
		out.WriteString(item.Text(value))
		return text[length:]
	}
	out.WriteByte(text[0])
	return text[1:]
}
