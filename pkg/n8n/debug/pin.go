package debug

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/node/nodetype"
)

// pin returns a node's pinned items, or nil if it is to run.
//
// n8n pins one list of items for a node, which leaves by its first output on every run. Where that
// is not all that happened, a node that only computes runs again, and any other is pinned all the same, lest it repeat a write.
func (c *Copy) pin(n *workflow.Node, runs []client.NodeRun, isStart bool) (item.Value, error) {
	if len(runs) == 0 || !isStart && isSwitchedOff(n) {
		return nil, nil
	}
	last := runs[len(runs)-1]
	if last.Data == nil {
		return nil, nil // it is the node that failed
	}
	var items []client.Item
	if len(last.Data.Main) > 0 {
		items = last.Data.Main[0]
	}
	gaps := gapsOf(runs, items)
	steers := nodetype.Has(n, nodetype.Condition) || nodetype.Is(n, "splitInBatches")
	if !isStart && !reachesOutside(n) && (steers || gaps != nil) {
		return nil, nil
	}
	for _, gap := range gaps {
		c.Notes = append(c.Notes, fmt.Sprintf("node %q %s", n.Name, gap))
	}
	// Files stay behind: history does not mask what is inside them.
	bare := make([]client.Item, len(items))
	for i, it := range items {
		bare[i] = client.Item{JSON: it.JSON, PairedItem: it.PairedItem}
	}
	encoded, err := json.Marshal(bare)
	if err != nil {
		return nil, err
	}
	return item.ParseStored(string(encoded))
}

// gapsOf says what is lost when only some items of a node's last run are pinned.
func gapsOf(runs []client.NodeRun, pinned []client.Item) (gaps []string) {
	if len(runs) > 1 {
		gaps = append(gaps, fmt.Sprintf("ran %d times, and gives the items of its last run each time", len(runs)))
	}
	if others := len(slices.Concat(runs[len(runs)-1].Data.Main...)) - len(pinned); others > 0 {
		gaps = append(gaps, fmt.Sprintf("gave %d of its items to outputs other than the first, which n8n cannot pin", others))
	}
	if slices.ContainsFunc(pinned, func(it client.Item) bool { return it.Binary != nil }) {
		gaps = append(gaps, "gave files, which are left out")
	}
	return gaps
}

// reachesOutside is false for a script that does not name the helpers by which it could.
func reachesOutside(n *workflow.Node) bool {
	if nodetype.Has(n, nodetype.Script) {
		return strings.Contains(item.JSON(n.Parameters), "helpers")
	}
	return nodetype.MayCall(n) || nodetype.Is(n, "executeWorkflow")
}
