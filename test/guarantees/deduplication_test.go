package guarantees

import (
	"net/http"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
)

// deploySigned publishes a workflow that ships if the header X-Signature is right, and otherwise answers 401 after some nodes.
func (r *rig) deploySigned(beforeRefusal ...sketch.Node) {
	respond := func(name, status string) sketch.Node {
		return sketch.New(name, "respondToWebhook", 1.1, `{"respondWith":"noData","options":{"responseCode":`+status+`}}`)
	}
	check := sketch.Code("Check", `if ($json.headers['x-signature'] !== 'right') throw new Error('forged'); return items`).ErrorOutput()
	r.deploy(sketch.Series(sketch.Webhook("in", "responseNode"), check, r.post("Ship", "/ship"), respond("Accept", "200")).
		Branch("Check", 1, append(beforeRefusal, respond("Refuse", "401"))...))
}

func (r *rig) deliver(signature string) int {
	return r.fire(`{"event":"a"}`, "Idempotency-Key", "a", "X-Signature", signature).Status
}

func TestARefusedCallFreesItsKey(t *testing.T) {
	t.Parallel()
	for _, source := range []string{"header", "rule"} {
		t.Run("from a "+source, func(t *testing.T) {
			r := newRig(t)
			if source == "rule" {
				r.govern(`match: {type: webhook}, deduplicate: "{{ $json.body.event }}"`)
			}
			r.deploySigned()
			equal(r, "a forged call", r.deliver("wrong"), http.StatusUnauthorized)
			equal(r, "another", r.deliver("wrong"), http.StatusUnauthorized)
			equal(r, "the right call", r.deliver("right"), http.StatusOK)
			equal(r, "its repeat", r.deliver("right"), http.StatusOK)
			r.took("/ship")
		})
	}
}

func TestARefusalAfterAWriteKeepsItsKey(t *testing.T) {
	r := newRig(t)
	r.deploySigned(r.post("Report", "/report"))
	equal(r, "a forged call", r.deliver("wrong"), http.StatusUnauthorized)
	equal(r, "its repeat", r.deliver("wrong"), http.StatusUnauthorized)
	r.took("/report")
}

func TestAKeyThatComesWithAnotherBodyIsRefused(t *testing.T) {
	r := newRig(t)
	r.deploy(answering(r.post("Ship", "/ship?n={{ $json.body.n }}")))
	first := r.fire(`{"n":1}`, "Idempotency-Key", "a")
	equal(r, "another body", r.fire(`{"n":2}`, "Idempotency-Key", "a").Status, http.StatusUnprocessableEntity)
	equal(r, "the same body", r.fire(`{ "n": 1 }`, "Idempotency-Key", "a").Text, first.Text)
	r.took("/ship 1")
}
