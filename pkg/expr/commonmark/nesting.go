package commonmark

import (
	"fmt"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
)

// maxNesting bounds quotes and lists within each other, because each line costs the parser a step for each level.
const maxNesting = 200

// nestingGuard sees the start of each quote and list first, and swallows a line that goes too deep.
type nestingGuard struct{}

func (nestingGuard) Trigger() []byte { return []byte(">-+*0123456789") }

func (nestingGuard) Open(parent ast.Node, line text.Reader, context parser.Context) (ast.Node, parser.State) {
	if parent.Kind() == ast.KindList || len(context.OpenedBlocks()) < maxNesting {
		return nil, parser.NoChildren
	}
	context.(*reading).err = fmt.Errorf("the Markdown is nested deeper than the limit of %d levels", maxNesting)
	line.AdvanceToEOL()
	return ast.NewThematicBreak(), parser.NoChildren
}

func (nestingGuard) Continue(ast.Node, text.Reader, parser.Context) parser.State { return parser.Close }
func (nestingGuard) Close(ast.Node, text.Reader, parser.Context)                 {}
func (nestingGuard) CanInterruptParagraph() bool                                 { return true }
func (nestingGuard) CanAcceptIndentedLine() bool                                 { return false }
