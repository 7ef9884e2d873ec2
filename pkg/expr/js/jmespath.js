// $jmespath. It runs here and not in Go so that a search need not copy its data, and keys keep their order.

const { parse } = belay.load('jmespath_syntax');

function typeOf(value) {
  if (value === null || value === undefined) return 'null';
  return Array.isArray(value) ? 'array' : typeof value;
}

function isTrue(value) {
  if (typeof value === 'object' && value !== null) return (Array.isArray(value) ? value : Object.keys(value)).length > 0;
  return Boolean(value) || value === 0;
}

function same(a, b) {
  if (typeOf(a) !== typeOf(b)) return false;
  if (typeof a !== 'object' || a === null) return (a ?? null) === (b ?? null);
  const keys = Object.keys(a);
  return keys.length === Object.keys(b).length && keys.every((key) => Object.hasOwn(b, key) && same(a[key], b[key]));
}

function slice(array, start, stop, step = 1) {
  if (step === 0) throw new RangeError('the step of a slice cannot be 0');
  const [first, last] = step > 0 ? [0, array.length] : [-1, array.length - 1];
  const place = (index) => Math.min(Math.max(index < 0 ? index + array.length : index, first), last);
  const from = start === undefined ? (step > 0 ? first : last) : place(start);
  const to = stop === undefined ? (step > 0 ? last : first) : place(stop);
  return Array.from({ length: Math.ceil((to - from) / step) }, (_, i) => array[from + i * step]);
}

// keyed pairs each element with its key. The keys must be all numbers or all strings.
function keyed(array, keyOf) {
  const pairs = array.map((element) => [keyOf(element), element]);
  if (!accepts('numbers|strings', pairs.map(([key]) => key))) throw new TypeError('keys must be all numbers or all strings');
  return pairs;
}

const order = (a, b) => (a < b ? -1 : Number(a > b));
const best = (array, keyOf, sign) => keyed(array, keyOf).reduce((a, b) => (a && order(b[0], a[0]) !== sign ? a : b), null)?.[1];
const sum = (numbers) => numbers.reduce((total, n) => total + n, 0);
const extreme = (array, sign) => {
  const compare = typeof array[0] === 'string' ? (a, b) => a.localeCompare(b) : order;
  return array.reduce((a, b) => (compare(b, a) === sign ? b : a), array[0]);
};

// Each function has the types of its parameters, where "..." repeats the last.
const FUNCTIONS = {
  abs: ['number', Math.abs],
  avg: ['numbers', (numbers) => (numbers.length > 0 ? sum(numbers) / numbers.length : null)],
  ceil: ['number', Math.ceil],
  contains: ['array|string any', (subject, wanted) => subject.includes(wanted)],
  ends_with: ['string string', (text, end) => text.endsWith(end)],
  floor: ['number', Math.floor],
  join: ['string strings', (glue, texts) => texts.join(glue)],
  keys: ['object', Object.keys],
  length: ['string|array|object', (value) => (typeOf(value) === 'object' ? Object.keys(value) : value).length],
  map: ['function array', (change, array) => array.map((element) => change(element))],
  max: ['numbers|strings', (array) => extreme(array, 1)],
  max_by: ['array function', (array, keyOf) => best(array, keyOf, 1)],
  merge: ['object ...', (...objects) => Object.fromEntries(objects.flatMap(Object.entries))],
  min: ['numbers|strings', (array) => extreme(array, -1)],
  min_by: ['array function', (array, keyOf) => best(array, keyOf, -1)],
  not_null: ['any ...', (...values) => values.find((value) => value !== null)],
  reverse: ['string|array', (value) => (Array.isArray(value) ? value.toReversed() : [...value].reverse().join(''))],
  // As in n8n, sort orders numbers by their text; sort_by orders them by value.
  sort: ['numbers|strings', (array) => array.toSorted()],
  sort_by: ['array function', (array, keyOf) => keyed(array, keyOf).sort(([a], [b]) => order(a, b)).map(([, element]) => element)],
  starts_with: ['string string', (text, start) => text.startsWith(start)],
  sum: ['numbers', sum],
  to_array: ['any', (value) => (Array.isArray(value) ? value : [value])],
  to_number: ['any', (value) => (accepts('number|string', value) && !Number.isNaN(Number(value)) ? Number(value) : null)],
  to_string: ['any', (value) => (typeof value === 'string' ? value : JSON.stringify(value))],
  type: ['any', typeOf],
  values: ['object', Object.values],
};

