package scheduler

import (
	"context"
	"errors"
	"net/http"

	"github.com/belay-engine/belay/pkg/model/capacity"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/telemetry"
)

// serve answers a call to a webhook or a resume URL, in its caller's trace.
func (s *Scheduler) serve(w http.ResponseWriter, r *http.Request, take func(http.ResponseWriter, *http.Request) (node.Response, error)) {
	r = s.Environment.Tracer.Serve(r)
	response, err := take(w, r)
	var status int
	if errors.Is(err, capacity.ErrFull) {
		status = refuseMidway(w, r, err)
	} else {
		status = respond(w, response, err)
	}
	telemetry.Answered(r.Context(), status)
	s.Environment.Metrics.Answered(status)
}

// send puts a task on TASKS, under a span if its sender has one.
func (s *Scheduler) send(ctx context.Context, task *pb.Task) error {
	message := s.Environment.Tracer.Send(task)
	err := s.Streams.Enqueue(ctx, task)
	message.End(err)
	return err
}
