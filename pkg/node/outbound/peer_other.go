//go:build !unix

package outbound

import "net"

// peerClosed leaves it to net/http to notice a closed connection.
func peerClosed(net.Conn) bool { return false }
