package delegate

import (
	"testing"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/node"
)

func TestAHelperThatFailsAfterItsNodeLeavesTheCallInDoubt(t *testing.T) {
	c := &call{Delegator: &Delegator{}, helper: &helper{runs: &workflow.Node{Name: "App"}, effect: node.Write}}
	for want, names := range map[fault.Delivery][]string{
		fault.Unsent:  {callNode, routeNode, inputNode + "1", inputNode + "batch"},
		fault.InDoubt: {gateNode, peekNode, peekedNode, collectNode, packedNode, packNode, respondNode},
	} {
		for _, name := range names {
			if got := c.executionFailure(object("lastNodeExecuted", name)).Delivery; got != want {
				t.Errorf("a failure at %q: got %v, want %v", name, got, want)
			}
		}
	}
}
