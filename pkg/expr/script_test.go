package expr

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
)

func mustRun(t testing.TB, scope *Scope, script *Script) string {
	t.Helper()
	value, err := script.Run(scope, nil)
	if err != nil {
		t.Fatalf("%s: %v", script.source, err)
	}
	return shown(value)
}

func TestScriptsHaveNodeGlobals(t *testing.T) {
	for source, want := range map[string]string{
		`items[0].json.id++; return [$json.id, $input.first().json.id, $('Rows').first().json.id]`:                  `[8,8,7]`,
		`const e = new Error(); e.name = 'N'; e.message = 'm'; o = {}; o.toString = () => 'o'; return e + '' + o`:   `"N: mo"`,
		`Array.prototype.last = function () { return this.at(-1) }; return [1, 2].last()`:                           `2`,
		`const p = (async () => { throw 1 })(); await 0; return [await p.catch(e => e), await Promise.any([p, 2])]`: `[1,2]`,
		`return typeof 'a'.toSnakeCase`: `"undefined"`,
		`const l = []; setTimeout(() => l.push(2), 2); setImmediate(() => l.push(1));
		 await new Promise(r => setTimeout(r, 3)); return l`: `[1,2]`,
		`let n = 0; await new Promise(r => { const t = setInterval(() => ++n == 3 && r(clearInterval(t)), 1) }); return n`: `3`,
		`return Buffer.from('aMOp bGxv=junk', 'base64').toString() + Buffer.from([97, 255]).toString()`:                    `"hélloa�"`,
		`const b = Buffer.alloc(6, 'ab'); b.writeUInt16BE(0x4142, 1); return [b.toString('latin1'), b.indexOf('ba')]`:      `["aABbab",3]`,
		`return [btoa('é'), atob('6Q=='), new TextDecoder('latin1').decode(new Uint8Array([233]))]`:                        `["6Q==","é","é"]`,
		`return require('crypto').createHmac('md5', '').update('').digest('hex')`:                                          `"74e6f7298a9c2d168935f58c001bad88"`,
		`return require('crypto').pbkdf2Sync('password', 'salt', 2, 4, 'sha1').toString('hex')`:                            `"ea6c014d"`,
		`return require('crypto').randomUUID()`:                                                                            `"157c4a7f-b979-479e-aaf8-94fe72f36e3c"`,
		`const u = new URL('../b c?x=1#h', 'HTTPS://Example.com:443/a/z'); u.searchParams.append('y', 'é &'); return u`:    `"https://example.com/b%20c?x=1&y=%C3%A9+%26#h"`,
		`return [URL.canParse('nope'), [...new URLSearchParams('?a=%C3%A9+b&a&c=%')]]`:                                     `[false,[["a","é b"],["a",""],["c","%"]]]`,
		`const a = {m: new Map([[1, [2]]])}; a.a = a; const c = structuredClone(a); return [c.a === c, c.m.get(1)]`:        `[true,[2]]`,
		`return [3, 1, 4, 1, 5].map((k, i) => ({k, i})).sort((a, b) => a.k > b.k ? 1 : -1).map(x => x.i)`:                  `[3,1,0,2,4]`,
		`return Array.from({length: 500}, (_, i) => i * 7 % 500).sort((a, b) => a - b).every((n, i) => n === i)`:           `true`,
	} {
		if got := mustRun(t, scopeOver(t, order), CompileScript(source, AllItems)); got != want {
			t.Errorf("%s\n got %s\nwant %s", source, got, want)
		}
	}
}

func TestScriptErrorsNameTheirLine(t *testing.T) {
	for source, want := range map[string]string{
		"const f = () => {\n throw new Error('no\\nmore') };\n[1].map(f)": "no [line 2]",
		"Promise.reject(new Error('stray')); return []":                   "stray [line 1]",
		"throw 'text'":                `"text"`,
		"\nreturn [1;":                "[line 2]",
		"\n\n$('Nowhere')":            `there is no node named "Nowhere" [line 3]`,
		"require('fs')":               `scripts can require only "crypto" [line 1]`,
		"await new Promise(() => {})": "nothing is left to settle",
	} {
		_, err := CompileScript(source, AllItems).Run(scopeOver(t, order), nil)
		if err == nil || !strings.HasSuffix(err.Error(), want) || fault.From(err).Fatal {
			t.Errorf("%q failed with %v; want %q", source, err, want)
		}
	}
}

func TestItemsOfOneRunShareGlobalsAndStaticData(t *testing.T) {
	scope := scopeOver(t, `{}`, `{}`, `{}`)
	script := CompileScript(`const s = $getWorkflowStaticData('node'); s.n = (s.n ?? 0) + 1; return globalThis.n = (globalThis.n ?? 0) + 1`, EachItem)
	var got []string
	for _, scope.Index = range []int{0, 1, 2, 1} {
		got = append(got, mustRun(t, scope, script))
	}
	if want := []string{"1", "2", "3", "1"}; !slices.Equal(got, want) {
		t.Errorf("counted %v, want %v", got, want)
	}
	if static := item.JSON(scope.World.(*fixedWorld).static); static != `{"node:Here":{"n":4}}` {
		t.Errorf("static data is %s", static)
	}
}

