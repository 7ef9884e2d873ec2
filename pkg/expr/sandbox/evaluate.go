package sandbox

import lib "modernc.org/libquickjs"

// frameSize bounds a callback's arguments, variables and operands together.
const frameSize = 64

// frame is the state of the one callback that a machine is evaluating. Nothing changes meanwhile, so what it
// reads stays alive without a reference. It owns only the values that it has made.
type frame struct {
	slots [frameSize]value
	made  []value
}

var uninitialized = value{Ftag: lib.EJS_TAG_UNINITIALIZED}

func codeOf(function value) *lib.TJSFunctionBytecode {
	return at[lib.TJSFunctionBytecode](partOf[closurePart](function).code)
}

// isSmallFunction reports whether a value can be given to evaluate.
func isSmallFunction(v value) bool {
	if !hasClass(v, lib.EJS_CLASS_BYTECODE_FUNCTION) {
		return false
	}
	code := codeOf(v)
	return int(code.Farg_count)+int(code.Fvar_count)+int(code.Fstack_size) < frameSize
}

// evaluate gives the result of a call that only reads, compares and calculates, as `row => row.id === id` does.
// It gives up at anything else, such as an assignment, a loop, a getter or an exception, with nothing changed.
func (m *Machine) evaluate(function value, args ...value) (value, bool) {
	m.tick()
	code, f := codeOf(function), &m.frame
	for i := range int(code.Farg_count) {
		f.slots[i] = argument(args, i)
	}
	for i := range code.Fvar_count {
		f.slots[code.Farg_count+i] = undefined
	}
	result, ok := m.follow(code, partOf[closurePart](function).captured)
	if !ok {
		result = undefined
	}
	retain(result)
	for _, v := range f.made {
		m.free(v)
	}
	f.made = f.made[:0]
	return result, ok
}

// own keeps a new value until the evaluation ends. The engine frees sooner, so it gets the callbacks that make long texts.
func (m *Machine) own(v value, ok bool) (value, bool) {
	if !ok || v.Ftag >= 0 {
		return v, ok
	}
	m.frame.made = append(m.frame.made, v)
	return v, v.Ftag != lib.EJS_TAG_STRING || charsOf(v).length() < checkedFrom
}

func operand[T int8 | uint8 | int16 | uint16 | int32 | uint32](pc uintptr) int {
	return int(*at[T](pc))
}

func capturedValue(captured uintptr, index int) value {
	return *at[value](at[lib.TJSVarRef](*at[uintptr](captured + uintptr(index)*wordSize)).Fpvalue)
}

