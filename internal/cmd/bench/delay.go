package main

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"time"
)

// withSlowDisk has strace hold each of a command's syncs for the rig's delay. No other system call is touched.
func (r *rig) withSlowDisk(command []string) []string {
	if r.delay == 0 {
		return command
	}
	// With -D the command stays the process that is started and killed.
	return append([]string{
		"strace", "-D", "-f", "--seccomp-bpf", "-o", "/dev/null", "-e", "trace=fsync,fdatasync", "-e", "signal=none",
		"-e", fmt.Sprintf("inject=fsync,fdatasync:delay_exit=%d", r.delay.Microseconds()),
	}, command...)
}

// overSlowLink returns an address that leads to another, and adds the rig's delay to each round trip.
func (r *rig) overSlowLink(address string) string {
	if r.delay == 0 {
		return address
	}
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	r.links = append(r.links, listener)
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			go relay(near, address, r.delay)
		}
	}()
	return listener.Addr().String()
}

// relay puts the whole delay on the way back. Like a long wire, it holds each piece without holding up the next.
func relay(near net.Conn, address string, delay time.Duration) {
	defer near.Close()
	far, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	go func() {
		defer far.Close()
		_, _ = io.Copy(far, near)
	}()
	wire := make(chan piece, 4096)
	go func() {
		defer close(wire)
		buffer := make([]byte, 256<<10)
		for n, err := far.Read(buffer); err == nil; n, err = far.Read(buffer) {
			wire <- piece{bytes.Clone(buffer[:n]), time.Now().Add(delay)}
		}
	}()
	for p := range wire {
		time.Sleep(time.Until(p.due))
		_, _ = near.Write(p.data) // a failure also ends the copy in the other direction
	}
}

type piece struct {
	data []byte
	due  time.Time
}
