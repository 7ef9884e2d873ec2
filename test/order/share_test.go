package order

import (
	"net/http"
	"slices"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
)

// The quiet tenant's place is counted in calls, so that the machine's speed does not matter.
func testShare(t *testing.T, limit, path string, mostAhead int) {
	onBoth(t, func(r *rig) {
		r.govern("crm", limit+`, share: "{{ $json.body.customer }}"`)
		r.api.Deploy(sketch.Series(sketch.Webhook("in", "onReceived"), sketch.Request("Write", http.MethodPost, r.upstream.URL+path+"?n={{ $json.body.customer }}")).JSON())
		release := r.block("noisy")
		for n := range 400 {
			r.order("noisy", n)
		}
		release()
		for round := range 3 {
			r.order("quiet", round)
			before := len(r.calls(""))
			r.eventually("the quiet call", func() bool { return len(r.calls("quiet")) > round })
			calls := r.calls("")
			if ahead := slices.Index(calls[before:], "quiet"); ahead > mostAhead || len(calls) > 300 {
				r.Errorf("the quiet call waited for %d others, and %d have been made", ahead, len(calls))
			}
		}
		made := len(r.calls("noisy"))
		r.eventually("the noisy tenant to go on", func() bool { return len(r.calls("noisy")) > made+10 })
	})
}

func TestAQuietTenantSharesARate(t *testing.T) { testShare(t, "rate: 5/s", "/", 25) }

func TestAQuietTenantSharesSlots(t *testing.T) { testShare(t, "concurrency: 2", "/slow/250", 25) }
