package guarantees

import (
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/belay-engine/belay/internal/standin"
	"github.com/belay-engine/belay/internal/testbed"
)

// shop is a third-party API that ignores idempotency keys, and fails or stalls when it is told to.
// A call's name is its path and its parameter n, if it has one, as in "/charge 2".
type shop struct {
	testbed.Upstream

	mu     sync.Mutex
	faults map[string][]int
	gates  map[string]chan struct{}
	taken  []string
}

// hangUp is the fault of a call that takes effect and gets no answer.
const hangUp = -1

func newShop(t *testing.T) *shop {
	s := &shop{Upstream: testbed.NewUpstream(t), faults: map[string][]int{}, gates: map[string]chan struct{}{}}
	s.Intercept = s.answer
	return s
}

func nameOf(call standin.Call) string {
	return strings.TrimSpace(call.Request.Text("path") + " " + call.Query("n"))
}

// fail answers the next calls of that name with these statuses.
func (s *shop) fail(name string, statuses ...int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults[name] = statuses
}

// stall keeps the calls of that name waiting until release is called.
func (s *shop) stall(name string) (release func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	gate := make(chan struct{})
	s.gates[name] = gate
	return func() { close(gate) }
}

func (s *shop) answer(w http.ResponseWriter, r *http.Request, call standin.Call) bool {
	name := nameOf(call)
	s.mu.Lock()
	gate := s.gates[name]
	s.mu.Unlock()
	if gate != nil {
		select {
		case <-gate:
		case <-r.Context().Done():
			return true
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	fault := 0
	if faults := s.faults[name]; len(faults) > 0 {
		fault, s.faults[name] = faults[0], faults[1:]
	}
	if fault > 0 {
		w.WriteHeader(fault)
		return true
	}
	if r.Method == http.MethodPost && call.Prompt == nil {
		s.taken = append(s.taken, name)
	}
	if fault == hangUp {
		panic(http.ErrAbortHandler)
	}
	return false
}

func (s *shop) effects() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Sorted(slices.Values(s.taken))
}

// callsTo takes a call's name, or a path for all calls to it.
func (s *shop) callsTo(name string) []standin.Call {
	return slices.DeleteFunc(s.Calls(), func(call standin.Call) bool { return nameOf(call) != name && call.Request.Text("path") != name })
}

// keys counts the distinct idempotency keys of the calls that callsTo gives.
func (s *shop) keys(name string) int {
	keys := map[string]bool{}
	for _, call := range s.callsTo(name) {
		keys[call.IdempotencyKey] = true
	}
	return len(keys)
}
