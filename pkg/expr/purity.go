package expr

import "github.com/tdewolff/parse/v2/js"

// isPure reports whether an expression leaves data and globals as they were,
// so that the node's next expression can share its heap. It judges by the
// source and is no defence: heaps are shared only within one run of one node.
func isPure(tree js.IExpr) bool {
	check := &purity{pure: true}
	js.Walk(check, tree)
	return check.pure
}

type purity struct{ pure bool }

func (p *purity) Exit(js.INode) {}

func (p *purity) Enter(n js.INode) js.IVisitor {
	if p.pure = p.pure && !mayChange(n); !p.pure {
		return nil
	}
	return p
}

func mayChange(n js.INode) bool {
	switch n := n.(type) {
	case *js.BinaryExpr:
		return isAssignment(n.Op) && !isLocal(n.X)
	case *js.UnaryExpr:
		switch n.Op {
		case js.DeleteToken, js.PreIncrToken, js.PreDecrToken, js.PostIncrToken, js.PostDecrToken:
			return !isLocal(n.X)
		}
	case *js.ForInStmt:
		return !isLocal(n.Init)
	case *js.ForOfStmt:
		return !isLocal(n.Init)
	case *js.WithStmt:
		return true
	case *js.DotExpr:
		return isMutator(fieldName(n)) && !isFreshArray(n.X)
	case *js.CallExpr:
		_, computed := n.X.(*js.IndexExpr)
		return computed
	case *js.Var:
		switch globalName(n) {
		case "eval", "Function", "Reflect", "Promise", "globalThis":
			return true
		}
	}
	return false
}

func isLocal(target js.IExpr) bool {
	switch target.(type) {
	case *js.VarDecl:
		return true
	case *js.Var:
		return globalName(target) == ""
	}
	return false
}

func isAssignment(op js.TokenType) bool {
	switch op {
	case js.EqToken, js.AddEqToken, js.SubEqToken, js.MulEqToken, js.DivEqToken, js.ModEqToken, js.ExpEqToken,
		js.LtLtEqToken, js.GtGtEqToken, js.GtGtGtEqToken, js.BitAndEqToken, js.BitOrEqToken, js.BitXorEqToken,
		js.AndEqToken, js.OrEqToken, js.NullishEqToken:
		return true
	}
	return false
}

func isMutator(name string) bool {
	switch name {
	case "push", "pop", "shift", "unshift", "splice", "sort", "reverse", "fill", "copyWithin",
		"assign", "defineProperty", "defineProperties", "setPrototypeOf", "freeze", "seal", "preventExtensions",
		"__defineGetter__", "__defineSetter__", "constructor":
		return true
	}
	return false
}

// isFreshArray recognises the likes of text.split(',') in text.split(',').pop().
func isFreshArray(n js.IExpr) bool {
	switch n := n.(type) {
	case *js.ArrayExpr:
		return true
	case *js.CallExpr:
		switch _, name := methodOf(n); name {
		case "split", "map", "filter", "slice", "concat", "flat", "flatMap", "match", "keys", "values", "entries":
			return true
		}
	}
	return false
}
