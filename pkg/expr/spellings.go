package expr

import (
	"cmp"
	"slices"

	"github.com/tdewolff/parse/v2/js"
)

// mostSpellings bounds the work for an expression with many conditions.
const mostSpellings = 256

// Spellings returns the texts that an expression's author has written for it to give, with a stand-in wherever
// data goes. For `x ? "'" + x + "'" : "NULL"` and the stand-in 0 they are '0' and NULL. A list counts as its
// elements, and what cannot be followed counts as data, so this tells intent and guards nothing.
// What can only be a number, a boolean or null has a stand-in of its own.
func Spellings(code, data, number string) []string {
	tree, err := parseExpression(code)
	if err != nil {
		return []string{data}
	}
	return speller{data, number}.spell(tree)
}

type speller struct{ data, number string }

func (s speller) spell(n js.IExpr) []string {
	switch n := n.(type) {
	case *js.LiteralExpr:
		if text, isText := stringLiteral(n); isText {
			return []string{text}
		} else if n.TokenType != js.StringToken {
			return []string{s.number}
		}
	case *js.UnaryExpr:
		return []string{s.number}
	case *js.DotExpr:
		if fieldName(n) == "length" {
			return []string{s.number}
		}
	case *js.GroupExpr:
		return s.spell(n.X)
	case *js.CondExpr:
		return s.either(n.X, n.Y)
	case *js.BinaryExpr:
		return s.binary(n)
	case *js.TemplateExpr:
		texts := []string{""}
		for _, part := range n.List {
			texts = joinings(texts, s.spell(literal(js.StringToken, string(part.Value[:len(part.Value)-1]))), s.spell(part.Expr))
		}
		return joinings(texts, s.spell(literal(js.StringToken, string(n.Tail))))
	case *js.ArrayExpr:
		var elements []js.IExpr
		for _, element := range n.List {
			elements = append(elements, element.Value)
		}
		return s.either(elements...)
	case *js.ArrowFunc:
		var returns returned
		js.Walk(&returns, &n.Body)
		return s.either(returns...)
	case *js.CallExpr:
		return s.call(n)
	}
	return []string{s.data}
}

func (s speller) binary(n *js.BinaryExpr) []string {
	switch n.Op {
	case js.AddToken:
		return joinings(s.spell(n.X), s.spell(n.Y))
	case js.OrToken, js.NullishToken:
		return s.either(n.X, n.Y)
	case js.AndToken:
		return s.spell(n.Y)
	case js.EqToken:
		return []string{s.data}
	}
	return []string{s.number}
}

func (s speller) call(n *js.CallExpr) []string {
	receiver, method := methodOf(n)
	args, _ := plainArguments(n)
	switch name := cmp.Or(method, globalName(n.X)); {
	case name == "": // a function that is called where it is written
		return s.spell(n.X)
	case globalName(receiver) == "Math", slices.Contains([]string{"Number", "Boolean", "parseInt", "parseFloat", "toNumber", "toFixed"}, name):
		return []string{s.number}
	case name == "$if" && len(args) > 1:
		return s.either(args[1:]...)
	case name == "$ifEmpty", name == "map":
		return s.either(args...)
	case name == "join" && len(args) == 1:
		elements := s.spell(receiver)
		return joinings(elements, s.spell(args[0]), elements)
	case slices.Contains([]string{"join", "filter", "sort", "toString", "trim", "toUpperCase", "toLowerCase"}, name):
		return s.spell(receiver)
	}
	return []string{s.data}
}

func (s speller) either(choices ...js.IExpr) (texts []string) {
	for _, choice := range choices {
		texts = append(texts, s.spell(choice)...)
	}
	if texts == nil {
		return []string{s.data}
	}
	return texts[:min(len(texts), mostSpellings)]
}

// longestSpelling keeps joins of joins from doubling without end.
const longestSpelling = 4096

// joinings returns each way to follow one of some texts with one of the next.
func joinings(texts []string, following ...[]string) []string {
	for _, endings := range following {
		var longer []string
		for _, text := range texts {
			for _, ending := range endings[:min(len(endings), mostSpellings-len(longer))] {
				whole := text + ending
				longer = append(longer, whole[:min(len(whole), longestSpelling)])
			}
		}
		texts = longer
	}
	return texts
}

// returned collects what a function's body returns.
type returned []js.IExpr

func (r *returned) Enter(n js.INode) js.IVisitor {
	switch n := n.(type) {
	case *js.ReturnStmt:
		*r = append(*r, n.Value)
		return nil
	case *js.ArrowFunc, *js.FuncDecl:
		return nil
	}
	return r
}

func (*returned) Exit(js.INode) {}
