package localledger

import (
	"maps"
	"slices"
	"sync"
)

// InMemory returns a ledger that lasts as long as the process, for a single run.
func InMemory() *Ledger {
	l, _ := start(&memory{values: map[string][]byte{}}) // memory cannot fail
	return l
}

type memory struct {
	mu     sync.Mutex
	values map[string][]byte
}

func (m *memory) update(write func(table)) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	write(m)
	return nil
}

func (m *memory) view(read func(table)) error { return m.update(read) }
func (m *memory) close() error                { return nil }
func (m *memory) get(key []byte) []byte       { return m.values[string(key)] }
func (m *memory) put(key, value []byte)       { m.values[string(key)] = value }
func (m *memory) delete(key []byte)           { delete(m.values, string(key)) }

func (m *memory) scan(from []byte, visit func(key, value []byte) bool) {
	if from[0] == expiryKind {
		return // what has expired reads as missing, and goes with the process
	}
	for _, key := range slices.Sorted(maps.Keys(m.values)) {
		if key[0] == from[0] && key >= string(from) && !visit([]byte(key), m.values[key]) {
			return
		}
	}
}
