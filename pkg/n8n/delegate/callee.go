package delegate

import (
	"strings"

	"github.com/belay-engine/belay/pkg/expr"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/node/nodetype"
)

// callees is whom a helper's nodes call, as far as they show it. Rules and pauses go by that.
type callees struct {
	fixedHost string
	// address gives the node's URL, if an expression decides its host.
	address *expr.Template
	// along are those of its sub-nodes.
	along []policy.Callee
}

func calleesOf(own *workflow.Node, family []*workflow.Node) (c callees) {
	c.fixedHost = nodetype.FixedHost(own)
	if template, isExpression := strings.CutPrefix(nodetype.Address(own), "="); isExpression && c.fixedHost == "" {
		c.address = expr.Compile(template)
	}
	for _, sub := range family[1:] {
		if !sub.Disabled {
			c.along = append(c.along, nodetype.CalleeOf(sub, nodetype.FixedHost(sub)))
		}
	}
	return c
}

// hostFor returns the host that an item goes to, or "" if only n8n can tell.
func (c callees) hostFor(context *node.Context) string {
	if c.address == nil {
		return c.fixedHost
	}
	scope := context.Scope
	address, _ := c.address.Eval(&scope) // n8n reports what is wrong with it
	return nodetype.HostOf(item.Text(address))
}
