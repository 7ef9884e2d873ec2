package chaos

import (
	"io"
	"net"
	"strings"
	"sync"
	"testing"

	"github.com/belay-engine/belay/internal/fleet"
	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/testbed"
)

func (r *rig) awaitReplica(server *fleet.Process) {
	client := r.redisClient(server)
	testbed.Eventually(r, server.Name+" to follow its master", func() bool {
		return strings.Contains(client.Info(r.Context(), "replication").Val(), "master_link_status:up")
	})
}

const syncAtOnce = "repl-diskless-sync-delay 0"

// forwarder stands for a process's view of which server is the master.
type forwarder struct {
	net.Listener
	mu     sync.Mutex
	target string
	open   []net.Conn
}

func (r *rig) forwardTo(server *fleet.Process) *forwarder {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	r.must(err)
	f := &forwarder{Listener: listener, target: server.Address}
	r.Cleanup(func() { _ = listener.Close() })
	go func() {
		for client, err := f.Accept(); err == nil; client, err = f.Accept() {
			f.join(client)
		}
	}()
	return f
}

func (f *forwarder) join(client net.Conn) {
	f.mu.Lock()
	defer f.mu.Unlock()
	server, err := net.Dial("tcp", f.target)
	if err != nil {
		_ = client.Close()
		return
	}
	f.open = append(f.open, client)
	for to, from := range map[net.Conn]net.Conn{client: server, server: client} {
		go func() {
			_, _ = io.Copy(to, from)
			_ = to.Close()
		}()
	}
}

func (f *forwarder) switchTo(server *fleet.Process) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, client := range f.open {
		_ = client.Close()
	}
	f.target, f.open = server.Address, nil
}

func TestAWorkerGoesOnWritingToAFormerMaster(t *testing.T) {
	r := newRig(t)
	r.addNATS()
	r.addRedis(syncAtOnce)
	replica := r.described(r.fleet.Redis("replica", "replicaof 127.0.0.1 "+fleet.Port(r.redis.Address), syncAtOnce))
	r.start(replica)
	r.awaitReplica(replica)
	schedulerView, workerView := r.forwardTo(r.redis), r.forwardTo(r.redis)
	r.env = append(r.env, "BELAY_REDIS_URL=redis://"+schedulerView.Addr().String())
	r.addBelay(1, 0)
	r.env = append(r.env, "BELAY_REDIS_URL=redis://"+workerView.Addr().String())
	r.addBelay(0, 1)
	r.deploy("park", "onReceived", r.write("before"), sketch.Wait("Wait", 3600))
	r.deploy("order", "onReceived", r.write("reserve").Retrying(2, 100), r.write("charge").Retrying(2, 100))
	r.awaitMark()

	r.must(r.redisClient(replica).Do(t.Context(), "replicaof", "no", "one").Err())
	schedulerView.switchTo(replica)
	testbed.Eventually(t, "the scheduler to recover the new master", func() bool {
		return strings.Contains(r.schedulers[0].LogTail(), "may have lost writes")
	})
	parked := r.trigger("park", "")
	r.awaitCalls("before", 1)
	r.awaitIdle()
	release := r.hold("charge")
	running := r.trigger("order", "")
	r.awaitCalls("charge", 1)

	workerView.switchTo(replica)
	release()
	r.wantReported(parked, "state_lost")
	r.wantReported(running, "state_lost")
	r.wantCalls(running, "reserve", 1)
	r.wantCalls(running, "charge", 1)
}
