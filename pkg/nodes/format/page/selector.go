package page

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"
)

// Selector is a CSS selector that may also use jQuery's :first, :last, :eq,
// :gt, :lt, :even and :odd. The zero value matches nothing.
type Selector struct{ alternatives [][]step }

// step matches plain CSS, and then keeps some of the matches by their position.
type step struct {
	css      cascadia.Sel
	position string
	index    int
}

// anchor is an attribute by which a step's CSS names the results of the step before.
const anchor = "belay-selected"

const quoted = `"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'`

var (
	selectorToken = regexp.MustCompile(`(?s)\\.|` + quoted +
		`|:contains\((?:` + quoted + `|[^)]*)\)` +
		`|:has\(\s*>|:(?:eq|nth|gt|lt)\(\s*-?\d+\s*\)|:[a-z-]+\(?` +
		`|=\s*[^\s"'\]\\]+\s*\]|.`)
	positional = regexp.MustCompile(`^:(?:(first|last|even|odd)|(eq|nth|gt|lt)\(\s*(-?\d+)\s*\))$`)
)

// CompileSelector compiles selectors with commas between them.
func CompileSelector(source string) (Selector, error) {
	var selector Selector
	for _, tokens := range splitAlternatives(source) {
		steps, err := compileSteps(tokens)
		if err != nil {
			return Selector{}, fmt.Errorf("invalid CSS selector %q: %w", source, err)
		}
		if steps != nil {
			selector.alternatives = append(selector.alternatives, steps)
		}
	}
	return selector, nil
}

// splitAlternatives returns each alternative's tokens, with cascadia's spelling for those that it reads otherwise.
func splitAlternatives(source string) [][]string {
	alternatives := [][]string{nil}
	var closers []string
	for _, token := range selectorToken.FindAllString(source, -1) {
		switch {
		case token == "," && len(closers) == 0:
			alternatives = append(alternatives, nil)
			continue
		case token == ":is(" || token == ":where(":
			token, closers = ":not(:not(", append(closers, "))")
		case strings.HasPrefix(token, ":has(") && strings.HasSuffix(token, ">"):
			token, closers = ":haschild(", append(closers, ")")
		case strings.HasPrefix(token, ":contains(") && strings.HasSuffix(token, ")"):
			token = containsExactly(token[len(":contains(") : len(token)-1])
		case strings.HasSuffix(token, "("):
			closers = append(closers, ")")
		case token == ")" && len(closers) > 0:
			token, closers = closers[len(closers)-1], closers[:len(closers)-1]
		case len(token) > 1 && token[0] == '=':
			token = `="` + strings.TrimSpace(token[1:len(token)-1]) + `"]`
		}
		last := len(alternatives) - 1
		alternatives[last] = append(alternatives[last], token)
	}
	return alternatives
}

// containsExactly stands in for cascadia's :contains, which ignores case.
func containsExactly(text string) string {
	if len(text) >= 2 && (text[0] == '"' || text[0] == '\'') {
		text = strings.NewReplacer(`\"`, `"`, `\'`, `'`, `\\`, `\`).Replace(text[1 : len(text)-1])
	}
	var pattern strings.Builder
	for _, r := range text {
		fmt.Fprintf(&pattern, `\x{%x}`, r)
	}
	return ":matches((?:" + pattern.String() + "))"
}

func compileSteps(tokens []string) ([]step, error) {
	var steps []step
	var css strings.Builder
	finish := func(last step) (err error) {
		text := css.String()
		if text == "" || strings.ContainsAny(text[len(text)-1:], " >+~") && last.position != "" {
			text += "*"
		}
		last.css, err = cascadia.Parse(strings.TrimSpace(text))
		steps = append(steps, last)
		css.Reset()
		return err
	}
	for _, token := range tokens {
		match := positional.FindStringSubmatch(token)
		if match == nil {
			css.WriteString(token)
			continue
		}
		index, _ := strconv.Atoi(match[3])
		if err := finish(step{position: match[1] + match[2], index: index}); err != nil {
			return nil, err
		}
		css.WriteString("[" + anchor + "]")
	}
	if rest := strings.TrimSpace(css.String()); rest == "" || rest == "["+anchor+"]" {
		return steps, nil
	}
	err := finish(step{})
	return steps, err
}

// All returns the matches below root, in the page's order. It marks nodes
// while it works, so no other goroutine may use the page.
func (s Selector) All(root *html.Node) []*html.Node {
	if len(s.alternatives) == 1 {
		return follow(root, s.alternatives[0])
	}
	found := map[*html.Node]bool{}
	for _, steps := range s.alternatives {
		for _, n := range follow(root, steps) {
			found[n] = true
		}
	}
	return slices.DeleteFunc(slices.Collect(root.Descendants()), func(n *html.Node) bool { return !found[n] })
}

func follow(root *html.Node, steps []step) []*html.Node {
	var selected []*html.Node
	for _, step := range steps {
		for _, n := range selected {
			n.Attr = append(n.Attr, html.Attribute{Key: anchor})
		}
		matches := cascadia.QueryAll(root, step.css)
		for _, n := range selected {
			n.Attr = n.Attr[:len(n.Attr)-1]
		}
		selected = nil
		for i, n := range matches {
			if step.keeps(i, len(matches)) {
				selected = append(selected, n)
			}
		}
	}
	return selected
}

func (s step) keeps(at, count int) bool {
	index := s.index
	if index < 0 {
		index += count
	}
	switch s.position {
	case "first", "eq", "nth":
		return at == index
	case "last":
		return at == count-1
	case "gt":
		return at > index
	case "lt":
		return at < index
	case "even":
		return at%2 == 0
	case "odd":
		return at%2 == 1
	}
	return true
}