// follow steps through the engine's bytecode. Each case leaves a value to push, or goes on by itself.
func (m *Machine) follow(code *lib.TJSFunctionBytecode, captured uintptr) (value, bool) {
	slots := &m.frame.slots
	locals := int(code.Farg_count)
	top := locals + int(code.Fvar_count) - 1
	for pc, ok := code.Fbyte_code_buf, true; ok; {
		op := operand[uint8](pc)
		pc++
		var v value
		switch op {
		case lib.EOP_return:
			return slots[top], true
		case lib.EOP_return_undef:
			return undefined, true

		case lib.EOP_undefined:
			v = undefined
		case lib.EOP_null:
			v = null
		case lib.EOP_push_false, lib.EOP_push_true:
			v = boolean(op == lib.EOP_push_true)
		case lib.EOP_push_minus1, lib.EOP_push_0, lib.EOP_push_1, lib.EOP_push_2, lib.EOP_push_3, lib.EOP_push_4, lib.EOP_push_5, lib.EOP_push_6, lib.EOP_push_7:
			v = integer(op - lib.EOP_push_0)
		case lib.EOP_push_i8:
			v, pc = integer(operand[int8](pc)), pc+1
		case lib.EOP_push_i16:
			v, pc = integer(operand[int16](pc)), pc+2
		case lib.EOP_push_i32:
			v, pc = integer(operand[int32](pc)), pc+4
		case lib.EOP_push_const8:
			v, pc = *at[value](code.Fcpool + uintptr(operand[uint8](pc))*valueSize), pc+1
		case lib.EOP_push_empty_string:
			v = m.atomValue(lib.EJS_ATOM_empty_string)
		case lib.EOP_push_atom_value:
			key := *at[lib.TJSAtom](pc)
			if key&indexAtom != 0 {
				return undefined, false
			}
			v, pc = m.atomValue(key), pc+4

		case lib.EOP_get_arg0, lib.EOP_get_arg1, lib.EOP_get_arg2, lib.EOP_get_arg3:
			v = slots[op-lib.EOP_get_arg0]
		case lib.EOP_get_loc0, lib.EOP_get_loc1, lib.EOP_get_loc2, lib.EOP_get_loc3:
			v = slots[locals+op-lib.EOP_get_loc0]
		case lib.EOP_get_loc8:
			v, pc = slots[locals+operand[uint8](pc)], pc+1
		case lib.EOP_get_loc_check:
			v, pc = slots[locals+operand[uint16](pc)], pc+2
		case lib.EOP_get_var_ref0, lib.EOP_get_var_ref1, lib.EOP_get_var_ref2, lib.EOP_get_var_ref3:
			v = capturedValue(captured, op-lib.EOP_get_var_ref0)
		case lib.EOP_get_var_ref, lib.EOP_get_var_ref_check, lib.EOP_get_var:
			v, pc = capturedValue(captured, operand[uint16](pc)), pc+2
		case lib.EOP_set_loc_uninitialized:
			slots[locals+operand[uint16](pc)], pc = uninitialized, pc+2
			continue
		case lib.EOP_put_loc0, lib.EOP_put_loc1, lib.EOP_put_loc2, lib.EOP_put_loc3:
			slots[locals+op-lib.EOP_put_loc0], top = slots[top], top-1
			continue
		case lib.EOP_put_loc8:
			slots[locals+operand[uint8](pc)], top, pc = slots[top], top-1, pc+1
			continue
		case lib.EOP_set_loc0, lib.EOP_set_loc1, lib.EOP_set_loc2, lib.EOP_set_loc3:
			slots[locals+op-lib.EOP_set_loc0] = slots[top]
			continue

		case lib.EOP_dup:
			v = slots[top]
		case lib.EOP_drop:
			top--
			continue
		case lib.EOP_to_object:
			ok = isObject(slots[top])
			continue

		case lib.EOP_goto8:
			pc, ok = jump(pc, operand[int8](pc))
			continue
		case lib.EOP_goto16:
			pc, ok = jump(pc, operand[int16](pc))
			continue
		case lib.EOP_if_true8, lib.EOP_if_false8:
			distance := 1
			if m.truthy(slots[top]) == (op == lib.EOP_if_true8) {
				distance = operand[int8](pc)
			}
			pc, ok = jump(pc, distance)
			top--
			continue
		case lib.EOP_if_true, lib.EOP_if_false:
			distance := 4
			if m.truthy(slots[top]) == (op == lib.EOP_if_true) {
				distance = operand[int32](pc)
			}
			pc, ok = jump(pc, distance)
			top--
			continue

		case lib.EOP_get_field:
			v, ok = m.property(slots[top], *at[lib.TJSAtom](pc))
			top, pc = top-1, pc+4
		case lib.EOP_get_field2:
			v, ok = m.property(slots[top], *at[lib.TJSAtom](pc))
			pc += 4
		case lib.EOP_get_length:
			v, ok = m.property(slots[top], lib.EJS_ATOM_length)
			top--
		case lib.EOP_get_array_el:
			v, ok = m.element(slots[top-1], slots[top])
			top -= 2

		case lib.EOP_call1:
			v, ok = m.callHarmless(slots[top-1], undefined, slots[top:top+1])
			top -= 2
		case lib.EOP_call2:
			v, ok = m.callHarmless(slots[top-2], undefined, slots[top-1:top+1])
			top -= 3
		case lib.EOP_tail_call:
			first := top + 1 - operand[uint16](pc)
			return m.callHarmless(slots[first-1], undefined, slots[first:top+1])
		case lib.EOP_call_method, lib.EOP_tail_call_method:
			first := top + 1 - operand[uint16](pc)
			if v, ok = m.callHarmless(slots[first-1], slots[first-2], slots[first:top+1]); op == lib.EOP_tail_call_method {
				return v, ok
			}
			top, pc = first-3, pc+2

		case lib.EOP_strict_eq, lib.EOP_strict_neq:
			v, top = boolean(m.same(slots[top-1], slots[top]) == (op == lib.EOP_strict_eq)), top-2
		case lib.EOP_eq, lib.EOP_neq, lib.EOP_lt, lib.EOP_lte, lib.EOP_gt, lib.EOP_gte, lib.EOP_add, lib.EOP_sub, lib.EOP_mul, lib.EOP_div, lib.EOP_mod:
			v, ok = m.binary(op, slots[top-1], slots[top])
			top -= 2
		case lib.EOP_lnot, lib.EOP_neg, lib.EOP_typeof, lib.EOP_is_undefined_or_null, lib.EOP_is_undefined, lib.EOP_is_null, lib.EOP_typeof_is_undefined:
			v, ok = m.unary(op, slots[top])
			top--
		default:
			return undefined, false
		}
		top++
		slots[top], ok = v, ok && v.Ftag != lib.EJS_TAG_UNINITIALIZED
	}
	return undefined, false
}

// jump goes only forward, so that an evaluation ends.
func jump(pc uintptr, distance int) (uintptr, bool) { return pc + uintptr(distance), distance > 0 }
