package fleet

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"syscall"
	"time"
)

// readyWithin allows for a slow, busy machine.
const readyWithin = 90 * time.Second

// Process is a server that can be started many times, on one address and with one log.
type Process struct {
	Name, Address string
	// Command and Env may be changed between runs. Nothing is inherited from this process's environment.
	Command, Env []string
	// files is the path of the log and the pid file, without their extensions.
	files string
	ready func(address string) bool
	// account, if set, is who runs it.
	account *syscall.Credential

	mu     sync.Mutex
	latest *run
}

// run is one life of a process.
type run struct {
	process *os.Process
	// exited is closed once err is set.
	exited chan struct{}
	err    error
}

// Start launches the process and returns once it is ready.
func (p *Process) Start() error {
	if err := p.Launch(); err != nil {
		return err
	}
	return p.AwaitReady()
}

// Launch starts the process in a group of its own, so that a terminal's Ctrl-C does not reach it.
func (p *Process) Launch() error {
	log, err := os.OpenFile(p.LogFile(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	command := exec.Command(p.Command[0], p.Command[1:]...)
	command.Env, command.Stdout, command.Stderr = append([]string{}, p.Env...), log, log
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Credential: p.account}
	if err := command.Start(); err != nil {
		return fmt.Errorf("starting %s: %w", p.Name, err)
	}
	pid := strconv.Itoa(command.Process.Pid)
	untie, err := tie(pid)
	if err != nil {
		return errors.Join(err, command.Process.Kill(), command.Wait())
	}
	err = os.WriteFile(p.PidFile(), []byte(pid+"\n"), 0o600)
	r := &run{process: command.Process, exited: make(chan struct{})}
	go func() {
		r.err = command.Wait()
		untie()
		_ = os.Remove(p.PidFile()) // a stale pid could soon be another process's
		close(r.exited)
	}()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.latest = r
	return err
}

// tie has a process group killed when this process dies, however it dies: a
// shell waits on a pipe that only this process holds open.
func tie(group string) (untie func(), err error) {
	watcher := exec.Command("/bin/sh", "-c", `read -r _; kill -s KILL -- "-$0"`, group)
	watcher.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if _, err := watcher.StdinPipe(); err != nil {
		return nil, err
	}
	return func() { _, _ = watcher.Process.Kill(), watcher.Wait() }, watcher.Start()
}

func (p *Process) current() *run {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.latest
}

// Ready reports whether the process takes work now.
func (p *Process) Ready() bool { return p.ready(p.Address) }

// AwaitReady fails if the process exits first, or takes too long.
func (p *Process) AwaitReady() error {
	late := time.After(readyWithin)
	for !p.Ready() {
		select {
		case <-p.Exited():
			return fmt.Errorf("%s exited (%w):\n%s", p.Name, p.Wait(), p.LogTail())
		case <-late:
			return fmt.Errorf("%s was not ready within %v:\n%s", p.Name, readyWithin, p.LogTail())
		case <-time.After(20 * time.Millisecond):
		}
	}
	return nil
}

// Exited is closed when the latest run has ended.
func (p *Process) Exited() <-chan struct{} { return p.current().exited }

// Wait returns how the latest run ended, once it has.
func (p *Process) Wait() error {
	r := p.current()
	<-r.exited
	return r.err
}

// Signal does nothing to a process that is not running.
func (p *Process) Signal(signal syscall.Signal) { _ = p.current().process.Signal(signal) }

// Kill is kill -9, and returns once the process is gone.
func (p *Process) Kill() {
	if p.current() != nil {
		p.Signal(syscall.SIGKILL)
		<-p.Exited()
	}
}

// Stop sends SIGTERM and returns how the process ended.
func (p *Process) Stop() error {
	p.Signal(syscall.SIGTERM)
	p.Signal(syscall.SIGCONT)
	return p.Wait()
}

// PidFile holds the process's id while it runs.
func (p *Process) PidFile() string { return p.files + ".pid" }

// LogFile holds the output of all its runs.
func (p *Process) LogFile() string { return p.files + ".log" }

// LogTail returns the end of that output.
func (p *Process) LogTail() string {
	log, _ := os.ReadFile(p.LogFile()) // a process that never ran has said nothing
	return string(log[max(len(log)-3000, 0):])
}

func listens(address string) bool {
	conn, err := net.DialTimeout("tcp", address, time.Second)
	return err == nil && conn.Close() == nil
}

func passesReadiness(address string) bool {
	client := http.Client{Timeout: 5 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := client.Get("http://" + address + "/healthz/readiness")
	return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
}
