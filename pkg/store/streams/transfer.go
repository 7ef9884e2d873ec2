package streams

import (
	"context"
	"io"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/semaphore"
)

const (
	// An object goes out in windows, and only so many are on their way at once.
	windowBytes   = 2 << 20
	windowsAtOnce = 2
	// An object that comes in counts with its size, up to what the server sends ahead.
	incomingBytes = 40 << 20
	sentAhead     = 24 << 20
	// barrierSubject is one of PAYLOADS that never holds a message.
	barrierSubject = "$O.PAYLOADS.C.barrier"
)

// transfers carries payloads. They have a connection of their own, so that no task or
// health check stands behind one, and are paced, so that they overrun none of the server's buffers.
type transfers struct {
	conn               *nats.Conn
	js                 jetstream.JetStream
	outgoing, incoming *semaphore.Weighted
}

func newTransfers() transfers {
	return transfers{outgoing: semaphore.NewWeighted(windowsAtOnce), incoming: semaphore.NewWeighted(incomingBytes)}
}

// awaitIncoming returns once an object may be asked for, with the function that says it has come.
func (t transfers) awaitIncoming(ctx context.Context, size uint64) (done func(), err error) {
	weight := int64(min(size, sentAhead))
	return func() { t.incoming.Release(weight) }, t.incoming.Acquire(ctx, weight)
}

// upload gives an object's data one window at a time, each after the server has taken the last.
type upload struct {
	ctx     context.Context
	streams *Streams
	data    io.Reader
	left    int
	// inWindow is how much has been read since the present window began, and 0 outside one.
	inWindow int
}

func (u *upload) Read(chunk []byte) (int, error) {
	if u.left == 0 {
		return 0, io.EOF
	}
	if u.inWindow+len(chunk) > windowBytes {
		err := u.awaitServer()
		if u.endWindow(); err != nil {
			return 0, err
		}
	}
	if u.inWindow == 0 {
		if err := u.streams.transfers.outgoing.Acquire(u.ctx, 1); err != nil {
			return 0, err
		}
	}
	count, err := u.data.Read(chunk)
	u.inWindow += count
	u.left -= count
	return count, err
}

// awaitServer sends a message whose condition must fail. The stream refuses it once it has got to it, after all before it.
func (u *upload) awaitServer() error {
	_, err := u.streams.transfers.js.Publish(u.ctx, barrierSubject, nil, jetstream.WithExpectLastSequencePerSubject(1))
	if IsConflict(err) {
		return nil
	}
	return err
}

func (u *upload) endWindow() {
	if u.inWindow > 0 {
		u.inWindow = 0
		u.streams.transfers.outgoing.Release(1)
	}
}
