package pb

import (
	"strconv"
	"strings"
)

// Name is the status as n8n's API spells it.
func (s Status) Name() string { return strings.ToLower(strings.TrimPrefix(s.String(), "STATUS_")) }

// Ended reports whether the status is final.
func (s Status) Ended() bool { return s >= Status_STATUS_SUCCESS }

// Sampled reports whether the span's trace is recorded.
func (c *SpanContext) Sampled() bool { return c.GetFlags()&1 != 0 }

// Label is what the ledger lists of an open execution: enough to sort and filter by.
func Label(s *Summary) string { return strconv.FormatInt(s.Started, 10) + " " + s.WorkflowId }

// ParseLabel reverses Label.
func ParseLabel(label string) (started int64, workflowID string) {
	number, workflowID, _ := strings.Cut(label, " ")
	started, _ = strconv.ParseInt(number, 10, 64) // only Label writes these
	return started, workflowID
}
