package sandbox

import (
	"context"
	"errors"
	"runtime/debug"
	"time"

	"modernc.org/libc"
	lib "modernc.org/libquickjs"
)

// The errors of a broken limit.
var (
	ErrMemory = errors.New("out of memory")
	ErrTime   = errors.New("out of time")
	ErrStack  = errors.New("out of stack")
)

const (
	// MaxCalls is how deeply calls may nest.
	MaxCalls = 10_000
	// pollEvery counts calls and backward jumps between two checks of the limits.
	pollEvery = 500
	// engineStack is where the engine throws an error that scripts can catch.
	// It is far enough above MaxCalls for a poll to come first.
	engineStack = MaxCalls + 8*pollEvery
	// allocationsPerPoll makes built-ins that only allocate check the limits too.
	allocationsPerPoll = 64
)

// Limits bound the calls that follow. The zero value bounds only the stack.
type Limits struct {
	Ctx      context.Context
	Deadline time.Time
	Bytes    int
	Share    Share
}

// abort is the panic that carries an error out through the engine.
type abort struct{ err error }

func (m *Machine) stop(err error) {
	m.broken = true
	panic(abort{err})
}

// guard runs engine code, and turns an abort into an error and a broken machine.
func (m *Machine) guard(run func() error) (err error) {
	switch {
	case m.broken:
		return errors.New("the JavaScript sandbox was used after it was stopped")
	case m.guarded:
		return run()
	}
	m.guarded = true
	m.heap.watchdog.start(m.Limits)
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	finished := false
	defer func() {
		revoked := m.heap.watchdog.finish()
		m.guarded, m.broken = false, !finished || revoked != nil
		thrown := recover()
		m.exitIfCorrupt(thrown)
		switch stopped, isAbort := thrown.(abort); {
		case isAbort:
			err = stopped.err
		case revoked != nil:
			err = revoked
		case thrown != nil:
			panic(thrown)
		}
	}()
	err = run()
	finished = true
	return err
}

// overdue returns why a call must stop now, or nil.
func (l Limits) overdue() error {
	if l.Ctx != nil && l.Ctx.Err() != nil {
		return context.Cause(l.Ctx)
	}
	if !l.Deadline.IsZero() && time.Until(l.Deadline) < 0 {
		return ErrTime
	}
	return nil
}

func (m *Machine) checkTime() {
	if err := m.Limits.overdue(); err != nil {
		m.stop(err)
	}
}

func (m *Machine) poll(tls *libc.TLS, _, _ uintptr) int32 {
	if tls.StackSlots() > MaxCalls {
		m.stop(ErrStack)
	}
	m.check(0)
	m.schedulePoll()
	return 0
}

// tick counts a step of Go's towards the next poll, as the engine counts its calls and jumps.
func (m *Machine) tick() {
	context := at[lib.TJSContext](m.context)
	if context.Finterrupt_counter--; context.Finterrupt_counter <= 0 {
		m.poll(m.tls, 0, 0)
	}
}

// affords reports whether the heap would have room for so many more bytes, and waits for them if so.
func (m *Machine) affords(bytes int) bool {
	if m.Limits.Bytes > 0 && m.used()+bytes > m.Limits.Bytes {
		return false
	}
	m.check(bytes)
	return true
}

func (m *Machine) schedulePoll() { at[lib.TJSContext](m.context).Finterrupt_counter = pollEvery }

// malloc, release and realloc are the engine's allocator. They keep the
// engine's own count of bytes, by which it times its garbage collections.
func (m *Machine) malloc(_ *libc.TLS, state uintptr, size lib.Tsize_t) uintptr {
	counts := at[lib.TJSMallocState](state)
	if limit := lib.Tsize_t(m.Limits.Bytes); limit > 0 && (size > limit || counts.Fmalloc_size+size > limit) {
		m.stop(ErrMemory)
	}
	if m.allocations++; m.allocations%allocationsPerPoll == 0 || size >= checkedFrom {
		m.check(int(size))
	}
	block := m.heap.allocate(uintptr(max(size, 1)))
	if block == 0 {
		m.stop(ErrMemory)
	}
	counts.Fmalloc_size += lib.Tsize_t(m.heap.sizeOf(block))
	return block
}

func (m *Machine) release(_ *libc.TLS, state, block uintptr) {
	if block != 0 {
		at[lib.TJSMallocState](state).Fmalloc_size -= lib.Tsize_t(m.heap.sizeOf(block))
		m.heap.free(block)
	}
}

func (m *Machine) realloc(tls *libc.TLS, state, block uintptr, size lib.Tsize_t) uintptr {
	if size == 0 {
		m.release(tls, state, block)
		return 0
	}
	if block == 0 {
		return m.malloc(tls, state, size)
	}
	had := lib.Tsize_t(m.heap.sizeOf(block))
	if size <= had && size >= had/2 {
		return block
	}
	moved := m.malloc(tls, state, size)
	copy(bytesAt(moved, int(size)), bytesAt(block, int(had)))
	m.release(tls, state, block)
	return moved
}

func (m *Machine) usableSize(_ *libc.TLS, block uintptr) lib.Tsize_t {
	if block == 0 {
		return 0
	}
	return lib.Tsize_t(m.heap.sizeOf(block))
}
