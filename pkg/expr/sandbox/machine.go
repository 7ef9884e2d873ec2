package sandbox

import (
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"modernc.org/libc"
	lib "modernc.org/libquickjs"

	"github.com/belay-engine/belay/pkg/model/item"
)

// A run first collects cycles once it has allocated firstCollection, and a collectedShare-th of its limit. Most never do.
const (
	firstCollection = 2 << 20
	collectedShare  = 16
)

// Function is Go that JavaScript calls. A Uint8Array arrives as a String of
// its bytes. An error stops the script at once; return Throw for an exception.
type Function func(args []item.Value) (Input, error)

// Machine is one JavaScript engine. It is not safe for concurrent use, and a
// Function must not call back into it, except to Compile.
type Machine struct {
	Limits Limits
	// Collate orders two texts as localeCompare does without a locale. It must not keep them.
	Collate func(a, b string) int

	roots
	heap        heap
	tls         *libc.TLS
	broken      bool
	guarded     bool
	allocations int
	baseline    int

	resolve   func(name string) Function
	functions []Function
	numbers   map[string]int32
	// deferred holds the values that JavaScript has a handle to.
	deferred []item.Value
	// callbacks keeps alive the closures whose addresses the engine holds.
	callbacks []any
	allocator lib.TJSMallocFunctions
	onPoll    uintptr
	onCall    uintptr
	onReject  uintptr
	onBuiltIn uintptr

	builtIns builtIns
	// engineCall calls a built-in's own code, and speciesGetter is the code of one that shortcuts check for.
	engineCall    classCall
	speciesGetter uintptr
	records       records
	builder       builder
	frame         frame
	digits        [32]byte
}

// roots are the ways into a heap.
type roots struct {
	runtime, context uintptr
	kernel           value
}

// Image is a saved heap. It holds addresses, so it fits only the machine that made it.
type Image struct {
	roots   roots
	layout  layout
	content []byte
}

// Exception is an exception that nothing caught, as the kernel describes it.
type Exception struct{ Value item.Value }

func (e *Exception) Error() string { return "uncaught exception: " + item.JSON(e.Value) }

// New returns a machine that must be booted. Resolve finds a Function by name, or gives nil.
func New(shelf *Shelf, resolve func(name string) Function) (*Machine, error) {
	m := &Machine{resolve: resolve, numbers: map[string]int32{}}
	if err := m.heap.open(shelf); err != nil {
		return nil, fmt.Errorf("reserving memory for JavaScript: %w", err)
	}
	m.tls = libc.NewTLS()
	m.allocator = lib.TJSMallocFunctions{
		Fjs_malloc:             callback(m, m.malloc),
		Fjs_free:               callback(m, m.release),
		Fjs_realloc:            callback(m, m.realloc),
		Fjs_malloc_usable_size: callback(m, m.usableSize),
	}
	m.onPoll, m.onCall, m.onReject = callback(m, m.poll), callback(m, m.dispatch), callback(m, m.trackRejection)
	m.onBuiltIn = callback(m, m.callBuiltIn)
	return m, nil
}

// callback returns a Go function as the engine's function pointers have it.
func callback[F any](m *Machine, function F) uintptr {
	m.callbacks = append(m.callbacks, function)
	return *(*uintptr)(unsafe.Pointer(&function))
}

// Close frees the machine's memory.
func (m *Machine) Close() {
	m.heap.close()
	m.tls.Close()
	m.broken = true
}

// Broken reports whether a call was stopped midway, after which only Close works.
func (m *Machine) Broken() bool { return m.broken }

// Boot starts a new engine in an empty heap, and runs the kernel's program in it.
func (m *Machine) Boot(kernel func() (Bytecode, error)) error {
	return m.guard(func() error {
		m.heap.clear()
		m.deferred, m.kernel = nil, undefined
		clear(m.records.models[:])
		const size = int(unsafe.Sizeof(m.allocator))
		allocator := m.tls.Alloc(size)
		defer m.tls.Free(size)
		*at[lib.TJSMallocFunctions](allocator) = m.allocator
		m.runtime = lib.XJS_NewRuntime2(m.tls, allocator, 0)
		lib.XJS_SetMaxStackSize(m.tls, m.runtime, engineStack)
		m.context = lib.XJS_NewContext(m.tls, m.runtime)
		lib.XJS_SetInterruptHandler(m.tls, m.runtime, m.onPoll, 0)
		lib.XJS_SetHostPromiseRejectionTracker(m.tls, m.runtime, m.onReject, 0)
		m.installShortcuts()

		program, err := kernel()
		if err != nil {
			return err
		}
		start := m.run(program)
		m.kernel = m.apply(start, undefined, m.newFunction(nativeNumber), m.newFunction(expandNumber))
		if isException(m.kernel) {
			return fmt.Errorf("starting JavaScript: %s", m.exceptionText())
		}
		return nil
	})
}

