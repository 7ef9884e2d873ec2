package streams

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	// pullWait is how long a request for messages stays open. It is short, so that
	// a consumer can drain by letting its request run out, and loses no message.
	pullWait = 500 * time.Millisecond
	// pullLost is the silence after which a request counts as lost, as it is when a server goes.
	pullLost = pullWait + time.Second
	// mostPulledBytes bounds what one request brings. It is the largest message that NATS can be set to take.
	mostPulledBytes = 65 << 20
)

// puller asks a durable consumer for messages, for one goroutine at a time.
//
// All its requests share an inbox, so the next pull takes a message that came late. The client
// library's Fetch drops such a message, which turns a stall of a second into a wait of AckWait.
type puller struct {
	conn    *nats.Conn
	subject string

	prefix   string
	inbox    *nats.Subscription
	requests int
}

type pullRequest struct {
	Batch    int           `json:"batch"`
	Expires  time.Duration `json:"expires"`
	MaxBytes int           `json:"max_bytes"`
}

func (s *Streams) newPuller(stream, consumer string) *puller {
	return &puller{conn: s.conn, subject: jetstream.DefaultAPIPrefix + "CONSUMER.MSG.NEXT." + stream + "." + consumer}
}

// pull hands over at most count messages as they come. If ctx ends, those on their way wait for AckWait.
func (p *puller) pull(ctx context.Context, count int, take func(*nats.Msg)) error {
	var reply string
	var err error
	for err == nil && count > 0 {
		// What came late is taken first. Asking at once would keep as many waiting unseen for as long as there is a backlog.
		if late, _, _ := p.inbox.Pending(); reply == "" && late <= 0 {
			if reply, err = p.request(count); err != nil {
				break
			}
		}
		var message *nats.Msg
		switch message, err = p.next(ctx); {
		case err != nil:
		case message.Reply != "":
			if count--; message.Header.Get(fillerHeader) == "" {
				take(message)
			} else {
				_ = message.Ack()
			}
		case message.Subject == reply:
			return pullOutcome(message.Header)
		}
	}
	if ctx.Err() != nil {
		_ = p.inbox.Unsubscribe() // the server then gives no more to this request
		return context.Cause(ctx)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return nil
	}
	return err
}

// request returns the subject on which the server will say that the request has ended.
func (p *puller) request(count int) (reply string, err error) {
	if !p.inbox.IsValid() {
		p.prefix = p.conn.NewInbox() + "."
		if p.inbox, err = p.conn.SubscribeSync(p.prefix + "*"); err != nil {
			return "", err
		}
		if err = p.inbox.SetPendingLimits(-1, -1); err != nil { // the requests bound what comes
			return "", err
		}
	}
	p.requests++
	reply = p.prefix + strconv.Itoa(p.requests)
	body, err := json.Marshal(pullRequest{count, pullWait, mostPulledBytes})
	if err != nil {
		return "", err
	}
	return reply, p.conn.PublishRequest(p.subject, reply, body)
}

func (p *puller) next(ctx context.Context) (*nats.Msg, error) {
	ctx, cancel := context.WithTimeout(ctx, pullLost)
	defer cancel()
	return p.inbox.NextMsgWithContext(ctx)
}

// pullOutcome reads the status that ends a request. Running out of time or of bytes is no failure.
func pullOutcome(header nats.Header) error {
	status, description := header.Get("Status"), header.Get("Description")
	if status == "408" || description == "Batch Completed" || description == "Message Size Exceeds MaxBytes" {
		return nil
	}
	return fmt.Errorf("nats: pulling messages: %s %s", status, description)
}
