package streams

import (
	"bytes"
	"context"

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

// transfers paces the objects of one connection. Sent at once, they would stand in
// front of its tasks and health checks, and overrun the server's buffers.
type transfers struct{ outgoing, incoming *semaphore.Weighted }

func newTransfers() transfers {
	return transfers{semaphore.NewWeighted(windowsAtOnce), semaphore.NewWeighted(incomingBytes)}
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
	data    *bytes.Reader
	// inWindow is how much has been read since the present window began, and 0 outside one.
	inWindow int
}

func (u *upload) Read(chunk []byte) (int, error) {
	if u.data.Len() == 0 {
		return u.data.Read(chunk)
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
	return count, err
}

// awaitServer sends a message whose condition must fail. The stream refuses it once it has got to it, after all before it.
func (u *upload) awaitServer() error {
	_, err := u.streams.js.Publish(u.ctx, barrierSubject, nil, jetstream.WithExpectLastSequencePerSubject(1))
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
