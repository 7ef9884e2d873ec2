package expr

import "github.com/tdewolff/parse/v2/js"

// globalName returns the name of a variable that the expression does not declare, or "".
func globalName(n js.INode) string {
	v, ok := n.(*js.Var)
	if !ok {
		return ""
	}
	if v = declared(v); v.Decl != js.NoDecl {
		return ""
	}
	return string(v.Data)
}

// declared follows a use of a variable to the one that all its uses share.
func declared(v *js.Var) *js.Var {
	for v.Link != nil {
		v = v.Link
	}
	return v
}

// fieldName returns the name after the dot, or "" for a private one.
func fieldName(dot *js.DotExpr) string {
	switch name := dot.Y.(type) {
	case *js.LiteralExpr:
		return string(name.Data)
	case js.LiteralExpr:
		return string(name.Data)
	}
	return ""
}

// methodOf returns the parts of receiver.name(...), or nil and "" for any other call.
func methodOf(call *js.CallExpr) (receiver js.IExpr, name string) {
	if dot, ok := call.X.(*js.DotExpr); ok {
		return dot.X, fieldName(dot)
	}
	return nil, ""
}

// plainArguments returns a call's arguments, unless one is spread.
func plainArguments(call *js.CallExpr) ([]js.IExpr, bool) {
	args := make([]js.IExpr, len(call.Args.List))
	for i, arg := range call.Args.List {
		if arg.Rest {
			return nil, false
		}
		args[i] = arg.Value
	}
	return args, true
}

// isOptionalChain reports whether a chain of fields and calls holds a ?. that can cut it short.
func isOptionalChain(n js.IExpr) bool {
	switch n := n.(type) {
	case *js.DotExpr:
		return n.Optional || isOptionalChain(n.X)
	case *js.IndexExpr:
		return n.Optional || isOptionalChain(n.X)
	case *js.CallExpr:
		return n.Optional || isOptionalChain(n.X)
	}
	return false
}
