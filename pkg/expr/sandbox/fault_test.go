//go:build unix

package sandbox

import (
	"errors"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"modernc.org/libc"

	"github.com/belay-engine/belay/pkg/model/item"
)

const kernel = `(native) => ({
	spin() { const holes = []; holes.length = 2 ** 32 - 1; for (;;) holes.indexOf(1); },
	host() { return native("broken")(); },
})`

func booted(t *testing.T) *Machine {
	m, err := New(new(Shelf), func(string) Function {
		return func([]item.Value) (Input, error) {
			var missing *Exception
			return Data(missing.Value), nil
		}
	})
	if err == nil {
		err = m.Boot(func() (Bytecode, error) { return m.Compile("kernel", kernel) })
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(m.Close)
	return m
}

// Each case runs in a process of its own, under a recover such as the worker has around every node.
func TestOnlyAnUnintendedMemoryFaultEndsTheProcess(t *testing.T) {
	const variable = "SANDBOX_TEST_FAULT"
	cases := map[string]struct {
		status  int
		provoke func(*Machine) error
	}{
		"a wild pointer": {exitCorrupt, func(m *Machine) error {
			revoke(m.heap.base, regionSize)
			_, err := m.Call("spin")
			return err
		}},
		"a null pointer": {exitCorrupt, func(m *Machine) error {
			return m.guard(func() error {
				libc.Xstrcmp(m.tls, 0, 0)
				return nil
			})
		}},
		"the watchdog": {0, func(m *Machine) error {
			m.Limits.Deadline = time.Now().Add(200 * time.Millisecond)
			if _, err := m.Call("spin"); !errors.Is(err, ErrTime) {
				return errors.Join(errors.New("the limit did not stop the script"), err)
			}
			return nil
		}},
		"a nil pointer in Go": {0, func(m *Machine) error {
			_, err := m.Call("host")
			return errors.Join(errors.New("the function did not panic"), err)
		}},
	}
	if name := os.Getenv(variable); name != "" {
		defer func() { _ = recover() }()
		if err := cases[name].provoke(booted(t)); err != nil {
			t.Error(err)
		}
		return
	}
	for name, c := range cases {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), variable+"="+name)
		output, _ := child.CombinedOutput()
		said := strings.Contains(string(output), "memory that is not its own")
		if got := child.ProcessState.ExitCode(); got != c.status || said != (c.status != 0) {
			t.Errorf("%s gave the status %d, want %d:\n%s", name, got, c.status, output)
		}
	}
}
