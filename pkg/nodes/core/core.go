// Package core holds the nodes that start, pause, nest and fail executions.
package core

import "github.com/belay-engine/belay/pkg/node"

// Specs returns the family's node types.
func Specs() []node.Spec {
	return []node.Spec{}
}
