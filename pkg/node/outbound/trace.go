package outbound

import (
	"context"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/telemetry"
)

// exchange sends the request once and reads its response, under a span of its own.
func (c *call) exchange(ctx context.Context, authorization string) (*Response, *fault.Error) {
	ctx, span := telemetry.StartCall(ctx, c.request.Method, c.request.URL, c.exchanges)
	c.exchanges++
	response, failure := c.roundTrip(ctx, authorization)
	if failure != nil {
		span.Failed(string(failure.Code))
	} else {
		span.Answered(response.Status)
	}
	return response, failure
}
