package expr

import (
	"strconv"
	"strings"

	"github.com/tdewolff/parse/v2/js"
)

// helperFinder is the parameter through which a rewritten expression reaches helper methods.
const helperFinder = "$$helper"

// rewrite changes a tree to call helper methods and to make $if lazy, and
// returns it as the source of a function. Helpers maps their names to their libraries.
func rewrite(tree js.IExpr, helpers map[string]string) string {
	js.Walk(rewriter(helpers), tree)
	var source strings.Builder
	source.WriteString("(function (" + helperFinder + ") { return (")
	tree.JS(&source)
	source.WriteString("\n) })")
	return source.String()
}

type rewriter map[string]string

func (r rewriter) Enter(js.INode) js.IVisitor { return r }

func (r rewriter) Exit(n js.INode) {
	call, ok := n.(*js.CallExpr)
	if !ok {
		return
	}
	if globalName(call.X) == "$if" {
		makeLazy(call)
	}
	receiver, name := methodOf(call)
	library, isHelper := r[name]
	if !isHelper || hasNoHelpers(receiver, name) {
		return
	}
	// x?.name(...) becomes $$helper(x, library, name, true)?.(...), which skips the rest of the chain as before.
	call.Optional = isOptionalChain(call.X)
	call.X = &js.CallExpr{X: &js.Var{Data: []byte(helperFinder)}, Args: js.Args{List: []js.Arg{
		{Value: receiver},
		{Value: literal(js.StringToken, strconv.Quote(library))},
		{Value: literal(js.StringToken, strconv.Quote(name))},
		{Value: literal(js.IdentifierToken, strconv.FormatBool(call.Optional))},
	}}}
}

func literal(kind js.TokenType, source string) js.IExpr {
	return &js.LiteralExpr{TokenType: kind, Data: []byte(source)}
}

// makeLazy turns $if(a, b, c) into $if(true, (a) ? b : c).
func makeLazy(call *js.CallExpr) {
	args, ok := plainArguments(call)
	if !ok || len(args) < 2 {
		return
	}
	choice := &js.CondExpr{Cond: &js.GroupExpr{X: args[0]}, X: args[1], Y: literal(js.FalseToken, "false")}
	if len(args) > 2 {
		choice.Y = args[2]
	}
	call.Args.List = []js.Arg{{Value: literal(js.TrueToken, "true")}, {Value: choice}}
}

// hasNoHelpers spares the commonest calls that only share a helper's name.
func hasNoHelpers(receiver js.IExpr, name string) bool {
	if call, ok := receiver.(*js.CallExpr); ok {
		return globalName(call.X) == "$" && (name == "first" || name == "last")
	}
	if word, ok := receiver.(*js.LiteralExpr); ok {
		return word.TokenType == js.SuperToken
	}
	switch globalName(receiver) {
	case "Math", "Object", "$input":
		return true
	}
	return false
}
