package outbound

import (
	"crypto/x509"
	"errors"
	"strings"

	"github.com/belay-engine/belay/pkg/node/transport"
)

const tlsNeeds = "Belay needs TLS 1.2 or later, and a cipher suite with ECDHE"

// reasons explain the errors of crypto/tls and net/http, which have no types, by a part of their text.
var reasons = []struct{ text, reason string }{
	{"does not look like a TLS handshake", "the server does not speak TLS on this port"},
	{"protocol version", "the server offers only a version of TLS that is too old; " + tlsNeeds},
	{"handshake failure", "the server shares no cipher suite with Belay, or wants a client certificate; " + tlsNeeds},
	{"insufficient security", "the server shares no cipher suite with Belay; " + tlsNeeds},
	{"unconfigured cipher suite", "the server shares no cipher suite with Belay; " + tlsNeeds},
	{"certificate required", "the server wants a client certificate"},
	{"remote error: tls: bad certificate", "the server wants a client certificate, or does not accept the one that it got"},
	{"remote error: tls: unknown certificate", "the server does not accept the client certificate"},
	{"unrecognized name", "the server has no certificate for this host's name"},
	{"failed to parse certificate", "the server's certificate breaks the rules of X.509, and cannot be read even to be ignored"},
	{"renegotiation", "the server renegotiates TLS in a way that Belay does not accept"},
	{"malformed HTTP", "the answer is not HTTP/1.1; the port may be for TLS or for another protocol"},
	{"malformed MIME header", "the answer has a header line that breaks the rules of HTTP"},
	{"transfer encoding", "the answer has a Transfer-Encoding other than a single chunked"},
}

func whyGarbled(err error) string {
	for _, known := range reasons {
		if strings.Contains(err.Error(), known.text) {
			return known.reason + " (" + err.Error() + ")"
		}
	}
	return err.Error()
}

func whyClosed(err error) string {
	if _, early := errors.AsType[transport.HandshakeError](err); early {
		return "the server closed the connection during the TLS handshake, as some do if they share no version or cipher suite with the caller; " + tlsNeeds
	}
	return "the connection closed before the response was complete"
}

func whyInvalid(err error) string {
	if _, unknown := errors.AsType[x509.UnknownAuthorityError](err); unknown {
		return err.Error() + "; the server may leave out an intermediate certificate, or have an authority of its own"
	}
	return err.Error()
}
