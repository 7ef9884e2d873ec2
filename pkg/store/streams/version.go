package streams

import (
	"fmt"

	"golang.org/x/mod/semver"
)

const (
	// oldestServer is the first nats-server that is known to keep its schedules, and so wake-ups, through a crash.
	oldestServer = "2.12.9"
	// oldestSourcingServer remembers how far it has read a source even after those messages are trimmed.
	oldestSourcingServer = "2.15.0"
)

func (s *Streams) serverIsOlderThan(version string) bool {
	running := s.conn.ConnectedServerVersion()
	return running != "" && semver.Compare("v"+running, "v"+version) < 0
}

// checkServer refuses a server that is too old. One that the client has since moved to is refused as well.
func (s *Streams) checkServer() error {
	if s.serverIsOlderThan(oldestServer) {
		return fmt.Errorf("nats-server %s can lose wake-ups in a crash; Belay needs %s or later", s.conn.ConnectedServerVersion(), oldestServer)
	}
	return nil
}