// Save returns an image of the heap. It follows Boot and the calls that set the machine up.
func (m *Machine) Save() (*Image, error) {
	err := m.guard(func() error {
		m.forgetModels()
		lib.XJS_RunGC(m.tls, m.runtime)
		lib.XJS_SetGCThreshold(m.tls, m.runtime, lib.Tsize_t(m.used()+firstCollection))
		m.schedulePoll()
		if m.heap.spilled || len(m.deferred) > 0 {
			return errors.New("the JavaScript libraries do not fit in an image")
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return &Image{m.roots, m.heap.layout, slices.Clone(m.heap.content())}, nil
}

// Restore puts the machine back as it was when it saved the image.
func (m *Machine) Restore(image *Image) {
	m.heap.restore(&image.layout, image.content)
	m.roots, m.deferred = image.roots, nil
	clear(m.records.models[:])
	m.baseline = m.used()
}

// Shed frees what the machine has gained since it was restored. Restore or Boot must follow.
func (m *Machine) Shed() {
	m.heap.dropSpill()
	m.deferred = nil
}

// Growth is how many bytes the heap has gained since Restore.
func (m *Machine) Growth() int {
	if m.broken {
		return 0
	}
	return m.used() - m.baseline
}

func (m *Machine) used() int {
	return int(at[lib.TJSRuntime](m.runtime).Fmalloc_ctx.Fmalloc_state.Fmalloc_size)
}

// Call invokes a method of the kernel. What it returns leaves as JSON would
// have it, except that undefined and numbers stay as they are at the top.
func (m *Machine) Call(method string, args ...Input) (result item.Value, err error) {
	err = m.guard(func() error {
		m.check(0)
		threshold := &at[lib.TJSRuntime](m.runtime).Fmalloc_gc_threshold
		*threshold = max(*threshold, lib.Tsize_t(m.baseline+m.Limits.Bytes/collectedShare))
		values := make([]value, len(args))
		for i, arg := range args {
			values[i] = m.input(arg)
		}
		var ok bool
		if result, ok = m.take(m.invoke(method, values...)); !ok {
			return m.uncaught()
		}
		return nil
	})
	return result, err
}

// RunJobs runs promise callbacks until none is left.
func (m *Machine) RunJobs() error {
	return m.guard(func() error {
		for {
			switch state := lib.XJS_ExecutePendingJob(m.tls, m.runtime, 0); {
			case state == 0:
				return nil
			case state < 0:
				return m.uncaught()
			}
		}
	})
}

func (m *Machine) uncaught() error {
	described, ok := m.take(m.invoke("describe", lib.XJS_GetException(m.tls, m.context)))
	if !ok {
		described = item.NewObject(1).SetText("message", m.exceptionText())
	}
	return &Exception{described}
}

func (m *Machine) exceptionText() string {
	exception := lib.XJS_GetException(m.tls, m.context)
	defer m.free(exception)
	text, _ := m.text(exception)
	return text
}

// invoke calls a method of the kernel, and frees the arguments.
func (m *Machine) invoke(method string, args ...value) value {
	key := m.atom(method)
	function := m.get(m.kernel, key)
	lib.XJS_FreeAtom(m.tls, m.context, key)
	return m.apply(function, m.kernel, args...)
}

// apply calls a function, and frees it and the arguments.
func (m *Machine) apply(function, this value, args ...value) value {
	size := (len(args) + 1) * int(unsafe.Sizeof(function))
	argv := m.tls.Alloc(size)
	defer m.tls.Free(size)
	copy(unsafe.Slice(at[value](argv), len(args)), args)
	result := exception
	if !isException(function) && !slices.ContainsFunc(args, isException) {
		result = lib.XJS_Call(m.tls, m.context, function, this, int32(len(args)), argv)
	}
	for _, arg := range args {
		m.free(arg)
	}
	m.free(function)
	return result
}
