package exampleapi

import (
	"io"
	"net"

	"github.com/emersion/go-smtp"
)

// ServeMail takes every message that arrives over SMTP, and delivers none.
func (a *API) ServeMail(listener net.Listener) error {
	return smtp.NewServer(smtp.BackendFunc(func(*smtp.Conn) (smtp.Session, error) { return &mailSession{api: a}, nil })).Serve(listener)
}

type mailSession struct {
	api *API
	to  string
}

func (*mailSession) Mail(string, *smtp.MailOptions) error { return nil }
func (*mailSession) Reset()                               {}
func (*mailSession) Logout() error                        { return nil }

func (s *mailSession) Rcpt(to string, _ *smtp.RcptOptions) error {
	s.to = to
	return nil
}

func (s *mailSession) Data(io.Reader) error {
	s.api.lock()
	defer s.api.mu.Unlock()
	s.api.logf("mail: sent to %s", s.to)
	return nil
}
