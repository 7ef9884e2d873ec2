package telemetry

import "sync"

// labelValues bounds the values of a label that users choose. Those past the bound share one.
type labelValues struct {
	most  int
	mu    sync.RWMutex
	known map[string]bool
}

func newLabelValues(most int) *labelValues { return &labelValues{most: most, known: map[string]bool{}} }

func (l *labelValues) of(value string) string {
	l.mu.RLock()
	known, full := l.known[value], len(l.known) >= l.most
	l.mu.RUnlock()
	if !known && !full {
		l.mu.Lock()
		if known = l.known[value] || len(l.known) < l.most; known {
			l.known[value] = true
		}
		l.mu.Unlock()
	}
	if known {
		return value
	}
	return OtherWorkflows
}
