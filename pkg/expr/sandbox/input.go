package sandbox

import (
	lib "modernc.org/libquickjs"

	"github.com/belay-engine/belay/pkg/model/item"
)

// deferFrom is the footprint from which a field is copied only when it is read.
const deferFrom = 4 << 10

// Input is a value on its way into JavaScript. The zero value is undefined.
type Input struct {
	kind  inputKind
	data  item.Value
	bytes string
	code  Bytecode
}

type inputKind int

const (
	dataInput inputKind = iota
	bytesInput
	programInput
	throwInput
)

// Data is a copy of a value. Large fields are copied when they are first read.
func Data(v item.Value) Input { return Input{data: v} }

// Bytes is an ArrayBuffer with a copy of raw.
func Bytes(raw string) Input { return Input{kind: bytesInput, bytes: raw} }

// Program is the value of a program's last expression.
func Program(code Bytecode) Input { return Input{kind: programInput, code: code} }

// Throw is the exception that the kernel makes of a value.
func Throw(v item.Value) Input { return Input{kind: throwInput, data: v} }

func (m *Machine) input(in Input) value {
	switch in.kind {
	case bytesInput:
		staged := m.stage(in.bytes)
		defer m.unstage(staged)
		return lib.XJS_NewArrayBufferCopy(m.tls, m.context, staged, lib.Tsize_t(len(in.bytes)))
	case programInput:
		return m.run(in.code)
	case throwInput:
		return m.throw(in.data)
	}
	return m.data(in.data, true)
}

func (m *Machine) throw(v item.Value) value {
	thrown := m.invoke("error", m.data(v, true))
	if isException(thrown) {
		return thrown
	}
	return lib.XJS_Throw(m.tls, m.context, thrown)
}

// data copies v. Once a value is known to be small, its parts need no weighing.
func (m *Machine) data(v item.Value, mayBeLarge bool) value {
	switch v := v.(type) {
	case item.Null:
		return null
	case item.Bool:
		return boolean(bool(v))
	case item.Number:
		return number(float64(v))
	case item.Integer:
		return number(float64(v.Rounded()))
	case item.String:
		return m.newString(string(v))
	case item.Array:
		array := m.newArray(len(v))
		for _, element := range v {
			m.push(array, m.data(element, mayBeLarge))
		}
		for i, element := range v {
			if integer, ok := element.(item.Integer); ok {
				m.noteDigits(array, elementPlace(i, len(v)), integer)
			}
		}
		return array
	case *item.Object:
		return m.object(v, mayBeLarge)
	}
	return undefined
}

func (m *Machine) object(source *item.Object, mayBeLarge bool) value {
	fields := m.newRecord()
	for _, field := range source.Fields() {
		switch {
		case mayBeLarge && item.Footprint(field.Value, deferFrom) > deferFrom:
			m.deferField(fields.object(), field)
		case isASCII(field.Key):
			fields.add(chars{raw: field.Key}, m.data(field.Value, false))
		default:
			lib.XJS_DefinePropertyValueValue(m.tls, m.context, fields.object(), m.newString(field.Key), m.data(field.Value, false), lib.MJS_PROP_C_W_E)
		}
		if integer, ok := field.Value.(item.Integer); ok {
			m.noteDigits(fields.object(), field.Key, integer)
		}
	}
	return fields.object()
}

func (m *Machine) deferField(object value, field item.Field) {
	handle := number(float64(len(m.deferred)))
	m.deferred = append(m.deferred, field.Value)
	if isException(m.invoke("defer", retain(object), m.newString(field.Key), handle)) {
		m.stop(m.uncaught())
	}
}
