package server

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"io"
	"net"
	"sync"
	"time"

	natsserver "github.com/nats-io/nats-server/v2/server"

	"github.com/belay-engine/belay/pkg/store/streams"
)

// PublisherUser is the NATS user that may publish events to the embedded server.
const PublisherUser = "publisher"

// authenticator tells the embedded server's two kinds of client apart. Belay has the global account, which holds all the data.
// Publishers have another, into which only the events' subjects are imported, so not even a reply subject of theirs leads to anything else.
type authenticator struct {
	// ownToken never leaves the process.
	ownToken, password string

	mu         sync.Mutex
	publishers *natsserver.Account
}

func newAuthenticator(password string) *authenticator {
	return &authenticator{ownToken: rand.Text(), password: password}
}

// openAccount comes after a server's start, as one that starts with a second account gives the global one no JetStream.
func (a *authenticator) openAccount(server *natsserver.Server) error {
	const subjects = streams.EventsSubject + ">"
	account, err := server.RegisterAccount("EVENTS")
	if err != nil {
		return err
	}
	if err := server.GlobalAccount().AddServiceExport(subjects, []*natsserver.Account{account}); err != nil {
		return err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.publishers = account
	return account.AddServiceImport(server.GlobalAccount(), subjects, subjects)
}

// Check implements natsserver.Authentication.
func (a *authenticator) Check(client natsserver.ClientAuthentication) bool {
	matches := func(given, secret string) bool { return subtle.ConstantTimeCompare([]byte(given), []byte(secret)) == 1 }
	given := client.GetOpts()
	if client.Kind() != natsserver.CLIENT {
		return false
	}
	if matches(given.Token, a.ownToken) {
		return true
	}
	if given.Username != PublisherUser || !matches(given.Password, a.password) {
		return false
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	client.RegisterUser(&natsserver.User{Username: PublisherUser, Account: a.publishers, Permissions: &natsserver.Permissions{
		Publish:   &natsserver.SubjectPermission{Allow: []string{streams.EventsSubject + ">"}},
		Subscribe: &natsserver.SubjectPermission{Allow: []string{"_INBOX.>"}},
	}})
	return true
}

// admitPublishers joins each connection to the embedded server of the moment, until the process drains.
// The listener is Belay's own, so it outlasts a restart of that server, and takes nobody before EVENTS exists.
func (s *Server) admitPublishers() {
	defer context.AfterFunc(s.working, func() { _ = s.EventsListener.Close() })()
	for {
		outside, err := s.EventsListener.Accept()
		if err == nil {
			s.background.Go(func() { s.relayPublisher(outside) })
		} else if errors.Is(err, net.ErrClosed) || !streams.Pause(s.working, 100*time.Millisecond) {
			return
		}
	}
}

func (s *Server) relayPublisher(outside net.Conn) {
	defer outside.Close()
	defer context.AfterFunc(s.working, func() { _ = outside.Close() })()
	inside, err := s.broker.InProcessConn()
	if err != nil {
		return
	}
	defer inside.Close()
	s.background.Go(func() {
		defer outside.Close()
		_, _ = io.Copy(outside, inside) // a client connects again, whatever the cause
	})
	_, _ = io.Copy(inside, whileHealthy{outside, s.health.Stores})
}

// whileHealthy cuts publishers off while the disk is nearly full, as what is left is for running executions to finish in.
type whileHealthy struct {
	from   io.Reader
	health func() error
}

func (w whileHealthy) Read(into []byte) (int, error) {
	count, err := w.from.Read(into)
	if problem := w.health(); problem != nil {
		return 0, problem
	}
	return count, err
}
