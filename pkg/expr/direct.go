package expr

import (
	"errors"

	"github.com/tdewolff/parse/v2/js"

	"github.com/belay-engine/belay/pkg/item"
)

type direct func(*Scope) (item.Value, error)

var (
	errUnusual = errors.New("left to JavaScript")
	errThrown  = errors.New("an ordinary exception")
)

func compileDirect(js.IExpr) direct { return nil }
