package email_test

import (
	"crypto/tls"
	"fmt"
	"io"
	"mime"
	"net"
	"net/http/httptest"
	"net/mail"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/model/fault"
)

// postOffice is a real SMTP server, which does to a message what its recipient's name says.
type postOffice struct {
	port int

	mu       sync.Mutex
	messages []string
}

type session struct {
	office *postOffice
	conn   *smtp.Conn
	to     string
}

func (s *session) AuthMechanisms() []string             { return []string{sasl.Plain} }
func (s *session) Mail(string, *smtp.MailOptions) error { return nil }
func (s *session) Reset()                               {}
func (s *session) Logout() error                        { return nil }

func (s *session) Auth(string) (sasl.Server, error) {
	return sasl.NewPlainServer(func(_, _, password string) error {
		if password != "right-password" {
			return smtp.ErrAuthFailed
		}
		return nil
	}), nil
}

func (s *session) Rcpt(to string, _ *smtp.RcptOptions) error {
	switch s.to, _, _ = strings.Cut(to, "@"); s.to {
	case "unknown":
		return &smtp.SMTPError{Code: 550, Message: "no such user"}
	case "busy":
		return &smtp.SMTPError{Code: 451, Message: "try later"}
	case "drop-early":
		return s.conn.Conn().Close()
	}
	return nil
}

func (s *session) Data(r io.Reader) error {
	text, err := io.ReadAll(r)
	s.office.mu.Lock()
	defer s.office.mu.Unlock()
	if s.office.messages = append(s.office.messages, string(text)); s.to == "drop-late" {
		return s.conn.Conn().Close()
	}
	return err
}

// open takes "plain", "starttls" or "tls". The certificate is one that nobody trusts.
func open(t *testing.T, security string) *postOffice {
	t.Parallel()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	office := &postOffice{port: listener.Addr().(*net.TCPAddr).Port}
	server := smtp.NewServer(smtp.BackendFunc(func(conn *smtp.Conn) (smtp.Session, error) { return &session{office: office, conn: conn}, nil }))
	server.AllowInsecureAuth = security == "plain"
	if security != "plain" {
		donor := httptest.NewTLSServer(nil)
		donor.Close()
		server.TLSConfig = &tls.Config{Certificates: donor.TLS.Certificates}
	}
	if security == "tls" {
		listener = tls.NewListener(listener, server.TLSConfig)
	}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _ = server.Close() })
	return office
}

func (o *postOffice) received(t *testing.T, count int) []string {
	t.Helper()
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.messages) != count {
		t.Fatalf("got %d messages, want %d", len(o.messages), count)
	}
	return o.messages
}

const (
	login          = `"user":"ann","password":"right-password",`
	anonymous      = `"secure":false`
	anyCertificate = `,"options":{"allowUnauthorizedCerts":true}`
)

func (o *postOffice) trial(credential, to, parameters string) testbed.Trial {
	return testbed.Trial{
		Node:           sketch.New("Mail", "emailSend", 2.1, `{"fromEmail":"Ann <ann@example.com>","toEmail":"`+to+`"`+parameters+`}`),
		CredentialType: "smtp", Credential: fmt.Sprintf(`{"host":"127.0.0.1","port":%d,%s}`, o.port, credential),
	}
}

func TestAMessageArrivesWithItsDataAsText(t *testing.T) {
	office := open(t, "starttls")
	trial := office.trial(login+anonymous, "Bö <bo@example.com>, unknown@example.com", `,"subject":"={{ $('Start').item.json.error }}","emailFormat":"both",`+
		`"text":"plain","html":"=<p>{{ $('Start').item.json.error }}</p>","options":{"bccEmail":"hidden@example.com","attachments":"data","allowUnauthorizedCerts":true}`)
	trial.Input, trial.Before = `{"error":"<b>é\r\nBcc: x@example.com"}`, []sketch.Node{sketch.New("File", "convertToFile", 1.1, `{"operation":"toJson"}`)}
	outcome := trial.Run(t)
	if !regexp.MustCompile(`^\[{"accepted":\["bo@example.com","hidden@example.com"\],"rejected":\["unknown@example.com"\],"ehlo":\[".*"responseCode":550,` +
		`.*"response":"250 .*"envelope":{"from":"ann@example.com",.*"messageId":"<\w+@example.com>"}\]$`).MatchString(outcome.Items) {
		t.Fatalf("got %s\n%s", outcome.Items, outcome.Progress)
	}
	text := office.received(t, 1)[0]
	message, err := mail.ReadMessage(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	if subject, _ := new(mime.WordDecoder).DecodeHeader(message.Header.Get("Subject")); subject != "<b>é Bcc: x@example.com" || message.Header.Get("Bcc") != "" {
		t.Errorf("got the headers %v", message.Header)
	}
	for _, want := range []string{"multipart/alternative", "plain", "<p>&lt;b&gt;", `attachment; filename="file.json"`} {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in\n%s", want, text)
		}
	}
}