func TestHTTPFailures(t *testing.T) {
	const caught = `try { await helpers.httpRequest({}) } catch (e) { return e.status } finally { console.log('finally') }`
	busy := &fault.Error{Code: "http_429", Message: "busy", RetryAfter: 5, Delivery: fault.Refused, Detail: item.NewObject(1).Set("status", item.Number(429))}
	failWith := func(err error) Fetcher { return func(Call) (item.Value, error) { return nil, err } }

	if got, err := CompileScript(caught, AllItems).Run(scopeOver(t), failWith(busy)); err != nil || shown(got) != "429" {
		t.Errorf("a caught failure gave %v, %v", got, err)
	}
	_, err := CompileScript(`await this.helpers.httpRequest({})`, AllItems).Run(scopeOver(t), failWith(busy))
	if got := fault.From(err); got.Code != busy.Code || got.RetryAfter != busy.RetryAfter || got.Delivery != busy.Delivery {
		t.Errorf("an uncaught failure became %+v", got)
	}

	suspended, fatal := errors.New("suspended"), fault.Fatal(fault.Limit, "too much")
	for given, want := range map[error]error{Halt(suspended): suspended, fatal: fatal} {
		scope := scopeOver(t)
		_, err := CompileScript(caught, AllItems).Run(scope, failWith(given))
		if logs := scope.World.(*fixedWorld).logs; !errors.Is(err, want) || len(logs) > 0 {
			t.Errorf("%v gave %v, and the script went on to log %q", want, err, logs)
		}
	}
}

func TestFilesPassThroughUncopied(t *testing.T) {
	scope := scopeOver(t, `{}`)
	data := []byte("hello")
	scope.Inputs[0][0].Files = item.Files{{Property: "data", Data: data, Meta: item.NewObject(1).SetText("fileName", "a")}}
	returned, err := CompileScript(`const file = item.binary.data; file.fileName = 'b';
		const copy = await helpers.prepareBinaryData(await helpers.getBinaryDataBuffer(0, 'data'), 'c.txt');
		return {binary: {moved: file, copy}}`, EachItem).Run(scope, nil)
	if err != nil {
		t.Fatal(err)
	}
	files, err := scope.ReturnedFiles(item.AsObject(item.At(returned, "binary")))
	if err != nil || &files[0].Data[0] != &data[0] || item.JSON(files[0].Meta) != `{"fileName":"b"}` || string(files[1].Data) != "hello" {
		t.Errorf("got %+v, %v", files, err)
	}
}

func TestSortByCode(t *testing.T) {
	scope := scopeOver(t, `{"n": 2}`, `{"n": 3}`, `{"n": 1}`)
	sorted, err := SortByCode(scope, `return b.json.n - a.json.n`, scope.Items())
	if err != nil || len(sorted) != 3 || sorted[0].From[0].Index != 1 || sorted[2].From[0].Index != 2 {
		t.Errorf("got %v, %v", sorted, err)
	}
}

func BenchmarkSmallScript(b *testing.B) {
	scope := scopeOver(b, `{"headers": {"host": "localhost", "accept": "*/*"}, "query": {}, "body": {"n": 1, "name": "customer"}}`)
	script := CompileScript(`const { n, name } = $input.first().json.body;
		return [{ json: { n, check: [...name].map(c => c.toUpperCase()).join('') } }];`, AllItems)
	for b.Loop() {
		mustRun(b, scope, script)
	}
}

// A request that holds such bytes must be the same request after a crash.
func TestKeysAndPaddingComeFromTheJournaledChance(t *testing.T) {
	script := CompileScript(`const c = require('crypto'), m = Buffer.from('m');
		const [rsa, ec, ed] = [['rsa', {modulusLength: 1024}], ['ec', {namedCurve: 'P-256'}], ['ed25519']].map((args) => c.generateKeyPairSync(...args).privateKey);
		return [c.sign('sha256', m, {key: rsa, padding: 6}), c.sign('sha256', m, ec), c.sign(null, m, ed), c.publicEncrypt(rsa, m), c.publicEncrypt({key: rsa, padding: 1}, m)].join()`, AllItems)
	if first, again := mustRun(t, scopeOver(t, order), script), mustRun(t, scopeOver(t, order), script); first != again {
		t.Errorf("the first run gave %s, and the second %s", first, again)
	}
}

func TestCryptoRefusesWhatWouldHoldAWorker(t *testing.T) {
	for source, want := range map[string]string{
		`c.scryptSync('p', 's', 32, {N: 2 ** 24})`:             "up to 64 MiB",
		`c.generateKeyPairSync('rsa', {modulusLength: 65536})`: "from 1024 to 4096 bits",
		`c.subtle.digest()`: "crypto.subtle is not supported",
	} {
		_, err := CompileScript("const c = require('crypto');"+source, AllItems).Run(scopeOver(t, order), nil)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s failed with %v; want %q", source, err, want)
		}
	}
}
