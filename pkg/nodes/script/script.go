// Package script holds the nodes that run JavaScript.
package script

import (
	"errors"
	"strings"

	"github.com/belay-engine/belay/pkg/expr"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/nodes/web"
)

// Specs returns the family's node types.
func Specs() []node.Spec {
	return []node.Spec{code(), function(), functionItem()}
}

// SourceOf returns a node's code. It is never an expression, even with a leading "=".
func SourceOf(config *node.Config, path string) string {
	return strings.TrimPrefix(config.Literal(path), "=")
}

// Run runs a script with its HTTP calls as the node's operations.
func Run(c *node.Context, script *expr.Script) (item.Value, error) {
	return script.Run(&c.Scope, func(call expr.Call) (item.Value, error) {
		fetch := web.Fetch
		if call.Legacy {
			fetch = web.FetchLegacy
		}
		if call.Alongside {
			c.Host.Alongside()
		}
		response, err := fetch(c, call.Options)
		if errors.Is(err, node.ErrSuspended) {
			return nil, expr.Halt(err)
		}
		return response, err
	})
}

// FactsOf tells the engine what a script may do.
func FactsOf(script *expr.Script) node.Script {
	return node.Script{SharesState: true, MayCall: script.MayCall(), UsesStaticData: script.UsesStaticData(), Lack: script.Lack()}
}
