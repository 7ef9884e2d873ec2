package policy

import (
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strings"
)

// AllowList holds the only hosts that workflows may call. A nil *AllowList allows all.
type AllowList struct {
	text string
	// patterns are as in a rule's hosts.
	patterns []string
	networks []netip.Prefix
}

// allowedName takes a * only for whole labels, since *example.com would let in notexample.com.
var allowedName = regexp.MustCompile(`^(\*\.([a-z0-9_-]+\.)*[a-z0-9_-]*[a-z][a-z0-9_-]*|([a-z0-9_-]+\.)*[a-z0-9_-]+)(:[1-9][0-9]{0,4})?$`)

// ParseAllowList reads names, addresses and networks, with commas or spaces between them.
func ParseAllowList(text string) (*AllowList, error) {
	list := &AllowList{text: text}
	for entry := range strings.FieldsSeq(strings.ReplaceAll(strings.ToLower(text), ",", " ")) {
		network, notNetwork := netip.ParsePrefix(entry)
		address, notAddress := netip.ParseAddr(entry)
		withPort, notWithPort := netip.ParseAddrPort(entry)
		switch {
		case notNetwork == nil:
			list.networks = append(list.networks, network)
		case notAddress == nil:
			list.networks = append(list.networks, netip.PrefixFrom(address, address.BitLen()))
		case notWithPort == nil:
			list.patterns = append(list.patterns, withPort.String())
		case allowedName.MatchString(entry):
			list.patterns = append(list.patterns, entry)
		default:
			return nil, fmt.Errorf("%q is not a host such as api.example.com, *.example.com, db:5432 or 10.0.0.0/8", entry)
		}
	}
	return list, nil
}

func (l *AllowList) String() string { return l.text }

// Names reports whether the list allows a host:port by its text alone.
func (l *AllowList) Names(host string) bool {
	if l == nil {
		return true
	}
	if literal, err := netip.ParseAddrPort(host); err == nil && l.Holds(literal.Addr()) {
		return true
	}
	// An address's zone is free text, which could end like an allowed name.
	name, _, _ := net.SplitHostPort(host)
	return l.patterns != nil && !strings.Contains(name, "%") && MatchesHost(l.patterns, host)
}

// HasNetworks reports whether a name that is not on the list may still lead to an address that is.
func (l *AllowList) HasNetworks() bool { return l != nil && l.networks != nil }

// Holds reports whether an address is in one of the list's networks.
func (l *AllowList) Holds(address netip.Addr) bool {
	return l == nil || slices.ContainsFunc(l.networks, func(network netip.Prefix) bool { return network.Contains(address.Unmap()) })
}
