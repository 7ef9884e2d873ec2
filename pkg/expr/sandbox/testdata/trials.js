// A kernel that calls built-ins with seeded odd inputs, and tells all that came of each call.
(native) => {
  let state;
  // What getters, toJSON and callbacks have been asked, in order.
  let effects;

  const below = (n) => ((state = (Math.imul(state, 1103515245) + 12345) >>> 0) >>> 8) % n;
  const pick = (...choices) => choices[below(choices.length)];
  const oneOf = (...makers) => pick(...makers)();
  const several = (most, make) => Array.from({ length: below(most + 1) }, make);
  const noted = (what, result) => (effects.push(what), result);

  const ASCII = ['a', 'b', 'A', 'Z', 'z', '@', '[', '`', '{', 'ab', 'User.Name', ',', ',', ' ', '\n', '\t', '"', '\\', '/', '0', '12', '\0', '\x1f', '\x7f', '$', '$1', '$&'];
  const OTHER = ['é', 'É', 'ß', 'ÿ', 'µ', '\xa0', '\x85', 'İ', 'ı', 'ǅ', 'ŉ', 'ﬃ', 'Σ', 'ς', '€', '\u2028', '\ufeff', '\u2c00', '😀', '𐐀', '𐐨', '\ud83d', '\ude00', '\ufffd'];
  const pieces = (most, from) => several(most, () => pick(...from)).reduce((all, piece) => all + piece, '');
  const rope = () => 'x,'.repeat(5000) + pieces(3, OTHER) + 'Y'.repeat(600);
  const shortText = () => oneOf(() => pieces(2, ASCII), () => pieces(1, OTHER));
  const text = () => (below(60) === 0 ? rope() : oneOf(shortText, () => pieces(12, ASCII), () => pieces(12, [...ASCII, ...OTHER])));
  const small = () => below(12) - 4;
  const number = () =>
    oneOf(small, small, () => below(1e6) / 10 ** below(9), () => (below(1e6) - 5e5) * 10 ** (below(60) - 30), () =>
      pick(-0, 0.5, -0.5, NaN, Infinity, -Infinity, 2 ** 31, -(2 ** 31), 2 ** 31 - 1, 2 ** 53, 1e21, 1e-7, 5e-324, 0.1 + 0.2));
  const key = () => oneOf(() => pick('a', 'b', 'id'), () => pick('a', 'b', 'id'), shortText, () =>
    pick('name', 'nome', '__proto__', 'toJSON', 'length', '', '0', '7', '-1', '2147483648', '4294967294', '4294967295', 'k'.repeat(70)));
  const primitive = () => oneOf(text, shortText, number, number, () => pick(true, false, null, undefined));
  const put = (object, name, value, enumerable = true) => Object.defineProperty(object, name, { value, enumerable, writable: true, configurable: true });
  const record = (depth) => several(below(30) ? 4 : 80, key).reduce((object, name, i) => put(object, i > 4 ? name + i : name, value(depth + 1)), {});
  const list = (depth) => several(5, () => value(depth + 1));
  const changed = (target, change) => (change(target), target);

  const odd = (depth) =>
    oneOf(
      () => pick(10n, Symbol.iterator, Math.abs, new Date(0), new String('s'), new Number(1), new Map(), /a/, new Uint8Array(2)),
      () => ({ get a() { return noted('getter', 1); }, id: 2 }),
      () => ({ get a() { throw noted('thrower', new Error('from a getter')); } }),
      () => ({ toJSON: (name) => noted(`toJSON ${name}`, 'replaced') }),
      () => ({ toString: () => noted('toString', 'a'), valueOf: () => noted('valueOf', 1) }),
      () => Object.create(pick(null, { a: 'inherited', toJSON: () => noted('inherited toJSON', 1) }, { id: 3 }, [1, 2])),
      () => new Proxy(pick({ a: 1 }, [1, 2]), { get: (target, name) => noted(`get ${String(name)}`, target[name]) }),
      () => changed(record(depth), (object) => delete object[key()]),
      () => changed(record(depth), (object) => put(object, pick('a', Symbol.for('s')), 1, pick(true, false))),
      () => changed(record(depth), (object) => (object.self = object)),
      () => changed(list(depth), (array) => pick(() => delete array[1], () => (array.length += 2), () => (array.a = 1), () => Object.freeze(array))()),
      () => changed(list(depth), (array) => (array.constructor = { [Symbol.species]: function () { return noted('species', {}); } })),
      () => class extends Array {}.from(list(depth)),
    );
  const value = (depth = 0) => (depth > 2 ? primitive() : below(12) ? oneOf(primitive, primitive, () => record(depth), () => list(depth)) : odd(depth));
  const mostly = (make) => (below(8) ? make() : value(1));
  const rows = () => mostly(() => oneOf(() => several(6, number), () => several(6, shortText), () => several(6, () => mostly(() => ({ id: small(), a: mostly(shortText), b: value(1) })))));

  const NUMBERS = ['0', '-0', '12', '-7', '1.5', '0.10', '1e3', '1E-2', '2e+400', '123456789012345', '12345678901234567890', '2147483648', '1.' + '3'.repeat(40)];
  const NOT_NUMBERS = ['01', '1.', '.5', '+1', '-', '1e', '0x10', '1_0', ' 1', '1 ', '', 'Infinity', '1px'];
  const space = () => pick('', '', '', ' ', '\n\t\r');
  const escapes = ['\\n', '\\"', '\\\\', '\\/', '\\b', '\\f', '\\r', '\\t', '\\u0041', '\\u00E9', '\\ud83d', '\\uDE00', '\\u0000'];
  const jsonString = () => `"${oneOf(() => pick('a', 'b', 'id', '__proto__', '1'), () => pieces(4, ['a', 'b', '1', ...escapes]), () => pieces(3, OTHER))}"`;
  const json = (depth) =>
    space() + oneOf(jsonString, () => pick(...NUMBERS), () => pick('true', 'false', 'null'), ...(depth > 2 ? [] : [
      () => `[${several(4, () => json(depth + 1))}${space()}]`,
      () => `{${several(below(40) ? 4 : 80, () => `${space()}${jsonString()}${space()}:${json(depth + 1)}`)}${space()}}`,
    ])) + space();
  const damaged = (source, at = below(source.length + 1)) => source.slice(0, at) + pick('', ',', ']', '}', ':', '\\u', ...NOT_NUMBERS, shortText()) + source.slice(at + below(3));
  const nested = (levels) => '['.repeat(levels) + ']'.repeat(levels);

  // Callbacks are random expressions of x and y, of what they capture, and of things with effects.
  const leaf = () => pick('x', 'x', 'x', 'y', 'x.id', 'x.a', 'x.a', 'x.b', 'x?.b?.a', 'x.length', 'x[0]', 'x[k]', 'k', 'k', 'seen', '-1', '0', '2', '100', '1000', '100000', '0.5', "''", "'a'", "'7'", 'null', 'undefined', 'true', 'false');
  const call = (part) => pick('toLowerCase()', 'trim()', 'toFixed(1)', 'toFixed(200)', 'toString()', `includes(${part()})`, `startsWith(${part()})`, `slice(${part()})`, `at(${part()})`, "split(',')", 'some(Boolean)', 'pop()');
  const expression = (depth = 0) => {
    const part = () => expression(depth + 1);
    return depth > 2 ? leaf() : oneOf(
      leaf,
      leaf,
      () => `(${part()} ${pick('===', '!==', '==', '!=', '<', '<=', '>', '>=', '+', '-', '*', '/', '%', '&&', '||', '??')} ${part()})`,
      () => `(${part()} ${pick('===', '<', '-', '&&')} ${part()})`,
      () => `(${part()} ? ${part()} : ${part()})`,
      () => `(${pick('!', '- ', 'typeof ')}${part()})`,
      () => `(${part()})${pick('.', '?.')}${call(part)}`,
      () => `${pick('Number', 'String', 'parseInt', 'Math.max', 'Math.round', 'Array.isArray', 'set.has', 'JSON.stringify', 'Object.keys')}(${several(2, part)})`,
      () => (below(4) ? `\`\${${part()}}-\`` : pick(`noted('called', ${part()})`, '(k = x)', 'missing', 'late', "(typeof x.b === 'undefined')", 'this')),
    );
  };
  function callback() {
    const source = oneOf(
      () => `(x, y) => ${expression()}`,
      () => `(x, y) => ${expression()}`,
      () => `(x, y) => { const u = ${expression()}, v = x; if (${expression()}) return u; ${pick('return v', '', 'for (let i = 0; i < 2; i++) y += i; return y')} }`,
      () => `({ a: x, id: y }) => ${expression()}`,
      () => `function (x, y, all) { return all?.length > 2 ? ${Array.from({ length: 12 }, leaf).join(' && ')} : ${expression()} }`,
    );
    effects.push(source);
    const maker = new Function('k', 'seen', 'set', 'noted', `return ${source}; let late;`);
    return maker(oneOf(key, primitive), several(4, primitive), new Set(several(4, small)), noted);
  }

  const onText = (name, ...makers) => () => String.prototype[name].call(mostly(text), ...makers.slice(0, below(6) ? 9 : below(3)).map(mostly));
  const withExtra = (name, ...makers) => () => onText(name, ...makers, ...(below(6) ? [] : [small]))();
  const withCallback = (name, ...makers) => () => Array.prototype[name].call(rows(), mostly(callback), ...makers.map(mostly));
  const numeric = () => pick(...NUMBERS, ...NOT_NUMBERS, `${number()}`);

  const trials = {
    'JSON.parse': () => JSON.parse(mostly(() => oneOf(() => json(0), () => json(0), () => damaged(json(0)), () => nested(120 + below(20)))), ...(below(10) ? [] : [(name, v) => noted(name, v)])),
    'JSON.stringify': () => JSON.stringify(value(), below(10) ? pick(null, undefined) : pick(['a'], (name, v) => noted(name, v)), pick(undefined, undefined, null, 2, -1, 20, 1.5, '\t', 'é€-456789012')),
    'Array.prototype.join': () => Array.prototype.join.call(oneOf(rows, () => several(5, primitive)), ...several(1, () => mostly(shortText))),
    'Array.prototype.reduce': () => withCallback('reduce', ...(below(5) ? [primitive] : []))(),
    String: () => (below(9) ? String(...several(1, () => mostly(primitive))) : new String(text())),
    Number: () => (below(9) ? Number(mostly(numeric)) : new Number(numeric())),
    parseFloat: () => parseFloat(mostly(numeric)),
  };
  const each = (owner, names, make) => names.split(' ').forEach((name) => (trials[`${owner}.${name}`] = make(name)));
  each('String.prototype', 'toLowerCase toUpperCase trim', onText);
  each('String.prototype', 'charCodeAt slice substring', (name) => onText(name, small, small));
  each('String.prototype', 'split indexOf includes startsWith endsWith', (name) => withExtra(name, shortText));
  each('String.prototype', 'replaceAll', (name) => onText(name, shortText, shortText));
  each('String.prototype', 'concat', (name) => onText(name, primitive, number, text));
  each('Math', 'min max abs floor ceil', (name) => () => Math[name](...several(3, () => mostly(number))));
  each('Object', 'keys values entries', (name) => () => Object[name](oneOf(() => record(0), () => odd(0))));
  each('Array.prototype', 'indexOf includes', (name) => (array = rows()) => Array.prototype[name].call(array, oneOf(primitive, () => array[below(3)]), ...(below(6) ? [] : [small()])));
  each('Array.prototype', 'find findIndex some every filter map', withCallback);

  // shown tells values apart that JSON does not, and uses no built-in that has a shortcut.
  function shown(v, depth = 0) {
    if (typeof v === 'string') return `"${escape(v.length > 400 ? `${v.length} ${v.substr(0, 50)} ${v.substr(-700)}` : v)}"`;
    if (typeof v === 'symbol') return v.toString();
    if (typeof v === 'function') return 'function';
    if (typeof v !== 'object' || v === null) return Object.is(v, -0) ? '-0' : typeof v + ' ' + v;
    let all = Object.prototype.toString.call(v) + (Object.getPrototypeOf(v)?.constructor?.name ?? '') + Object.isExtensible(v);
    for (const name of depth > 4 ? [] : Reflect.ownKeys(v).slice(0, 90)) {
      const { value: part, writable, enumerable, configurable } = Object.getOwnPropertyDescriptor(v, name);
      all += ' ' + shown(name) + +writable + +enumerable + +configurable + '=(' + (part === v ? 'self' : shown(part, depth + 1)) + ')';
    }
    return all;
  }

  return {
    describe: (error) => `${error} ${error.stack}`,
    trial(name, seed) {
      state = Math.imul(seed, 2654435761) >>> 0;
      effects = [];
      try {
        return shown(trials[name]()) + shown(effects);
      } catch (error) {
        return `${error}` + shown(effects);
      }
    },
    run: (source) => (0, eval)(`(native) => { ${source} }`)(native),
  };
};
