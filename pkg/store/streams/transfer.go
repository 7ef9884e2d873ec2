package streams

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"time"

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
	barrierSubject = chunksSubject + "barrier"
	// transferSilence is how long a transfer waits for a word from the server. Others wait for its place meanwhile.
	transferSilence = 2 * requestTimeout
	// payloadTimeout bounds the whole of a download, since the client library insists on that.
	payloadTimeout = 2 * time.Minute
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

// CheckPayloads fails while the connection that carries large data is down, which it can be by itself.
func (s *Streams) CheckPayloads() error {
	if conn := s.transfers.conn; !conn.IsConnected() {
		return fmt.Errorf("the second connection to NATS, which carries large data, is down: %w", cmp.Or(conn.LastError(), nats.ErrDisconnected))
	}
	return nil
}

var errSilence = fmt.Errorf("%w: nothing more of a payload came for %s", nats.ErrTimeout, transferSilence)

// download has read take an object's data, once there is a place for it among those that come in.
func (s *Streams) download(ctx context.Context, name string, size uint64, read func(io.Reader) error) error {
	weight := int64(min(size, sentAhead))
	if err := s.transfers.incoming.Acquire(ctx, weight); err != nil {
		return err
	}
	defer s.transfers.incoming.Release(weight)
	ctx, cancel := context.WithTimeout(ctx, payloadTimeout)
	defer cancel()

	// Nothing interrupts the library's reader before its deadline, so that is left behind in a goroutine.
	reader, writer := io.Pipe()
	context.AfterFunc(ctx, func() { writer.CloseWithError(context.Cause(ctx)) })
	silence := time.AfterFunc(transferSilence, func() { writer.CloseWithError(errSilence) })
	defer silence.Stop()
	go func() {
		object, err := s.payloads.Get(ctx, name)
		if err == nil {
			defer object.Close()
			_, err = io.CopyBuffer(arrivals{writer, silence}, object, make([]byte, maxBundleBytes))
		}
		writer.CloseWithError(cmp.Or(context.Cause(ctx), err))
	}()
	return read(reader)
}

// arrivals puts off a timer whenever data has come.
type arrivals struct {
	io.Writer
	silence *time.Timer
}

func (a arrivals) Write(data []byte) (int, error) {
	a.silence.Reset(transferSilence)
	return a.Writer.Write(data)
}

// upload stores an object. If it fails, Tidy removes the chunks that it has left.
func (s *Streams) upload(ctx context.Context, meta jetstream.ObjectMeta, data io.Reader, size int) error {
	// Only in a context with no deadline does the library give each request a time limit of its own.
	sending, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, cancel)()
	paced := &windows{ctx: sending, streams: s, data: data, left: size}
	defer paced.endWindow()
	if _, err := s.payloads.Put(sending, meta, paced); err != nil {
		return cmp.Or(ctx.Err(), err)
	}
	return nil
}

// windows gives an object's data one window at a time, each after the server has taken the last.
type windows struct {
	ctx     context.Context
	streams *Streams
	data    io.Reader
	left    int
	// inWindow is how much has been read since the present window began, and 0 outside one.
	inWindow int
}

func (w *windows) Read(chunk []byte) (int, error) {
	if w.left == 0 {
		return 0, io.EOF
	}
	if w.inWindow+len(chunk) > windowBytes {
		err := w.awaitServer()
		if w.endWindow(); err != nil {
			return 0, err
		}
	}
	if w.inWindow == 0 {
		if err := w.streams.transfers.outgoing.Acquire(w.ctx, 1); err != nil {
			return 0, err
		}
	}
	count, err := w.data.Read(chunk)
	w.inWindow += count
	w.left -= count
	return count, err
}

// awaitServer sends a message whose condition must fail. The stream refuses it once it has got to it, after all before it.
func (w *windows) awaitServer() error {
	_, err := w.streams.transfers.js.Publish(w.ctx, barrierSubject, nil, jetstream.WithExpectLastSequencePerSubject(1))
	if IsConflict(err) {
		return nil
	}
	return err
}

func (w *windows) endWindow() {
	if w.inWindow > 0 {
		w.inWindow = 0
		w.streams.transfers.outgoing.Release(1)
	}
}
