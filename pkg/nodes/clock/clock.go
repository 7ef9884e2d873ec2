// Package clock holds the nodes that work with dates and schedules.
package clock

import "github.com/belay-engine/belay/pkg/node"

// Specs returns the family's node types.
func Specs() []node.Spec {
	return []node.Spec{dateTimeSpec(), scheduleTriggerSpec(), cronSpec(), intervalSpec()}
}
