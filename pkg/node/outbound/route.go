package outbound

import (
	"context"
	"net"
	"net/http"
	"time"

	"github.com/belay-engine/belay/pkg/node/transport"
)

func (c *call) transport(settings TLS, timeout time.Duration) (transport.Transport, error) {
	pool, err := c.client.pool(settings, c.allowed)
	return transport.Transport{Pool: pool, Route: c.route, Timeout: timeout}, err
}

// route chooses the proxy, and keeps the request within the boundary.
func (c *call) route(request *http.Request) (route transport.Route, err error) {
	route = transport.Route{Proxy: c.request.Proxy, Dial: c.dial}
	if route.Proxy == nil {
		if route.Proxy, err = http.ProxyFromEnvironment(request); route.Proxy == nil {
			return route, err
		}
		route.Dial = c.dialOperatorsProxy
	}
	if !c.allowed.Names(hostOf(request.URL)) {
		return route, errNotAllowed
	}
	return route, checkProxied(request.URL, c.host.Stores())
}

func (c *call) dial(ctx context.Context, address string) (net.Conn, error) {
	return c.client.Dial(ctx, address, Boundary{c.host.Stores(), c.allowed})
}

// dialOperatorsProxy connects to the environment's proxy, which need not be on the list.
func (c *call) dialOperatorsProxy(ctx context.Context, address string) (net.Conn, error) {
	return c.client.Dial(ctx, address, Boundary{Stores: c.host.Stores()})
}
