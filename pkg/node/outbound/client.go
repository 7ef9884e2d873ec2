package outbound

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sync/singleflight"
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
	pools  map[TLS]*http.Transport
	tokens singleflight.Group
}

// route is what the transport learns about a request through its context.
type route struct {
	proxy  *url.URL
	stores func() []netip.AddrPort
}

type routeKey struct{}

func routeOf(ctx context.Context) *route { return ctx.Value(routeKey{}).(*route) }

// pool returns the transport for some TLS settings. It speaks HTTP/1.1 only, as
// n8n does: with one request on a connection, its bytes tell whether that request left.
func (cl *Client) pool(settings TLS) (*http.Transport, error) {
	cl.mu.Lock()
	defer cl.mu.Unlock()
	if transport := cl.pools[settings]; transport != nil {
		return transport, nil
	}
	config, err := settings.config()
	if err != nil {
		return nil, err
	}
	config.ClientSessionCache = tls.NewLRUClientSessionCache(0)
	if cl.pools == nil || len(cl.pools) >= mostPools {
		// The connections of a forgotten pool close when they have been idle.
		cl.pools = map[TLS]*http.Transport{}
	}
	cl.pools[settings] = &http.Transport{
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
	return cl.pools[settings], nil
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
	}
	return proxy, checkProxied(request.URL, route.stores())
}

func (cl *Client) dial(ctx context.Context, _, address string) (net.Conn, error) {
	conn, err := cl.Dial(ctx, address, routeOf(ctx).stores())
	if err != nil {
		return nil, err
	}
	return &countedConn{Conn: conn}, nil
}

// Dial opens a TCP connection. It checks each address after DNS has given it, just before connecting.
func (cl *Client) Dial(ctx context.Context, address string, stores []netip.AddrPort) (net.Conn, error) {
	dialer := net.Dialer{
		Timeout:  connectTimeout,
		Resolver: cl.Resolver,
		Control: func(_, resolved string, _ syscall.RawConn) error {
			target, err := netip.ParseAddrPort(resolved)
			if err != nil {
				return err
			}
			return checkAddress(target, stores)
		},
	}
	return dialer.DialContext(ctx, "tcp", address)
}
