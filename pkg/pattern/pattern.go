// Package pattern runs users' JavaScript regular expressions within a time limit.
package pattern

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/dlclark/regexp2/v2"

	"github.com/belay-engine/belay/pkg/fault"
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
	regexp, err := regexp2.Compile(anchored, options)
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
	replaced, err := p.regexp.Replace(text, replacement, -1, 1)
	return replaced, p.explain(err)
}

// explain rewords the library's errors, which quote the whole input.
func (p *Pattern) explain(err error) error {
	if errors.Is(err, regexp2.ErrMatchTimeout) {
		return fault.New(fault.Limit, "the regular expression /%s/ ran longer than the limit of %v for an expression", p.key.source, p.key.limit)
	}
	return err
}
