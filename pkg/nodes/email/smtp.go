package email

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/mail"
	"net/textproto"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/wneessen/go-mail/smtp"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node/outbound"
)

const (
	// replyTimeout bounds the greeting and login, and then each command.
	replyTimeout = time.Minute
	// dataTimeout is what RFC 5321 gives a server to accept a message. Giving up sooner risks a duplicate.
	dataTimeout = 10 * time.Minute
	// mostReplyBytes bounds all that a server says in one session.
	mostReplyBytes = 16 << 20
)

// server is an SMTP credential.
type server struct {
	host, port, user, password, ownName string
	implicitTLS, startTLS               bool
	tls                                 *tls.Config
}

func serverOf(data *item.Object, anyCertificate bool) server {
	return server{
		host: data.Text("host"), port: cmp.Or(data.Text("port"), "465"), user: data.Text("user"), password: data.Text("password"),
		ownName:     cmp.Or(data.Text("hostName"), "[127.0.0.1]"),
		implicitTLS: data.Get("secure") != item.Bool(false), startTLS: !item.Truthy(data.Get("disableStartTls")),
		tls: &tls.Config{ServerName: data.Text("host"), InsecureSkipVerify: anyCertificate},
	}
}

func (s server) address() string { return net.JoinHostPort(s.host, s.port) }

// session is one connection, for one message.
type session struct {
	server
	conn   net.Conn
	client *smtp.Client
	// step names what the server is being asked, for a failure's message.
	step string
	// delivery is what a broken connection would mean now.
	delivery fault.Delivery
}

// boundedConn ends once the other side has said too much.
type boundedConn struct {
	net.Conn
	replies io.Reader
}

func (c boundedConn) Read(buffer []byte) (int, error) { return c.replies.Read(buffer) }

