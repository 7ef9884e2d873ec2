// Package format holds the nodes that read and write text formats and files.
package format

import "github.com/belay-engine/belay/pkg/node"

// Specs returns the family's node types.
func Specs() []node.Spec {
	return []node.Spec{}
}
