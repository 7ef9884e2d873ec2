package pb

import (
	"hash/crc32"
	"slices"
	"strconv"
	"strings"
)

// Listing is what the ledger lists of an open execution: enough to sort and filter by. It holds the start,
// for a sub-workflow a colon and its tree, a Digest of each of the summary's labels, and the workflow's id.
func Listing(s *Summary) string {
	listing := strconv.FormatInt(s.Started, 10)
	if len(s.Ancestors) > 0 {
		listing += ":" + strconv.FormatUint(s.Tree(), 10)
	}
	var digests []string
	for name, value := range s.Labels {
		digests = append(digests, Digest(name, value))
	}
	slices.Sort(digests)
	return listing + strings.Join(digests, "") + " " + s.WorkflowId
}

// Digest stands for a name and a value. Others may have the same, so it only rules executions out.
func Digest(name, value string) string {
	return "#" + strconv.FormatUint(uint64(crc32.ChecksumIEEE([]byte(name+"="+value))), 36)
}

// ParseListing reverses Listing. The tree is 0 unless the execution is a sub-workflow.
func ParseListing(listing string) (started int64, tree uint64, workflowID string) {
	numbers, workflowID, _ := strings.Cut(listing, " ")
	numbers, _, _ = strings.Cut(numbers, "#")
	first, second, _ := strings.Cut(numbers, ":")
	started, _ = strconv.ParseInt(first, 10, 64) // only Listing writes these
	if second != "" {
		tree, _ = strconv.ParseUint(second, 10, 64)
	}
	return started, tree, workflowID
}
