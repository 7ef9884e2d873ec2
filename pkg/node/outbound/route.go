package outbound

import (
	"context"
	"net"
	"net/http"
	"time"

	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/node/transport"
)

func (c *call) transport(settings TLS, timeout time.Duration) (transport.Transport, error) {
	pool, err := c.client.pool(settings, c.allowed)
	return transport.Transport{Pool: pool, Route: c.route, Timeout: timeout}, err
}

// route chooses the proxy, and keeps the request within the boundary.
func (c *call) route(request *http.Request) (route transport.Route, err error) {
	route = transport.Route{Proxy: c.request.Proxy, Dial: c.dialWithin(c.allowed)}
	if route.Proxy == nil {
		if route.Proxy, err = http.ProxyFromEnvironment(request); route.Proxy == nil {
			return route, err
		}
		route.Dial = c.dialWithin(nil) // the environment's proxy need not be on the list
	}
	if !c.allowed.Names(hostOf(request.URL)) {
		return route, errNotAllowed
	}
	return route, checkProxied(request.URL, c.host.Stores())
}

func (c *call) dialWithin(allowed *policy.AllowList) func(context.Context, string) (net.Conn, error) {
	return func(ctx context.Context, address string) (net.Conn, error) {
		return c.client.Dial(ctx, address, Boundary{c.host.Stores(), allowed})
	}
}
