package expr

import (
	"errors"

	"github.com/belay-engine/belay/pkg/expr/sandbox"
	"github.com/belay-engine/belay/pkg/model/capacity"
	"github.com/belay-engine/belay/pkg/model/item"
)

// evaluation is one evaluation of one template. As in n8n, its expressions see
// each other's changes to data and globals, and nothing else does.
type evaluation struct {
	scope *Scope
	// realm is nil until an expression needs JavaScript.
	realm *realm
	turn  *capacity.Turn
	// changed is set once an expression may have changed the realm.
	changed bool
}

func (v *evaluation) eval(e *expression, wanted form) (item.Value, error) {
	if e.invalid != nil {
		return nil, e.syntaxError(e.invalid)
	}
	if e.direct != nil && !v.changed {
		switch value, err := e.direct(v.scope); {
		case err == nil:
			return value, nil
		case errors.Is(err, errThrown):
			return nil, nil
		case !errors.Is(err, errUnusual):
			return nil, err
		}
	}
	return v.evalInRealm(e, wanted)
}

func (v *evaluation) evalInRealm(e *expression, wanted form) (value item.Value, err error) {
	if v.realm == nil {
		if v.turn, err = beginTurn(v.scope.Ctx); err != nil {
			return nil, err
		}
		if v.realm, err = realms.get(tenantOf(v.scope), expressions, librarySet(e.program.needs.Load())); err != nil {
			v.turn.End()
			return nil, err
		}
	}
	r, limit := v.realm, v.scope.Limits.ExpressionTime
	r.enter(v.scope, &e.program, v.turn, limit)
	v.changed = v.changed || !e.pure

	code, err := e.program.compile(r.machine, "expression", func() string { return e.function })
	if syntax, ok := errors.AsType[*sandbox.SyntaxError](err); ok {
		return nil, e.syntaxError(syntax)
	} else if err == nil {
		value, err = r.machine.Call("evaluate", sandbox.Program(code), integer(v.scope.Index), boolean(wanted == asText), boolean(!v.changed))
	}
	switch thrown, err := r.explain(err, limit); {
	case thrown == nil:
		return value, err
	case thrown.cause != nil:
		return nil, thrown.cause
	case thrown.fails:
		return nil, failure("%s, in %s", thrown.message, excerpt(e.source))
	}
	return nil, nil
}

func (v *evaluation) end() {
	if v.realm == nil {
		return
	}
	// What earlier items left in the heap must not push a later one over the limit.
	keep := !v.changed && v.scope.Session != nil && !v.scope.tooLarge(v.realm.machine.Growth()*4/3)
	if keep {
		v.scope.Session.pooled.Store(true)
	}
	realms.put(v.realm, keep)
	v.turn.End()
}
