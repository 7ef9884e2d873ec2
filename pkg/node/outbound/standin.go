package outbound

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"os"
	"syscall"

	"github.com/belay-engine/belay/pkg/model/fault"
)

// StandIn answers requests in place of the network. A request whose error is ECONNREFUSED has not left, and any other has.
type StandIn func(*http.Request) (*http.Response, error)

type standInKey struct{}

// WithStandIn returns a context under which an operation's Send opens no connection.
func WithStandIn(ctx context.Context, standIn StandIn) context.Context {
	return context.WithValue(ctx, standInKey{}, standIn)
}

// IsStoodIn reports whether the answers under a context are a test's.
func IsStoodIn(ctx context.Context) bool { return standInOf(ctx) != nil }

func standInOf(ctx context.Context) StandIn {
	standIn, _ := ctx.Value(standInKey{}).(StandIn)
	return standIn
}

// DeliveryOf says what a StandIn's error tells about the request.
func DeliveryOf(err error) fault.Delivery {
	if errors.Is(err, syscall.ECONNREFUSED) {
		return fault.Unsent
	}
	return fault.InDoubt
}

func (c *call) ask(ctx context.Context, standIn StandIn, authorization string) (*Response, *fault.Error) {
	ctx, cancel := context.WithTimeoutCause(ctx, c.request.Timeout, os.ErrDeadlineExceeded)
	defer cancel()
	response, err := standIn(c.prepare(ctx, authorization))
	if err != nil {
		return nil, c.networkFailure(cmp.Or(context.Cause(ctx), err), DeliveryOf(err))
	}
	defer response.Body.Close()
	return c.read(ctx, response)
}
