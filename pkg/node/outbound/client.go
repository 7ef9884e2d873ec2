package outbound

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/belay-engine/belay/pkg/model/policy"
)

const (
	// idleTimeout is below the five seconds after which common servers close an
	// idle connection, so that a write seldom meets one that is just closing.
	idleTimeout     = 4 * time.Second
	idleConnections = 8192
	connectTimeout  = 30 * time.Second
	// mostPools bounds the distinct TLS settings whose connections are kept.
	mostPools = 256
)

// Client pools connections. The zero value is ready, and safe for concurrent use.
type Client struct {
	// Resolver, if set, replaces the system's.
	Resolver *net.Resolver

	mu     sync.Mutex
	pools  map[poolKey]*http.Transport
	tokens singleflight.Group
}

// poolKey holds all that a connection was checked against when it was made.
type poolKey struct {
	tls     TLS
	allowed *policy.AllowList
}

// route is what the transport learns about a request through its context.
type route struct {
	proxy *url.URL
	// boundary is asked only for a new connection or a proxy.
	boundary func() Boundary
	// byOperatorsProxy is set if the connection goes to the environment's proxy, which need not be on the list.
	byOperatorsProxy atomic.Bool
}

type routeKey struct{}

func routeOf(ctx context.Context) *route { return ctx.Value(routeKey{}).(*route) }

// pool returns the transport for some TLS settings. It speaks HTTP/1.1 only, as
// n8n does: with one request on a connection, its bytes tell whether that request left.
func (cl *Client) pool(settings TLS, allowed *policy.AllowList) (*http.Transport, error) {
	key := poolKey{settings, allowed}
	cl.mu.Lock()
	defer cl.mu.Unlock()
	if transport := cl.pools[key]; transport != nil {
		return transport, nil
	}
	config, err := settings.config()
	if err != nil {
		return nil, err
	}
	config.ClientSessionCache = tls.NewLRUClientSessionCache(0)
	if cl.pools == nil || len(cl.pools) >= mostPools {
		// The connections of a forgotten pool close when they have been idle.
		cl.pools = map[poolKey]*http.Transport{}
	}
	cl.pools[key] = &http.Transport{
		Proxy:                  chooseProxy,
		DialContext:            cl.dial,
		TLSClientConfig:        config,
		TLSHandshakeTimeout:    connectTimeout,
		DisableCompression:     true,
		MaxIdleConns:           idleConnections,
		MaxIdleConnsPerHost:    idleConnections,
		IdleConnTimeout:        idleTimeout,
		MaxResponseHeaderBytes: 1 << 20,
	}
	return cl.pools[key], nil
}

// CloseIdleConnections closes the connections that no call is using.
func (cl *Client) CloseIdleConnections() {
	cl.mu.Lock()
	defer cl.mu.Unlock()
	for _, transport := range cl.pools {
		transport.CloseIdleConnections()
	}
}

func chooseProxy(request *http.Request) (*url.URL, error) {
	route := routeOf(request.Context())
	proxy := route.proxy
	if proxy == nil {
		var err error
		if proxy, err = http.ProxyFromEnvironment(request); proxy == nil {
			return nil, err
		}
		route.byOperatorsProxy.Store(true)
	}
	boundary := route.boundary()
	if !boundary.Allowed.Names(hostOf(request.URL)) {
		return nil, errNotAllowed
	}
	return proxy, checkProxied(request.URL, boundary.Stores)
}

func (cl *Client) dial(ctx context.Context, _, address string) (net.Conn, error) {
	route := routeOf(ctx)
	boundary := route.boundary()
	if route.byOperatorsProxy.Load() {
		boundary.Allowed = nil
	}
	conn, err := cl.Dial(ctx, address, boundary)
	if err != nil {
		return nil, err
	}
	return &countedConn{Conn: conn}, nil
}

// Dial opens a TCP connection. It checks each address after DNS has given it, just before connecting.
func (cl *Client) Dial(ctx context.Context, address string, boundary Boundary) (net.Conn, error) {
	named := boundary.Allowed.Names(address)
	if !named && !boundary.Allowed.HasNetworks() { // even a lookup would carry data out
		return nil, errNotAllowed
	}
	dialer := net.Dialer{
		Timeout:  connectTimeout,
		Resolver: cl.Resolver,
		Control: func(_, resolved string, _ syscall.RawConn) error {
			target, err := netip.ParseAddrPort(resolved)
			if err != nil {
				return err
			}
			if !named && !boundary.Allowed.Holds(target.Addr()) {
				return errNotAllowed
			}
			return checkAddress(target, boundary.Stores)
		},
	}
	return dialer.DialContext(ctx, "tcp", address)
}
