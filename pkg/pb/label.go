package pb

import (
	"strconv"
	"strings"
)

// Label is what the ledger lists of an open execution: enough to sort and filter by.
// It holds the start, for a sub-workflow a colon and its tree, and the workflow's id.
func Label(s *Summary) string {
	label := strconv.FormatInt(s.Started, 10)
	if len(s.Ancestors) > 0 {
		label += ":" + strconv.FormatUint(s.Tree(), 10)
	}
	return label + " " + s.WorkflowId
}

// ParseLabel reverses Label. The tree is 0 unless the execution is a sub-workflow.
func ParseLabel(label string) (started int64, tree uint64, workflowID string) {
	numbers, workflowID, _ := strings.Cut(label, " ")
	first, second, _ := strings.Cut(numbers, ":")
	started, _ = strconv.ParseInt(first, 10, 64) // only Label writes these
	if second != "" {
		tree, _ = strconv.ParseUint(second, 10, 64)
	}
	return started, tree, workflowID
}
