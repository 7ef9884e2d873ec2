package policy

import (
	"slices"
	"strings"
)

// What can be paused.
const (
	PauseWorkflow   = "workflow"
	PauseHost       = "host"
	PauseCredential = "credential"
	PauseType       = "type"
)

// EveryWorkflow takes the place of a workflow's id in a pause that holds them all.
const EveryWorkflow = "*"

// PauseKey names a pause: its kind, and a workflow's id or a pattern.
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

// Callee is whom a call goes to, as far as that is known.
type Callee struct {
	// Type is that of the calling node. Credentials are as in a Place.
	Host, Type  string
	Credentials []string
}

// PauseOf returns the key of a pause that holds a workflow's work, or a call of its to any of the callees, or else "".
func (f InForce) PauseOf(workflowID string, callees ...Callee) string {
	for _, key := range f.Pauses {
		kind, target := SplitPauseKey(key)
		holds := func(callee Callee) bool { return callee.isHeldBy(kind, []string{target}) }
		if kind == PauseWorkflow && (target == workflowID || target == EveryWorkflow) || slices.ContainsFunc(callees, holds) {
			return key
		}
	}
	return ""
}

func (c Callee) isHeldBy(kind string, patterns []string) bool {
	switch kind {
	case PauseHost:
		return MatchesHost(patterns, c.Host)
	case PauseCredential:
		return selects(patterns, c.Credentials...)
	}
	return kind == PauseType && c.Type != "" && selects(patterns, c.Type, ShortType(c.Type))
}
