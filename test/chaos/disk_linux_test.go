package chaos

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/belay-engine/belay/internal/fleet"
	"github.com/belay-engine/belay/internal/testbed"
)

// disk is a folder whose writes can be made to fail. It is a small file system
// where the test may mount one, and otherwise a limit on its user's file sizes.
type disk struct {
	*rig
	dir     string
	mounted bool
}

func (r *rig) newDisk(name string, mount bool) disk {
	d := disk{rig: r, dir: r.fleet.DataDir(name)}
	r.must(os.MkdirAll(d.dir, 0o700))
	if d.mounted = mount && syscall.Mount("tmpfs", d.dir, "tmpfs", 0, "size=128m") == nil; d.mounted {
		r.Cleanup(func() {
			kill(r.fleet.Processes...)
			r.must(syscall.Unmount(d.dir, syscall.MNT_DETACH))
		})
	}
	r.Logf("a file system of its own: %v", d.mounted)
	return d
}

func (d disk) fill(user *fleet.Process) (free func()) {
	if !d.mounted {
		return d.limitFiles(user)
	}
	filler, err := os.Create(filepath.Join(d.dir, "filler"))
	d.must(err)
	defer filler.Close()
	if _, err := filler.Write(make([]byte, 129<<20)); !errors.Is(err, syscall.ENOSPC) {
		d.Fatalf("filling the disk: %v", err)
	}
	return func() { d.must(os.Remove(filler.Name())) }
}

func (d disk) limitFiles(user *fleet.Process) (lift func()) {
	text, err := os.ReadFile(user.PidFile())
	d.must(err)
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	d.must(err)
	var before unix.Rlimit
	d.must(unix.Prlimit(pid, unix.RLIMIT_FSIZE, nil, &before))
	d.must(unix.Prlimit(pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Max: before.Max}, nil))
	exited := user.Exited()
	return func() {
		select {
		case <-exited:
		default:
			d.must(unix.Prlimit(pid, unix.RLIMIT_FSIZE, &before, nil))
		}
	}
}

func TestServeRecoversFromAFullDisk(t *testing.T) {
	t.Parallel()
	for name, mount := range map[string]bool{"space runs out": true, "writes fail unannounced": false} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			d := r.newDisk("data", mount)
			serve := r.addServe(d.dir)
			l := r.startLoad("onReceived")
			free := d.fill(serve)
			r.wantOutage(serve)
			free()
			l.audit(doubts)
		})
	}
}

// Redis exits when it cannot sync, and whatever runs it starts it again.
func TestRedisRunsOutOfDisk(t *testing.T) {
	r := newRig(t)
	d := r.newDisk("redis", true)
	r.addNATS()
	r.addRedis()
	r.addBelay(1, 2)
	l := r.startLoad("onReceived")
	free := d.fill(r.redis)
	r.wantOutage(r.schedulers[0], r.workers[0])
	r.redis.Kill()
	free()
	r.start(r.redis)
	l.audit(doubts)
}

// NATS stays up but never writes again. Its health check says so, and whatever watches that restarts it.
func TestNATSRunsOutOfDisk(t *testing.T) {
	r := newRig(t)
	d := r.newDisk("nats", true)
	monitor, err := r.fleet.Address()
	r.must(err)
	r.addNATS("http: " + monitor)
	r.addRedis()
	r.addBelay(1, 2)
	l := r.startLoad("onReceived")
	free := d.fill(r.nats)
	r.wantOutage(r.schedulers[0])
	testbed.Eventually(t, "NATS to fail its health check", func() bool {
		return r.api.Send(http.MethodGet, "http://"+monitor+"/healthz", "").Status != http.StatusOK
	})
	free()
	r.must(r.nats.Stop())
	r.start(r.nats)
	l.audit(doubts)
}