function accepts(types, value) {
  return types.split('|').some((type) => {
    if (type === 'numbers' || type === 'strings') return Array.isArray(value) && value.every((element) => `${typeof element}s` === type);
    return type === 'any' || type === typeOf(value);
  });
}

function call(name, args) {
  if (!Object.hasOwn(FUNCTIONS, name)) throw new Error(`JMESPath has no function ${name}()`);
  const [signature, run] = FUNCTIONS[name];
  const types = signature.replace(' ...', '').split(' ');
  const counted = signature.endsWith('...') ? args.length >= types.length : args.length === types.length;
  if (!counted || !args.every((arg, i) => accepts(types[i] ?? types.at(-1), arg))) throw new TypeError(`${name}() takes: ${signature}`);
  return run(...args);
}

// onArray makes an operation that gives null unless its left side gives an array.
const onArray = (operate) => (value, left, ...operands) => {
  const array = evaluate(left, value);
  return Array.isArray(array) ? operate(array, ...operands) : null;
};

const binary = (operate) => (value, left, right) => operate(evaluate(left, value), evaluate(right, value));

const OPERATIONS = {
  current: (value) => value,
  literal: (_, literal) => literal,
  field: (value, name) => (typeOf(value) === 'object' && Object.hasOwn(value, name) ? value[name] : null),
  step(value, left, right) {
    const reached = evaluate(left, value);
    return reached === null ? null : evaluate(right, reached);
  },
  values(value, left) {
    const object = evaluate(left, value);
    return typeOf(object) === 'object' ? Object.values(object) : null;
  },
  index: onArray((array, index) => array.at(index)),
  slice: onArray(slice),
  flatten: onArray((array) => array.flat()),
  filter: onArray((array, condition) => array.filter((element) => isTrue(evaluate(condition, element)))),
  project: onArray((array, right) => array.map((element) => evaluate(right, element)).filter((result) => result !== null)),
  list: (value, elements) => (value === null ? null : elements.map((element) => evaluate(element, value))),
  object: (value, entries) => (value === null ? null : Object.fromEntries(entries.map(([key, tree]) => [key, evaluate(tree, value)]))),
  reference: (_, tree) => (element) => evaluate(tree, element),
  call: (value, name, args) => call(name, args.map((arg) => evaluate(arg, value))),
  not: (value, operand) => !isTrue(evaluate(operand, value)),
  '|': (value, left, right) => evaluate(right, evaluate(left, value)),
  '||'(value, left, right) {
    const first = evaluate(left, value);
    return isTrue(first) ? first : evaluate(right, value);
  },
  '&&'(value, left, right) {
    const first = evaluate(left, value);
    return isTrue(first) ? evaluate(right, value) : first;
  },
  '==': binary(same),
  '!=': binary((a, b) => !same(a, b)),
  '<': binary((a, b) => a < b),
  '<=': binary((a, b) => a <= b),
  '>': binary((a, b) => a > b),
  '>=': binary((a, b) => a >= b),
};

function evaluate([kind, ...operands], value) {
  return OPERATIONS[kind](value, ...operands) ?? null;
}

const trees = new Map();

function search(data, query) {
  if (typeof data !== 'object' || typeof query !== 'string') throw belay.failure('$jmespath takes an object or array, and a query');
  if (!trees.has(query)) trees.set(query, parse(query));
  return evaluate(trees.get(query), data);
}

return { $jmespath: search, $jmesPath: search };
