package sandbox

import (
	"slices"
	"unsafe"

	lib "modernc.org/libquickjs"

	"github.com/belay-engine/belay/pkg/model/item"
)

// Bytecode is a compiled program. Any machine can run it.
type Bytecode []byte

// SyntaxError is source that does not compile.
type SyntaxError struct {
	Message string
	Line    int
}

func (e *SyntaxError) Error() string { return e.Message }

// Compile compiles a program. Its name appears in stack traces; one without a
// name keeps neither its source nor its line numbers, which makes it smaller.
func (m *Machine) Compile(name, source string) (code Bytecode, err error) {
	err = m.guard(func() error {
		if name == "" {
			lib.XJS_SetStripInfo(m.tls, m.runtime, lib.MJS_STRIP_DEBUG)
			defer lib.XJS_SetStripInfo(m.tls, m.runtime, 0)
		}
		text := m.stage(source + "\x00" + name)
		defer m.unstage(text)
		const flags = lib.MJS_EVAL_TYPE_GLOBAL | lib.MJS_EVAL_FLAG_COMPILE_ONLY
		program := lib.XJS_Eval(m.tls, m.context, text, lib.Tsize_t(len(source)), text+uintptr(len(source))+1, flags)
		if isException(program) {
			return m.syntaxError()
		}
		defer m.free(program)
		size := m.tls.Alloc(wordSize)
		defer m.tls.Free(wordSize)
		written := lib.XJS_WriteObject(m.tls, m.context, size, program, lib.MJS_WRITE_OBJ_BYTECODE)
		if written == 0 {
			return m.syntaxError()
		}
		code = slices.Clone(bytesAt(written, *at[int](size)))
		m.unstage(written)
		return nil
	})
	return code, err
}

func (m *Machine) syntaxError() error {
	thrown := lib.XJS_GetException(m.tls, m.context)
	defer m.free(thrown)
	field := func(name string) item.Value {
		key := m.atom(name)
		v, _ := m.take(m.get(thrown, key))
		lib.XJS_FreeAtom(m.tls, m.context, key)
		return v
	}
	line, _ := field("lineNumber").(item.Number)
	return &SyntaxError{Message: item.Text(field("message")), Line: int(line)}
}

// run returns the value of a program's last expression.
func (m *Machine) run(code Bytecode) value {
	staged := m.stage(unsafe.String(unsafe.SliceData(code), len(code)))
	program := lib.XJS_ReadObject(m.tls, m.context, staged, lib.Tsize_t(len(code)), lib.MJS_READ_OBJ_BYTECODE)
	m.unstage(staged)
	if isException(program) {
		return program
	}
	return lib.XJS_EvalFunction(m.tls, m.context, program)
}
