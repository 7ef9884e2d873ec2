// Package nodes lists the node types that Belay ships.
package nodes

import (
	"slices"

	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/nodes/ai"
	"github.com/belay-engine/belay/pkg/nodes/alert"
	"github.com/belay-engine/belay/pkg/nodes/clock"
	"github.com/belay-engine/belay/pkg/nodes/core"
	"github.com/belay-engine/belay/pkg/nodes/data"
	"github.com/belay-engine/belay/pkg/nodes/email"
	"github.com/belay-engine/belay/pkg/nodes/flow"
	"github.com/belay-engine/belay/pkg/nodes/format"
	"github.com/belay-engine/belay/pkg/nodes/postgres"
	"github.com/belay-engine/belay/pkg/nodes/script"
	"github.com/belay-engine/belay/pkg/nodes/web"
)

// All returns every built-in node type.
func All() []node.Spec {
	connections := &postgres.Pools{}
	plain := slices.Concat(
		core.Specs(), web.Specs(), flow.Specs(), data.Specs(), format.Specs(), clock.Specs(), script.Specs(),
		alert.Specs(), email.Specs(), postgres.Specs(connections),
	)
	return slices.Concat(plain, ai.Specs(plain, connections))
}
