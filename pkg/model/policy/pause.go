package policy

import "strings"

// What can be paused.
const (
	PauseWorkflow = "workflow"
	PauseHost     = "host"
)

// EveryWorkflow takes the place of a workflow's id in a pause that holds them all.
const EveryWorkflow = "*"

// PauseKey names a pause: its kind, and a workflow's id or a host's pattern.
func PauseKey(kind, target string) string { return kind + " " + target }

// SplitPauseKey reverses PauseKey.
func SplitPauseKey(key string) (kind, target string) {
	kind, target, _ = strings.Cut(key, " ")
	return kind, target
}

// InForce is what operators have laid down at one moment. The zero value lays down nothing.
type InForce struct {
	// File is nil if none is deployed.
	File *File
	// Pauses holds the key of each pause.
	Pauses []string
}

// PauseOf returns the key of a pause that holds a workflow's work, or its call to a host, or else "".
func (f InForce) PauseOf(workflowID, host string) string {
	for _, key := range f.Pauses {
		kind, target := SplitPauseKey(key)
		if kind == PauseWorkflow && (target == workflowID || target == EveryWorkflow) || kind == PauseHost && MatchesHost([]string{target}, host) {
			return key
		}
	}
	return ""
}
