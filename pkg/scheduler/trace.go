package scheduler

import (
	"errors"
	"net/http"

	"github.com/belay-engine/belay/pkg/model/capacity"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/telemetry"
)

// serve answers a call to a webhook or a resume URL, in its caller's trace.
func (d *Dispatcher) serve(w http.ResponseWriter, r *http.Request, take func(http.ResponseWriter, *http.Request) (node.Response, error)) {
	r = d.intake.Environment.Tracer.Serve(r)
	response, err := take(w, r)
	var status int
	if errors.Is(err, capacity.ErrFull) {
		status = d.refuseMidway(w, r, err)
	} else {
		status = respond(w, response, err)
	}
	telemetry.Answered(r.Context(), status)
	d.intake.Environment.Metrics.Answered(status)
}