func TestLooseAddressesAndAnItemWithNoFileAreSent(t *testing.T) {
	office := open(t, "plain")
	trial := office.trial(anonymous, `Acme, Inc. <a@example.com>\nAcme [Prod] <b@example.com>\nc.@example.com\nnobody`, `,"options":{"attachments":"other"}`)
	if outcome := trial.Run(t); !strings.HasPrefix(outcome.Items, `[{"accepted":["a@example.com","b@example.com","c.@example.com"],"rejected":["nobody"]`) {
		t.Fatalf("got %s\n%s", outcome.Items, outcome.Progress)
	}
	message, err := mail.ReadMessage(strings.NewReader(office.received(t, 1)[0]))
	if err != nil {
		t.Fatal(err)
	}
	if got := message.Header.Get("To"); got != `"Acme, Inc." <a@example.com>, "Acme [Prod]" <b@example.com>, <"c."@example.com>` {
		t.Errorf("got the recipients %s", got)
	}
	trial.Before = []sketch.Node{sketch.New("File", "convertToFile", 1.1, `{"operation":"toJson"}`)}
	trial.Run(t).Fails(t, fault.NodeFailed, fault.Answered, `no file "other"`)
	office.trial(anonymous, "root", "").Run(t).Fails(t, fault.NodeFailed, fault.Answered, `"root" holds no address`)
}

func TestALoneExpressionIsTheDocument(t *testing.T) {
	office := open(t, "tls")
	office.trial(login+`"secure":true`, "bo@example.com", `,"html":"={{ '<p>hi</p>' }}"`+anyCertificate).Run(t)
	if text := office.received(t, 1)[0]; !strings.Contains(text, "<p>hi</p>") || !strings.Contains(text, "Content-Type: text/html") {
		t.Error(text)
	}
}

func TestFailuresSayWhetherTheMessageLeft(t *testing.T) {
	for name, c := range map[string]struct {
		security, credential, to string
		code                     fault.Code
		delivery                 fault.Delivery
		tries, arrivals          int
	}{
		"unknown recipient":     {"plain", anonymous, "unknown@example.com", "smtp_550", fault.Refused, 1, 0},
		"greylisted":            {"plain", anonymous, "unknown@example.com,busy@example.com", "smtp_451", fault.Refused, 2, 0},
		"dropped before data":   {"plain", anonymous, "drop-early@example.com", "ECONNRESET", fault.Unsent, 2, 0},
		"dropped after data":    {"plain", anonymous, "drop-late@example.com", "ECONNRESET", fault.InDoubt, 2, 2},
		"untrusted certificate": {"starttls", anonymous, "bo@example.com", "ERR_TLS_CERT_INVALID", fault.Unsent, 2, 0},
		"password without TLS":  {"plain", login + anonymous, "bo@example.com", "EAUTH", fault.Unsent, 1, 0},
		"wrong password":        {"plain", `"user":"ann","password":"wrong-password","disableStartTls":true,` + anonymous, "bo@example.com", "smtp_535", fault.Refused, 1, 0},
	} {
		t.Run(name, func(t *testing.T) {
			office := open(t, c.security)
			trial := office.trial(c.credential, c.to, "")
			trial.Node = trial.Node.Retrying(2, 0)
			outcome := trial.Run(t)
			if outcome.Fails(t, c.code, c.delivery, "127.0.0.1"); len(outcome.Failures) != c.tries {
				t.Errorf("got %d tries, want %d", len(outcome.Failures), c.tries)
			}
			id := regexp.MustCompile(`Message-ID: <\w+@`)
			for _, text := range office.received(t, c.arrivals) {
				if id.FindString(text) == "" || id.FindString(text) != id.FindString(office.messages[0]) {
					t.Errorf("a repeat has another id:\n%s", text)
				}
			}
		})
	}
}
