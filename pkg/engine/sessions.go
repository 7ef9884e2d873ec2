package engine

import (
	"fmt"
	"strings"

	"github.com/belay-engine/belay/pkg/node"
)

// splitSessions finds the memories that Belay would run, and that may share a session with one that n8n would.
// Each side would then keep its own half of the conversation.
func (p *Plan) splitSessions() (problems Problems) {
	var inBelay, inN8n []*Node
	for _, n := range p.Nodes {
		switch memory := p.nodes[n.Name]; {
		case memory.Program.SessionKey == "" || len(n.Serves) == 0:
		case p.RunsInN8n(n):
			inN8n = append(inN8n, memory)
		default:
			inBelay = append(inBelay, memory)
		}
	}
	for _, own := range inBelay {
		for _, other := range inN8n {
			if mayBeSameKey(own.Program.SessionKey, other.Program.SessionKey) {
				refusal := node.Unsupported("sharing a session with %q, which serves a delegated node,", other.Name)
				problems = append(problems, fmt.Errorf("node %q: %w (use Postgres Chat Memory for both, or begin their keys with different text)", own.Name, refusal))
			}
		}
	}
	return problems
}

// mayBeSameKey is false only if the text around two parameters' expressions keeps them apart.
func mayBeSameKey(a, b string) bool {
	aStart, aEnd, aIsFixed := fixedEnds(a)
	bStart, bEnd, bIsFixed := fixedEnds(b)
	if aIsFixed && bIsFixed {
		return aStart == bStart
	}
	beginAlike := strings.HasPrefix(aStart, bStart) || strings.HasPrefix(bStart, aStart)
	endAlike := strings.HasSuffix(aEnd, bEnd) || strings.HasSuffix(bEnd, aEnd)
	return beginAlike && endAlike
}

// fixedEnds returns the text before a parameter's first expression and after its last. If it has none, both are all of it.
func fixedEnds(parameter string) (start, end string, isFixed bool) {
	text, mayHaveExpressions := strings.CutPrefix(parameter, "=")
	opens, closes := strings.Index(text, "{{"), strings.LastIndex(text, "}}")
	if !mayHaveExpressions || opens < 0 || closes < opens {
		return text, text, true
	}
	return text[:opens], text[closes+len("}}"):], false
}
