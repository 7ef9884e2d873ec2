// Package script holds the nodes that run JavaScript.
package script

import "github.com/belay-engine/belay/pkg/node"

// Specs returns the family's node types.
func Specs() []node.Spec {
	return []node.Spec{}
}
