package nodetype

import (
	"cmp"
	_ "embed"
	"net"
	"net/url"
	"strings"

	"github.com/belay-engine/belay/pkg/model/workflow"
)

//go:embed hosts.txt
var hostsByType string

// Address returns the URL that a node calls, as it is written in its parameters, or "". It may be an expression.
func Address(n *workflow.Node) string {
	if typeHost(n) != "" { // its URL is then data, such as a link to post
		return ""
	}
	if Is(n, "graphql") {
		return n.Parameters.Text("endpoint")
	}
	if Has(n, Calls) {
		return n.Parameters.Text("url")
	}
	return ""
}

// FixedHost returns the host that a node's type or URL shows, as host:port. It is "" if neither does, or an expression decides it.
func FixedHost(n *workflow.Node) string {
	text, rest, computed := strings.Cut(strings.TrimPrefix(Address(n), "="), "{{")
	if address, err := url.Parse(text); err == nil && computed && rest != "" && address.Path == "" {
		return ""
	}
	return cmp.Or(typeHost(n), HostOf(text))
}

// ShowsHost reports whether the host that a node calls can be told before n8n runs it.
func ShowsHost(n *workflow.Node) bool { return typeHost(n) != "" || Address(n) != "" }

// HostOf returns a URL's host:port, or "".
func HostOf(text string) string {
	address, err := url.Parse(text)
	if err != nil || address.Host == "" {
		return ""
	}
	return net.JoinHostPort(address.Hostname(), cmp.Or(address.Port(), map[string]string{"http": "80", "https": "443"}[address.Scheme]))
}

func typeHost(n *workflow.Node) string {
	name, inBase := strings.CutPrefix(plainType(n), Base)
	_, rest, listed := strings.Cut(hostsByType, "\n"+name+" ")
	if !inBase || !listed {
		return ""
	}
	host, _, _ := strings.Cut(rest, "\n")
	return host + ":443"
}
