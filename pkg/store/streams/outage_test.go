package streams

import (
	"context"
	"errors"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/belay-engine/belay/pkg/pb"
)

// soon is far more than a transfer needs to notice trouble, and far less than payloadTimeout.
const soon = 45 * time.Second

// faultyLink spoils the connection that carries payloads, and leaves the first one alone.
type faultyLink struct {
	nats.InProcessConnProvider
	dialled atomic.Int64
	refuses atomic.Bool
	latest  atomic.Pointer[faultyConn]
}

func (l *faultyLink) InProcessConn() (net.Conn, error) {
	if l.refuses.Load() {
		return nil, errors.New("no more connections")
	}
	conn, err := l.InProcessConnProvider.InProcessConn()
	if err != nil || l.dialled.Add(1) == 1 {
		return conn, err
	}
	faulty := &faultyConn{Conn: conn, silent: make(chan struct{})}
	faulty.left.Store(1 << 62)
	l.latest.Store(faulty)
	return faulty, nil
}

// faultyConn carries so many more bytes, and then nothing in either direction.
type faultyConn struct {
	net.Conn
	left   atomic.Int64
	silent chan struct{}
}

func (c *faultyConn) carries(count int) bool {
	left := c.left.Add(-int64(count))
	if left < 0 && left+int64(count) >= 0 {
		close(c.silent)
	}
	return left >= 0
}

func (c *faultyConn) Write(data []byte) (int, error) {
	if !c.carries(len(data)) {
		return len(data), nil
	}
	return c.Conn.Write(data)
}

func (c *faultyConn) Read(into []byte) (int, error) {
	for {
		if count, err := c.Conn.Read(into); err != nil || c.carries(count) {
			return count, err
		}
	}
}

func openFaulty(t *testing.T) (healthy, faulty *Streams, link *faultyLink) {
	healthy = open(t)
	link = &faultyLink{InProcessConnProvider: healthy.conn.Opts.InProcessServer}
	faulty = must(Open(t.Context(), Config{Options: []nats.Option{nats.InProcessServer(link), nats.PingInterval(time.Hour)}}))
	t.Cleanup(faulty.Close)
	return healthy, faulty, link
}

func largeRecord(id uint64) *pb.Record {
	return &pb.Record{Summary: &pb.Summary{Id: id}, Journal: make([]byte, 3*windowBytes)}
}

func TestATransferThatIsCutOffEndsSoon(t *testing.T) {
	t.Parallel()
	transfers := map[string]func(context.Context, *Streams) error{
		"upload": func(ctx context.Context, s *Streams) error { return s.Archive(ctx, largeRecord(2)) },
		"download": func(ctx context.Context, s *Streams) error {
			_, err := s.Archived(ctx, 1, true)
			return err
		},
	}
	for name, transfer := range transfers {
		for fault, callerLeaves := range map[string]bool{"nothing comes": false, "its caller leaves": true} {
			t.Run(name+" "+fault, func(t *testing.T) {
				healthy, s, link := openFaulty(t)
				check(t, healthy.Archive(t.Context(), largeRecord(1)))
				conn := link.latest.Load()
				conn.left.Store(3 * windowBytes / 2)
				ctx, leave := context.WithCancel(t.Context())
				defer leave()
				ended := make(chan error, 1)
				go func() { ended <- transfer(ctx, s) }()
				if <-conn.silent; callerLeaves {
					leave()
				}
				select {
				case err := <-ended:
					if err == nil || errors.Is(err, context.Canceled) != callerLeaves {
						t.Errorf("it ended with %v", err)
					}
				case <-time.After(soon):
					t.Fatal("it keeps its caller, and its place among the transfers")
				}
				_ = conn.Close()
				check(t, Persist(t.Context(), "trying again", func() error { return transfer(t.Context(), s) }))
			})
		}
	}
}

func TestAProcessKnowsThatItCannotCarryPayloads(t *testing.T) {
	_, s, link := openFaulty(t)
	check(t, s.CheckPayloads())
	changes := s.transfers.conn.StatusChanged(nats.RECONNECTING, nats.CONNECTED)
	link.refuses.Store(true)
	_ = link.latest.Load().Close()
	if <-changes; s.CheckPayloads() == nil || !s.Connected() {
		t.Errorf("the check gives %v, and the first connection is up: %v", s.CheckPayloads(), s.Connected())
	}
	link.refuses.Store(false)
	<-changes
	check(t, s.CheckPayloads())
}

func TestPayloadsLeaveNothingBehind(t *testing.T) {
	healthy, s, link := openFaulty(t)
	for id := range uint64(2) {
		check(t, healthy.Archive(t.Context(), largeRecord(id)))
	}
	held := func() jetstream.StreamState { return must(healthy.stateOf(t.Context(), payloadsStream)) }
	both := held()
	check(t, healthy.DeleteArchived(t.Context(), must(healthy.Archived(t.Context(), 0, false))))

	conn := link.latest.Load()
	conn.left.Store(3 * windowBytes / 2)
	ctx, crash := context.WithCancel(t.Context())
	go func() { <-conn.silent; crash() }()
	if s.Archive(ctx, largeRecord(2)) == nil {
		t.Fatal("the upload was not cut off")
	}
	before := held()
	if check(t, healthy.Tidy(t.Context())); held().Msgs < before.Msgs {
		t.Error("an upload that may still go on has lost its chunks")
	}
	check(t, healthy.tidy(t.Context(), time.Now().Add(2*orphanAge)))
	if left := held(); left.Msgs != both.Msgs/2 {
		t.Errorf("%d messages of %d bytes are left, and one object has %d", left.Msgs, left.Bytes, both.Msgs/2)
	}
	if stored := must(healthy.Archived(t.Context(), 1, true)); len(stored.Journal) != 3*windowBytes {
		t.Errorf("the other execution has %d bytes", len(stored.Journal))
	}
}

// A replica that lags lists too few objects.
func TestAnObjectThatIsMissingFromTheListKeepsItsChunks(t *testing.T) {
	s := open(t)
	check(t, s.Archive(t.Context(), largeRecord(1)))
	check(t, s.removeRemains(t.Context(), nil, time.Now().Add(2*orphanAge)))
	if stored := must(s.Archived(t.Context(), 1, true)); len(stored.Journal) != 3*windowBytes {
		t.Errorf("the execution has %d bytes", len(stored.Journal))
	}
}
