package markdown

import (
	"fmt"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"

	"github.com/belay-engine/belay/pkg/nodes/format/budget"
)

// maxMarks bounds the markup characters in one paragraph, because the parser's
// time can grow with the square of those that it cannot match.
const maxMarks = 20_000

// reading is the parser's context for one document.
type reading struct {
	parser.Context
	spending  *budget.Budget
	paragraph ast.Node
	marks     int
	err       error
}

// guard sees each markup character before the other parsers do. The parser cannot
// be interrupted, so once the reading must stop, guard swallows every line that is left.
type guard struct{}

func (guard) Trigger() []byte { return []byte("*_~[]`<") }

func (guard) Parse(paragraph ast.Node, block text.Reader, context parser.Context) ast.Node {
	r := context.(*reading)
	if paragraph != r.paragraph {
		r.paragraph, r.marks = paragraph, 0
	}
	if r.marks++; r.marks > maxMarks && r.err == nil {
		r.err = fmt.Errorf("a paragraph of the Markdown has more than the limit of %d markup characters", maxMarks)
	}
	if r.spending.Spend(0) && r.err == nil {
		return nil
	}
	line, _ := block.PeekLine()
	block.Advance(len(line))
	return ast.NewText()
}
