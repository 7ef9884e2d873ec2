package sandbox

import (
	_ "embed"
	"errors"
	"flag"
	"maps"
	"testing"
	"time"
	"unsafe"

	lib "modernc.org/libquickjs"

	"github.com/belay-engine/belay/pkg/model/item"
)

//go:embed testdata/trials.js
var trials string

var seeds = flag.Int("seeds", 250, "how many odd inputs each shortcut gets")

func trialMachine(t *testing.T) *Machine {
	m, err := New(new(Shelf), func(string) Function { return nil })
	if err == nil {
		err = m.Boot(func() (Bytecode, error) { return m.Compile("trials", trials) })
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(m.Close)
	return m
}

// plainMachine has the engine's own built-ins.
func plainMachine(t *testing.T) *Machine {
	m := trialMachine(t)
	m.builtInClass().Fcall = *(*uintptr)(unsafe.Pointer(&m.engineCall))
	return m
}

func trial(t *testing.T, m *Machine, path string, seed int) string {
	told, err := m.Call("trial", Data(item.String(path)), Data(item.Number(seed)))
	if err != nil {
		t.Fatalf("seed %d: %v", seed, err)
	}
	return item.Text(told)
}

func runSource(m *Machine, source string) (item.Value, error) {
	return m.Call("run", Data(item.String(source)))
}

// liveBlocks counts the engine's allocations, once it has collected its garbage.
func liveBlocks(m *Machine) (count int) {
	m.forgetModels()
	lib.XJS_RunGC(m.tls, m.runtime)
	const link = unsafe.Offsetof(lib.TJSMallocArena{}.Flink)
	arenas := &at[lib.TJSRuntime](m.runtime).Fmalloc_ctx.Farena_list
	for i := range arenas {
		for next := arenas[i].Fnext; at[lib.Tlist_head](next) != &arenas[i]; next = at[lib.Tlist_head](next).Fnext {
			count += int(at[lib.TJSMallocArena](next - link).Fn_used_blocks)
		}
	}
	return count
}

func TestShortcutsAgreeWithTheEngine(t *testing.T) {
	all := callbackShortcuts()
	for _, group := range shortcutsWithoutCallbacks() {
		maps.Copy(all, group)
	}
	for path, original := range all {
		t.Run(path, func(t *testing.T) {
			quick, plain := trialMachine(t), plainMachine(t)
			outcomes := map[bool]int{}
			quick.builtInAt(path).shortcut = func(m *Machine, this value, args []value) (value, bool) {
				result, ok := original(m, this, args)
				outcomes[ok]++
				return result, ok
			}
			for seed := range *seeds {
				if got, want := trial(t, quick, path, seed), trial(t, plain, path, seed); got != want {
					t.Fatalf("seed %d gives\n%.3000s\nand the engine gives\n%.3000s", seed, got, want)
				}
			}
			if outcomes[true] < *seeds/20 || outcomes[false] == 0 {
				t.Errorf("the shortcut was taken %d times and given up %d times, which tests too little", outcomes[true], outcomes[false])
			}
			before := liveBlocks(quick)
			for seed := *seeds / 2; seed < *seeds; seed++ {
				trial(t, quick, path, seed)
			}
			if after := liveBlocks(quick); after != before {
				t.Errorf("the same calls again changed the number of live blocks from %d to %d", before, after)
			}
		})
	}
}

func TestShortcutsHeedChangedBuiltIns(t *testing.T) {
	for _, source := range []string{
		`Object.prototype.toJSON = () => 1; return JSON.stringify({a: []})`,
		`Array.prototype.toJSON = () => 1; return JSON.stringify({a: []})`,
		`Object.defineProperty(Object.prototype, 'a', {set() { throw 1 }}); return JSON.parse('[{"a":1},{"a":2}]')`,
		`Array.prototype[1] = 'x'; return [[0, , 2].join(), [0, , 2].map(x => x), [[0]].map(x => x[1])]`,
		`Object.defineProperty(Array, Symbol.species, {get: () => Object}); return [1].map(x => x)`,
		`Array.prototype.constructor = {[Symbol.species]: Object}; return [1].filter(x => x)`,
		`let n = 0; String.prototype.toLowerCase = () => n++; return ['A', 'B'].map(x => x.toLowerCase())`,
		`Object.defineProperty(String.prototype, 'size', {get() { return this.length }}); return ['ab'].map(x => x.size)`,
		`const rows = JSON.parse('[{"a":1},{"a":2},{"a":3}]'); rows[1].b = 1; delete rows[2].a; Object.freeze(rows[0]);
			const next = JSON.parse('{"a":4}'); next.a++; return [rows, next]`,
		`const a = [1, 2, 3]; return a.filter(x => x > 1 && a.pop())`,
		`String.prototype[Symbol.split] = String.prototype[Symbol.replace] = () => 'own'; return ['a,b'.split(','), 'a,b'.replaceAll(',', '')]`,
		`String.prototype[Symbol.match] = true; return 'ab'.includes('a')`,
		`String.prototype.toJSON = Number.prototype.toJSON = () => 'own'; return JSON.stringify(['a', 1])`,
		`Object.defineProperty(Array.prototype, 0, {set() { throw 1 }}); return [JSON.parse('[1]'), 'a'.split(','), Object.keys({a: 1})]`,
		`const a = JSON.parse('[1]'); Object.defineProperty(Array.prototype, 1, {set() {}}); a[1] = 2; return a.length`,
		`Object.setPrototypeOf(Array.prototype, new Proxy({}, {get: (_, key) => key === 'toJSON' ? () => 1 : 2})); return [JSON.stringify([]), [[]].map(x => x.a)]`,
		`return JSON.stringify({a: JSON.rawJSON('1.0')})`,
		`class Row { #a = 1; b = 2; static read = (x) => x.#a } const rows = [new Row]; return [JSON.stringify(rows), Object.keys(rows[0]), rows.map(Row.read)]`,
		`globalThis.g = 1; const f = x => x + g; const first = [1].map(f); Object.defineProperty(globalThis, 'g', {get: () => 5}); return [first, [1].map(f)]`,
		`globalThis.g = 1; const f = x => typeof g; const first = [1].map(f); delete globalThis.g; return [first, [1].map(f)]`,
		`return [[1].map(async x => x)[0] instanceof Promise, typeof [1].map(function* (x) { return x })[0], [1].map((x, i, all, more, most = 3) => most)]`,
		`let s = 'x'.repeat(9000); s += 'é'.repeat(900); const t = s + '€'.repeat(900); const rows = [t, s]; return [rows.map(x => x.slice(-2) + (x === t)), t.length, s.length]`,
	} {
		got, err := runSource(trialMachine(t), source)
		want, wantErr := runSource(plainMachine(t), source)
		if err != nil || wantErr != nil || item.JSON(got) != item.JSON(want) {
			t.Errorf("%s\ngives %s, %v, and the engine gives %s, %v", source, item.JSON(got), err, item.JSON(want), wantErr)
		}
	}
}

func TestShortcutsKeepTheLimits(t *testing.T) {
	const doubling = `let v = LEAF; for (let i = 0; i < 60; i++) v = [v, v];`
	for source, want := range map[string]error{
		`const LEAF = 'x'.repeat(1000);` + doubling + `JSON.stringify(v)`:                      ErrMemory,
		`Array(1e4).fill('x'.repeat(1e5)).join()`:                                              ErrMemory,
		`'x'.repeat(1e5).replaceAll('x', 'y'.repeat(1e5))`:                                     ErrMemory,
		`'x'.repeat(3e6).split('')`:                                                            ErrMemory,
		`JSON.parse('[' + '{},'.repeat(1e6) + '0]')`:                                           ErrMemory,
		`const s = 'X'.repeat(5e4); Array(1e4).fill(s).map(x => x.toLowerCase())`:              ErrMemory,
		`const a = Array(1e5).fill(1); a.some(x => a.includes(2))`:                             ErrTime,
		`const a = Array(1e5).fill(1); native('sorted')(a, (x, y) => a.indexOf(2))`:            ErrTime,
		`('€'.repeat(1e6)).indexOf('€'.repeat(5e5) + 'x'); for (;;);`:                          ErrTime,
		`const f = (x) => [x].some(f); f(1)`:                                                   ErrStack,
		`const f = () => native('sorted')([1, 2], f); f()`:                                     ErrStack,
		`for (let i = 0; i < 3e5; i++) { const o = JSON.parse('{"self":0}'); o.self = o; }`:    nil,
		`for (let i = 0; i < 3e5; i++) { const a = 'a,b,c,d,e,f,g,h'.split(','); a[0] = a; } `: nil,
	} {
		m := trialMachine(t)
		if m.Limits.Bytes = 16 << 20; errors.Is(want, ErrTime) {
			m.Limits.Deadline = time.Now().Add(50 * time.Millisecond)
		}
		if _, err := runSource(m, source); !errors.Is(err, want) {
			t.Errorf("%s\ngives %v, not %v", source, err, want)
		}
	}
}

// The shapes that one use of a machine has made are gone with it.
func TestRecordsDoNotOutliveARestore(t *testing.T) {
	m := trialMachine(t)
	image, err := m.Save()
	if err != nil {
		t.Fatal(err)
	}
	for _, rows := range []string{`[{"axb":1},{"axb":2}]`, `[{"ayb":3},{"ayb":4}]`, `[{"axb":5}]`} {
		m.Restore(image)
		if got, err := runSource(m, "return JSON.parse('"+rows+"')"); err != nil || item.JSON(got) != rows {
			t.Errorf("%s came back as %s, %v", rows, item.JSON(got), err)
		}
	}
}

func TestSortedIsStableAndSurvivesItsComparator(t *testing.T) {
	const source = `const sorted = native('sorted');
	for (let length = 0; length < 300; length += 7) {
		const rows = Array.from({length}, (_, id) => ({id, rank: (id * 7919 + length) % 11}));
		const want = JSON.stringify(rows.toSorted((a, b) => a.rank - b.rank));
		let calls = 0;
		for (const compare of [(a, b) => a.rank - b.rank, (a, b) => a.rank >= b.rank ? 1 : -1, (a, b) => String(a.rank - b.rank),
				(a, b) => a.id > 40 ? [a.rank][0] - b.rank : a.rank - b.rank, (a, b) => (rows.length = 0, a.rank - b.rank)]) {
			if (JSON.stringify(sorted(rows, compare)) !== want) return compare + ' on ' + length;
		}
		try {
			sorted(Array.from({length: 200}, () => ({})), () => { if (calls++ === length) throw 'stop'; return calls % 3 - 1; });
		} catch (thrown) {
			if (thrown === 'stop' && calls === length + 1) continue;
		}
		return 'the exception at call ' + length;
	}
	return 'sorted'`
	m := trialMachine(t)
	var live [2]int
	for round := range live {
		if got, err := runSource(m, source); err != nil || got != item.String("sorted") {
			t.Fatalf("wrong: %v, %v", got, err)
		}
		live[round] = liveBlocks(m)
	}
	if live[0] != live[1] {
		t.Errorf("sorting changed the number of live blocks from %d to %d", live[0], live[1])
	}
}
