package sandbox

import (
	"fmt"
	"unsafe"

	"modernc.org/libc"
	lib "modernc.org/libquickjs"

	"github.com/belay-engine/belay/pkg/model/item"
)

// The machine's own functions have numbers below those of the Functions.
const (
	nativeNumber = -1 - iota
	expandNumber
	sortNumber
	collateNumber
)

func (m *Machine) newFunction(number int32) value {
	return lib.XJS_NewCFunction2(m.tls, m.context, m.onCall, 0, 0, lib.EJS_CFUNC_generic_magic, number)
}

// dispatch is every call from JavaScript to Go.
func (m *Machine) dispatch(_ *libc.TLS, _ uintptr, this value, argc int32, argv uintptr, number int32) value {
	given := unsafe.Slice(at[value](argv), argc)
	switch number {
	case sortNumber:
		return m.sorted(argument(given, 0), argument(given, 1))
	case collateNumber: // its shortcut has given up
		return m.invoke("localeCompare", retain(this), retain(argument(given, 0)), retain(argument(given, 1)), retain(argument(given, 2)))
	}
	args := make([]item.Value, argc)
	for i, arg := range given {
		var ok bool
		if args[i], ok = m.argument(arg); !ok {
			return exception
		}
	}
	switch number {
	case nativeNumber:
		return m.native(item.Text(args[0]))
	case expandNumber:
		return m.data(m.deferred[int(args[0].(item.Number))], true)
	}
	result, err := m.functions[number](args)
	if err != nil {
		m.stop(err)
	}
	m.check(0)
	return m.input(result)
}

// native numbers a Function for the machine's life, so that every image agrees on it.
func (m *Machine) native(name string) value {
	switch name {
	case "sorted":
		return m.newFunction(sortNumber)
	case "localeCompare":
		function := m.newFunction(collateNumber)
		m.builtIns.add(function).shortcut = onString(collate)
		return function
	}
	number, known := m.numbers[name]
	if !known {
		function := m.resolve(name)
		if function == nil {
			m.stop(fmt.Errorf("there is no host function %q", name))
		}
		number = int32(len(m.functions))
		m.functions, m.numbers[name] = append(m.functions, function), number
	}
	return m.newFunction(number)
}

func (m *Machine) argument(v value) (item.Value, bool) {
	if !hasClass(v, lib.EJS_CLASS_UINT8_ARRAY) {
		return m.take(retain(v))
	}
	out := m.tls.Alloc(3 * wordSize)
	defer m.tls.Free(3 * wordSize)
	buffer := lib.XJS_GetTypedArrayBuffer(m.tls, m.context, v, out, out+wordSize, 0)
	if isException(buffer) {
		return nil, false
	}
	defer m.free(buffer)
	start := lib.XJS_GetArrayBuffer(m.tls, m.context, out+2*wordSize, buffer)
	if start == 0 {
		return nil, false
	}
	whole := bytesAt(start, *at[int](out + 2*wordSize))
	offset := min(*at[int](out), len(whole))
	return item.String(whole[offset:min(offset+*at[int](out + wordSize), len(whole))]), true
}

// trackRejection tells the kernel of a promise that was rejected with no handler, or has one at last.
func (m *Machine) trackRejection(_ *libc.TLS, _ uintptr, promise, reason value, handled int32, _ uintptr) {
	promise, reason = retain(promise), retain(reason)
	if isException(m.invoke("rejection", promise, reason, m.data(item.Bool(handled != 0), false))) {
		m.stop(m.uncaught())
	}
}
