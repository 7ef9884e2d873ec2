package streams

import (
	"net"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/belay-engine/belay/pkg/pb"
)

// stallable gives connections that hand over nothing while it is locked.
type stallable struct {
	nats.InProcessConnProvider
	sync.RWMutex
}

func (s *stallable) InProcessConn() (net.Conn, error) {
	conn, err := s.InProcessConnProvider.InProcessConn()
	return stallableConn{conn, s}, err
}

type stallableConn struct {
	net.Conn
	stall *stallable
}

func (c stallableConn) Read(into []byte) (int, error) {
	count, err := c.Conn.Read(into)
	c.stall.RLock()
	defer c.stall.RUnlock()
	return count, err
}

func TestATaskThatComesLateIsTakenByTheNextPull(t *testing.T) {
	s := open(t)
	stall := &stallable{InProcessConnProvider: s.conn.Opts.InProcessServer}
	stalling := must(Open(t.Context(), Config{Options: []nats.Option{nats.InProcessServer(stall)}}))
	defer stalling.Close()
	queue := must(stalling.Wakeups(t.Context()))
	check(t, s.Wake(t.Context(), &pb.Task{Id: 7}))

	stall.Lock()
	err := queue.Pull(t.Context(), 1, func(Delivery) { t.Error("a task came through the stall") })
	stall.Unlock()
	check(t, err)
	if late := next(t, queue)[0]; taskOf(t, late).Id != 7 || late.Count() != 1 {
		t.Errorf("the task came only with delivery %d", late.Count())
	}
}

// Otherwise each pull would ask for one more while it took the one before, and a backlog's tasks would all wait unseen.
func TestAPullThatFindsALateTaskAsksForNoOther(t *testing.T) {
	s := open(t)
	queue := must(s.Wakeups(t.Context()))
	for id := range uint64(2) {
		check(t, s.Wake(t.Context(), &pb.Task{Id: id}))
	}
	must(queue.puller.request(1))
	for pending := 0; pending == 0 && Pause(t.Context(), time.Millisecond); {
		pending, _, _ = queue.puller.inbox.Pending()
	}
	if late := next(t, queue)[0]; taskOf(t, late).Id != 0 || queue.puller.requests != 1 {
		t.Errorf("task %d came after %d requests", taskOf(t, late).Id, queue.puller.requests)
	}
}
