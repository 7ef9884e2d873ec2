// Package pattern runs users' JavaScript regular expressions within a time limit.
package pattern

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/dlclark/regexp2/v2"

	"github.com/belay-engine/belay/pkg/model/fault"
)

// Pattern is a compiled regular expression. It is safe for concurrent use.
type Pattern struct {
	key    key
	regexp *regexp2.Regexp
}

type key struct {
	source, flags string
	limit         time.Duration
}

// Cache keeps the pattern that was compiled last, so that a parameter which is
// the same for every item is compiled once. The zero value is ready, and safe for concurrent use.
type Cache struct{ last atomic.Pointer[Pattern] }

// Literal compiles text that is either /source/flags or a bare source.
func (c *Cache) Literal(text string, limit time.Duration) (*Pattern, error) {
	end := strings.LastIndexByte(text, '/')
	if end > 0 && text[0] == '/' && strings.Trim(text[end+1:], "gimusy") == "" {
		return c.Compile(text[1:end], text[end+1:], limit)
	}
	return c.Compile(text, "", limit)
}

// Compile is JavaScript's new RegExp(source, flags). Each match may take as long as limit.
func (c *Cache) Compile(source, flags string, limit time.Duration) (*Pattern, error) {
	wanted := key{source, flags, limit}
	if last := c.last.Load(); last != nil && last.key == wanted {
		return last, nil
	}
	options, anchored := regexp2.ECMAScript, source
	for _, flag := range flags {
		switch flag {
		case 'i':
			options |= regexp2.IgnoreCase
		case 'm':
			options |= regexp2.Multiline
		case 's':
			options |= regexp2.Singleline
		case 'u':
			options |= regexp2.Unicode
		case 'y':
			anchored = `(?<![\s\S])(?:` + source + ")"
		}
	}
	regexp, err := regexp2.Compile(anchored, options, regexp2.OptionMaintainCaptureOrder())
	if err != nil {
		return nil, fmt.Errorf("invalid regular expression: %w", err)
	}
	regexp.MatchTimeout = limit
	compiled := &Pattern{wanted, regexp}
	c.last.Store(compiled)
	return compiled, nil
}

// Matches reports whether text holds a match.
func (p *Pattern) Matches(text string) (bool, error) {
	found, err := p.regexp.MatchString(text)
	return found, p.explain(err)
}

// ReplaceFirst replaces the first match in text. The replacement may name groups, as in $1 and $&.
func (p *Pattern) ReplaceFirst(text, replacement string) (string, error) {
	match, err := p.regexp.FindStringMatch(text)
	if match == nil {
		return text, p.explain(err)
	}
	start, length := match.ByteRange()
	before, after := text[:start], text[start+length:]
	var out strings.Builder
	out.WriteString(before)
	for {
		literal, rest, found := strings.Cut(replacement, "$")
		out.WriteString(literal)
		if !found {
			return out.String() + after, nil
		}
		expansion, used := expand(rest, match, before, after)
		out.WriteString(expansion)
		replacement = rest[used:]
	}
}

// expand returns what a $ stands for in JavaScript, and how much of the text after it belongs to it.
func expand(text string, match *regexp2.Match, before, after string) (expansion string, used int) {
	if text == "" {
		return "$", 0
	}
	switch text[0] {
	case '$':
		return "$", 1
	case '&':
		return match.String(), 1
	case '`':
		return before, 1
	case '\'':
		return after, 1
	case '<':
		if name, _, closed := strings.Cut(text[1:], ">"); closed && match.GroupByName(name) != nil {
			return match.GroupByName(name).String(), len(name) + 2
		}
	}
	for digits := min(len(text), 2); digits > 0; digits-- {
		if n, err := strconv.ParseUint(text[:digits], 10, 8); err == nil && n > 0 && int(n) < match.GroupCount() {
			return match.GroupByNumber(int(n)).String(), digits
		}
	}
	return "$", 0
}

// explain rewords the library's errors, which quote the whole input.
func (p *Pattern) explain(err error) error {
	if errors.Is(err, regexp2.ErrMatchTimeout) {
		return fault.New(fault.Limit, "the regular expression /%s/ ran longer than the limit of %v for an expression", p.key.source, p.key.limit)
	}
	return err
}
