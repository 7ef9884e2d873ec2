package outbound

import (
	"context"
	"net"
	"net/netip"
	"sync"
	"syscall"

	"golang.org/x/sync/singleflight"

	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/node/transport"
)

// mostPools bounds the distinct TLS settings whose connections are kept.
const mostPools = 256

// Client pools connections. The zero value is ready, and safe for concurrent use.
type Client struct {
	// Resolver, if set, replaces the system's.
	Resolver *net.Resolver

	mu     sync.Mutex
	pools  map[poolKey]*transport.Pool
	tokens singleflight.Group
}

// poolKey holds all that a connection was checked against when it was made.
type poolKey struct {
	tls     TLS
	allowed *policy.AllowList
}

func (cl *Client) pool(settings TLS, allowed *policy.AllowList) (*transport.Pool, error) {
	key := poolKey{settings, allowed}
	cl.mu.Lock()
	defer cl.mu.Unlock()
	if pool := cl.pools[key]; pool != nil {
		return pool, nil
	}
	config, err := settings.config()
	if err != nil {
		return nil, err
	}
	if cl.pools == nil || len(cl.pools) >= mostPools {
		// The connections of a forgotten pool close when they have been idle.
		cl.pools = map[poolKey]*transport.Pool{}
	}
	cl.pools[key] = transport.NewPool(config)
	return cl.pools[key], nil
}

// CloseIdleConnections closes the connections that no call is using.
func (cl *Client) CloseIdleConnections() {
	cl.mu.Lock()
	defer cl.mu.Unlock()
	for _, pool := range cl.pools {
		pool.CloseIdleConnections()
	}
}

// Dial opens a TCP connection. It checks each address after DNS has given it, just before connecting.
func (cl *Client) Dial(ctx context.Context, address string, boundary Boundary) (net.Conn, error) {
	named := boundary.Allowed.Names(address)
	if !named && !boundary.Allowed.HasNetworks() { // even a lookup would carry data out
		return nil, errNotAllowed
	}
	dialer := net.Dialer{
		Timeout:  transport.ConnectTimeout,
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
