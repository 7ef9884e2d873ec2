// Package fleet runs Belay's programs and its stores as real processes on
// loopback, for `make cluster` and for tests. None outlives this process.
package fleet

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Fleet is a set of processes that keep their files in one folder. Its methods
// describe a process and leave starting it to the caller.
type Fleet struct {
	Dir       string
	Processes []*Process
	ports     []io.Closer
}

// Close kills every process.
func (f *Fleet) Close() {
	for _, p := range f.Processes {
		p.Kill()
	}
	for _, port := range f.ports {
		_ = port.Close()
	}
}

// Address returns a loopback address that stays free while its server is down.
// The port is below those that the system gives to outgoing connections, and
// holding the same port for UDP keeps other fleets from choosing it.
func (f *Fleet) Address() (address string, err error) {
	for range 100 {
		address = fmt.Sprintf("127.0.0.1:%d", 20000+rand.N(12000))
		var claim, trial io.Closer
		if claim, err = net.ListenPacket("udp", address); err != nil {
			continue
		}
		f.ports = append(f.ports, claim)
		if trial, err = net.Listen("tcp", address); err == nil {
			return address, trial.Close()
		}
	}
	return "", fmt.Errorf("finding a free port: %w", err)
}

// Port returns an address's port.
func Port(address string) string { return address[strings.LastIndexByte(address, ':')+1:] }

// DataDir is where a process of that name keeps its data.
func (f *Fleet) DataDir(name string) string { return filepath.Join(f.Dir, name) }

// add describes a process, on a free address unless one is given.
func (f *Fleet) add(name, address string, ready func(string) bool) (p *Process, err error) {
	if address == "" {
		address, err = f.Address()
	}
	p = &Process{Name: name, Address: address, files: filepath.Join(f.Dir, name), ready: ready}
	f.Processes = append(f.Processes, p)
	return p, err
}

// Belay describes a scheduler, a worker or `belay serve`. The address may be empty.
func (f *Fleet) Belay(name, address string, env []string, command ...string) (*Process, error) {
	p, err := f.add(name, address, passesReadiness)
	p.Command, p.Env = slices.Concat(command, []string{"--listen", p.Address}), env
	return p, err
}

// Program describes a process whose command the caller sets. It is ready once it listens.
func (f *Fleet) Program(name string) (*Process, error) { return f.add(name, "", listens) }

// NATS describes a nats-server that syncs every write, with further lines of configuration.
func (f *Fleet) NATS(name string, config ...string) (*Process, error) {
	p, err := f.add(name, "", listens)
	if err != nil {
		return nil, err
	}
	p.Command = []string{"nats-server", "--config", p.files + ".conf"}
	return p, f.configure(p, config,
		"server_name: "+name, "listen: "+p.Address, fmt.Sprintf("jetstream { store_dir: %q, sync_interval: always }", f.DataDir(name)))
}

// Redis describes a redis-server that syncs every write. Further lines of
// configuration override that, and @PORT@ in them is the server's port.
func (f *Fleet) Redis(name string, config ...string) (*Process, error) {
	p, err := f.add(name, "", listens)
	if err != nil {
		return nil, err
	}
	p.Command = []string{"redis-server", p.files + ".conf"}
	return p, f.configure(p, config,
		"bind 127.0.0.1", "port @PORT@", fmt.Sprintf("dir %q", f.DataDir(name)), `save ""`, "appendonly yes", "appendfsync always")
}

func (f *Fleet) configure(p *Process, further []string, lines ...string) error {
	if err := os.MkdirAll(f.DataDir(p.Name), 0o700); err != nil {
		return err
	}
	text := strings.Join(append(lines, further...), "\n") + "\n"
	return os.WriteFile(p.files+".conf", []byte(strings.ReplaceAll(text, "@PORT@", Port(p.Address))), 0o600)
}
