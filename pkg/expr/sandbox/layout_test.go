package sandbox

import (
	"reflect"
	"testing"

	lib "modernc.org/libquickjs"
)

// The tests below find what has moved. Only a reader of the engine can tell whether a field has a new meaning.
func TestLayoutWasCheckedAgainstThisEngine(t *testing.T) {
	if lib.MCONFIG_VERSION != "2026-06-04" {
		t.Fatalf("QuickJS is now release %s. Check layout.go and chars.go against its source, run the shortcuts' tests with -seeds 20000, and then name it here.", lib.MCONFIG_VERSION)
	}
}

func TestPartsLieWhereTheEngineHasThem(t *testing.T) {
	var object lib.TJSObject
	for ours, theirs := range map[reflect.Type]struct {
		union  any
		fields []string
	}{
		reflect.TypeFor[arrayPart]():   {object.Fu.Farray, []string{"Fu1", "Fu", "Fcount"}},
		reflect.TypeFor[builtInPart](): {object.Fu.Fcfunc, []string{"Frealm", "Fc_function", "Flength", "Fcproto", "Fmagic"}},
		reflect.TypeFor[closurePart](): {object.Fu.Ffunc1, []string{"Ffunction_bytecode", "Fvar_refs"}},
	} {
		for i, name := range theirs.fields {
			field, found := reflect.TypeOf(theirs.union).Elem().FieldByName(name)
			if mine := ours.Field(i); !found || field.Offset != mine.Offset {
				t.Errorf("%s.%s is at %d, and the engine's %s is at %d (found: %t)", ours, mine.Name, mine.Offset, name, field.Offset, found)
			}
		}
	}
}

// made returns the value of an expression. The machine's end frees it.
func made(t *testing.T, m *Machine, source string) value {
	code, err := m.Compile("made", "("+source+")")
	if err != nil {
		t.Fatal(err)
	}
	return m.run(code)
}

func TestFlagsMeanWhatTheEngineMeans(t *testing.T) {
	m := trialMachine(t)
	for source, want := range map[string]uint8{
		`{}`:                           objectExtensible,
		`Object.preventExtensions({})`: 0,
		`[1]`:                          objectExtensible | objectExotic | objectFastArray,
		`[1, , 2]`:                     objectExtensible | objectExotic,
		`new Proxy({}, {})`:            objectExtensible | objectExotic,
	} {
		if got := objectOf(made(t, m, source)).F__ccgo16; got != want {
			t.Errorf("%s has the flags %08b, not %08b", source, got, want)
		}
	}
	properties := shapeOf(made(t, m, `{7: 1, get a() {}, [Symbol()]: 2}`)).properties()
	switch {
	case len(properties) != 3 || properties[0].Fatom != indexAtom|7:
		t.Errorf("the properties are %v", properties)
	case flagsOf(properties[0]) != lib.MJS_PROP_C_W_E || flagsOf(properties[1])&lib.MJS_PROP_TMASK != lib.MJS_PROP_GETSET:
		t.Errorf("the properties' flags are %b and %b", flagsOf(properties[0]), flagsOf(properties[1]))
	case m.atomValue(properties[1].Fatom).Ftag != lib.EJS_TAG_STRING || m.atomValue(properties[2].Fatom).Ftag != lib.EJS_TAG_SYMBOL:
		t.Error("keys and symbols are not told apart")
	}
}

// A field that the engine gains, and sets in each new value, shows as a difference here.
func TestNewValuesAreLikeTheEngines(t *testing.T) {
	m := trialMachine(t)
	plain := lib.XJS_NewObject(m.tls, m.context)
	for name, pair := range map[string][2]value{
		"object": {m.newObject(shapeOf(plain), lib.EJS_CLASS_OBJECT, 0), plain},
		"array":  {m.newArray(0), lib.XJS_NewArray(m.tls, m.context)},
	} {
		var objects [2]lib.TJSObject
		for i, v := range pair {
			objects[i] = *objectOf(v)
			objects[i].Fheader, objects[i].Fprop, objects[i].Fu = lib.TJSGCObjectHeader{}, 0, lib.TJSObject{}.Fu
			objects[i].F__ccgo17 &= 1 // the other bits are padding
		}
		ours, theirs := blockHeader(address(pair[0])), blockHeader(address(pair[1]))
		if objects[0] != objects[1] || ours.Fref_count != theirs.Fref_count || ours.F__ccgo3 != theirs.F__ccgo3 {
			t.Errorf("a new %s is %+v %+v, and the engine's is %+v %+v", name, *ours, objects[0], *theirs, objects[1])
		}
	}
	for _, text := range []string{"ab", "aé", "a€"} {
		theirs := lib.XJS_NewStringLen(m.tls, m.context, m.stage(text), lib.Tsize_t(len(text)))
		ours := m.stringOf(charsOf(theirs))
		if *at[lib.TJSString](address(ours)) != *at[lib.TJSString](address(theirs)) || charsOf(ours).String() != text {
			t.Errorf("the string %q differs from the engine's", text)
		}
	}
}
