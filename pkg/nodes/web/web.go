// Package web holds the nodes that make and take HTTP calls.
package web

import "github.com/belay-engine/belay/pkg/node"

// Specs returns the family's node types.
func Specs() []node.Spec {
	return []node.Spec{}
}
