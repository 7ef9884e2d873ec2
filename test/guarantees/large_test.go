package guarantees

import (
	"net/http"
	"strings"
	"testing"

	"github.com/belay-engine/belay/pkg/server"
)

// The replay holds the journal while a worker of the same process rehearses it, and each needs more than the budget.
func TestAnExecutionLargerThanTheBudgetCanBeReplayed(t *testing.T) {
	r := newRig(t, func(o *server.Options) { o.WorkerMemory = 4 << 20 })
	r.deploy(hooked(r.script("Ship", "await send('/charge'); await send('/ship')")))
	r.shop.fail("/ship", http.StatusBadRequest)
	id := r.start(`{"document":"` + strings.Repeat("x", 2<<20) + `"}`)
	r.reaches(id, "error")
	r.reaches(r.replay(id, ""), "success")
	r.took("/charge", "/ship")
}
