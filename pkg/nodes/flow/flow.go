// Package flow holds the nodes that branch, join and loop.
package flow

import "github.com/belay-engine/belay/pkg/node"

// Specs returns the family's node types.
func Specs() []node.Spec {
	return []node.Spec{ifSpec(), filterSpec(), switchSpec(), mergeSpec(), loopSpec()}
}