// deliver sends a message and returns the node's output.
func (s server) deliver(ctx context.Context, boundary outbound.Boundary, m *message, key string) (*item.Object, *fault.Error) {
	id := m.id(key)
	encoded, err := m.encode(id)
	if s.host == "" {
		err = errors.New("the SMTP credential has no host")
	}
	if err != nil {
		return nil, &fault.Error{Code: fault.NodeFailed, Message: err.Error(), Delivery: fault.Unsent, Permanent: true}
	}
	talk := &session{server: s, step: "the connection", delivery: fault.Unsent}
	conn, err := new(outbound.Client).Dial(ctx, s.address(), boundary)
	if err != nil {
		return nil, talk.failure(err)
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	talk.conn = boundedConn{conn, io.LimitReader(conn, mostReplyBytes)}

	extensions, err := talk.open()
	if err != nil {
		return nil, talk.failure(err)
	}
	receipt, err := talk.transfer(m, encoded, extensions)
	if err != nil {
		return nil, talk.failure(err)
	}
	// The server has the message, whatever becomes of the farewell.
	talk.allow(time.Second)
	_ = talk.client.Quit()
	return receipt.SetText("messageId", "<"+id+">"), nil
}

// allow cannot fail but on a closed connection, which the next command reports.
func (s *session) allow(d time.Duration) { _ = s.conn.SetDeadline(time.Now().Add(d)) }

// open greets the server, secures the connection and logs in. It returns the server's extensions.
func (s *session) open() (extensions []string, err error) {
	s.allow(replyTimeout)
	conn := s.conn
	if s.implicitTLS {
		conn = tls.Client(conn, s.tls)
	}
	if s.client, err = smtp.NewClient(conn, s.host); err != nil {
		return nil, err
	}
	if err := s.client.Hello(s.ownName); err != nil {
		return nil, err
	}
	if offered, _ := s.client.Extension("STARTTLS"); offered && s.startTLS && !s.implicitTLS {
		s.step = "STARTTLS"
		if err := s.client.StartTLS(s.tls); err != nil {
			return nil, err
		}
	}
	// The client keeps its list of extensions to itself, and a server may be greeted again.
	if err := s.client.Text.PrintfLine("EHLO %s", s.ownName); err != nil {
		return nil, err
	}
	if _, greeting, err := s.client.Text.ReadResponse(250); err == nil {
		extensions = strings.Split(greeting, "\n")[1:]
	}
	return extensions, s.logIn()
}

var errNoTLS = errors.New("it offers no TLS; to send the password in the clear, set disableStartTls in the credential")

func (s *session) logIn() error {
	offered, list := s.client.Extension("AUTH")
	if !offered || s.user == "" && s.password == "" {
		return nil
	}
	s.step = "the login"
	if _, secured := s.client.TLSConnectionState(); !secured && s.startTLS {
		return errNoTLS
	}
	switch mechanisms := strings.Fields(strings.ToUpper(list)); {
	case slices.Contains(mechanisms, "PLAIN"):
		return s.client.Auth(smtp.PlainAuth("", s.user, s.password, s.host, true))
	case slices.Contains(mechanisms, "CRAM-MD5") && !slices.Contains(mechanisms, "LOGIN"):
		return s.client.Auth(smtp.CRAMMD5Auth(s.user, s.password))
	}
	return s.client.Auth(smtp.LoginAuth(s.user, s.password, s.host, true))
}

// mailbox is an address in angle brackets, quoted where it must be.
func mailbox(address string) string { return (&mail.Address{Address: address}).String() }

func texts(list []string) item.Array {
	array := make(item.Array, len(list))
	for i, text := range list {
		array[i] = item.String(text)
	}
	return array
}

func (s *session) transfer(m *message, encoded []byte, extensions []string) (*item.Object, error) {
	began := time.Now()
	s.step = "the sender"
	s.allow(replyTimeout)
	if err := s.client.Mail(mailbox(m.from.Address)); err != nil {
		return nil, err
	}
	receipt, err := s.addRecipients(m, extensions)
	if err != nil {
		return nil, err
	}
	s.step = "the message"
	writer, err := s.client.Data()
	if err != nil {
		return nil, err
	}
	addressed := time.Now()
	s.allow(dataTimeout)
	if _, err := writer.Write(encoded); err != nil {
		return nil, err
	}
	// A server takes a message only on its closing dot.
	s.delivery = fault.InDoubt
	if err := writer.Close(); err != nil {
		return nil, err
	}
	return receipt.Set("envelopeTime", item.Number(addressed.Sub(began).Milliseconds())).Set("messageTime", item.Number(time.Since(addressed).Milliseconds())).
		Set("messageSize", item.Number(len(encoded))).SetText("response", "250 "+writer.(*smtp.DataCloser).ServerResponse()).
		Set("envelope", item.NewObject(2).SetText("from", m.from.Address).Set("to", texts(m.recipients()))), nil
}

// addRecipients starts the receipt. If all are refused it fails, with a temporary refusal if there is one.
func (s *session) addRecipients(m *message, extensions []string) (*item.Object, error) {
	s.step = "every recipient"
	var accepted, rejected []string
	var reasons item.Array
	var mildest *textproto.Error
	for _, recipient := range m.recipients() {
		s.allow(replyTimeout)
		err := s.client.Rcpt(mailbox(recipient))
		reply, refused := errors.AsType[*textproto.Error](err)
		switch {
		case err == nil:
			accepted = append(accepted, recipient)
			continue
		case !refused:
			return nil, err
		case mildest == nil || reply.Code < mildest.Code:
			mildest = reply
		}
		rejected = append(rejected, recipient)
		reasons = append(reasons, item.NewObject(5).SetText("code", "EENVELOPE").SetText("response", replyText(reply)).
			Set("responseCode", item.Number(reply.Code)).SetText("command", "RCPT TO").SetText("recipient", recipient))
	}
	if accepted == nil {
		return nil, mildest
	}
	receipt := item.NewObject(10).Set("accepted", texts(accepted)).Set("rejected", texts(append(rejected, m.unusable...))).Set("ehlo", texts(extensions))
	if reasons != nil {
		receipt.Set("rejectedErrors", reasons)
	}
	return receipt, nil
}

func replyText(reply *textproto.Error) string { return strconv.Itoa(reply.Code) + " " + reply.Msg }

func (s *session) failure(err error) *fault.Error {
	reply, refused := errors.AsType[*textproto.Error](err)
	switch {
	case errors.Is(err, errNoTLS):
		return &fault.Error{Code: "EAUTH", Message: "cannot log in to " + s.address() + ": " + err.Error(), Delivery: fault.Unsent, Permanent: true}
	case !refused:
		failure := outbound.NetworkFailure(s.address(), replyTimeout, err, s.delivery)
		failure.Detail = nil
		return failure
	}
	failure := fault.New(fault.Code("smtp_"+strconv.Itoa(reply.Code)), "%s refused %s: %s", s.address(), s.step, replyText(reply))
	failure.Delivery, failure.Permanent = fault.Refused, reply.Code >= 500
	if !failure.Permanent { // so that retry policies see a passing trouble
		failure.Status = http.StatusServiceUnavailable
	}
	return failure
}
