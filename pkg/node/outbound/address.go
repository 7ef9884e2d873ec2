package outbound

import (
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/node/transport"
)

// forbiddenError is the refusal to connect to an address.
type forbiddenError struct{ kind string }

func (e *forbiddenError) Error() string { return "workflows may not call " + e.kind }

var errNotAllowed = &forbiddenError{"a host that is not in BELAY_ALLOW_HOSTS"}

// Boundary says where a node may connect.
type Boundary struct {
	// Stores are Belay's own, which no list can allow.
	Stores  []netip.AddrPort
	Allowed *policy.AllowList
}

// BoundaryOf returns the boundary of a node's calls.
func BoundaryOf(c *node.Context) Boundary { return Boundary{c.Host.Stores(), c.Limits.Hosts} }

// checkAddress refuses link-local and cloud metadata addresses and Belay's own stores.
func checkAddress(target netip.AddrPort, stores []netip.AddrPort) error {
	address := plainAddress(target.Addr())
	if address.IsLinkLocalUnicast() || address.IsLinkLocalMulticast() {
		return &forbiddenError{"a link-local address"}
	}
	switch address.String() {
	case "fd00:ec2::254", "fd00:ec2::23", "fd20:ce::254", "fd00:c1::a9fe:a9fe", "100.100.100.200", "168.63.129.16", "192.0.0.192":
		return &forbiddenError{"a cloud metadata address"}
	}
	for _, store := range stores {
		if store.Port() != target.Port() {
			continue
		}
		// A store on this machine may answer on any of the machine's addresses.
		if at := plainAddress(store.Addr()); at == address || isLocal(at) && isLocal(address) {
			return &forbiddenError{"one of Belay's own stores"}
		}
	}
	return nil
}

// plainAddress drops an address's zone, and unwraps an IPv4 address that is mapped or behind NAT64.
func plainAddress(address netip.Addr) netip.Addr {
	address = address.WithZone("").Unmap()
	nat64 := netip.PrefixFrom(netip.AddrFrom16([16]byte{1: 0x64, 2: 0xff, 3: 0x9b}), 96)
	if nat64.Contains(address) {
		return netip.AddrFrom4([4]byte(address.AsSlice()[12:]))
	}
	return address
}

func isLocal(address netip.Addr) bool {
	if address.IsLoopback() || address.IsUnspecified() {
		return true
	}
	own, _ := net.InterfaceAddrs()
	return slices.ContainsFunc(own, func(candidate net.Addr) bool {
		network, ok := candidate.(*net.IPNet)
		return ok && network.IP.Equal(address.AsSlice())
	})
}

// checkProxied checks a URL that a proxy will resolve, as far as its text tells.
func checkProxied(target *url.URL, stores []netip.AddrPort) error {
	host := strings.TrimSuffix(transport.NameOf(target), ".")
	switch host {
	case "metadata.google.internal":
		return &forbiddenError{"a cloud metadata address"}
	case "localhost":
		host = "127.0.0.1"
	}
	if address, err := netip.ParseAddrPort(net.JoinHostPort(host, transport.PortOf(target))); err == nil {
		return checkAddress(address, stores)
	}
	return nil
}
