// n8n's variables, for expressions and scripts alike. Items are copied in when they are first read.

const INPUT = -1;
// From this length on, a list that will not be used again is copied item by item.
const LONG = 64;

// The current item's index, and whether a list is worth copying whole.
let index = 0;
let copyWhole = true;
const lists = new Map();
// The lists that hold items which were copied on their own.
let touched = [];
// Where each file came from, so that its bytes need not pass through JavaScript.
const origins = new WeakMap();

// List is one output of one run, or the input. An item is the same object however it is reached.
class List {
  constructor(run, output) {
    this.run = run;
    this.output = output;
    this.length = host.count(run, output);
    this.single = new Map();
    this.whole = undefined;
    this.shown = undefined;
  }

  copy(start, end) {
    const items = host.items(this.run, this.output, start, end);
    for (let i = 0; i < items.length; i++) {
      if (items[i].binary !== undefined) attachFiles(items[i].binary, [this.run, this.output, start + i]);
    }
    return items;
  }

  at(position) {
    if (this.whole !== undefined) return this.whole[position];
    if (!(position >= 0 && position < this.length)) return undefined;
    let item = this.single.get(position);
    if (item === undefined) {
      item = this.copy(position, position + 1)[0];
      this.single.set(position, item);
      if (position > 0 && position < this.length - 1) touched.push(this, position);
    }
    return item;
  }

  // Once a script has the array, and may have reordered it, its ends are the first and the last.
  first() {
    return (this.shown ?? this).at(0);
  }

  last() {
    const items = this.shown ?? this;
    return items.at(items.length - 1);
  }

  all() {
    if (this.shown !== undefined) return this.shown;
    if (!copyWhole && this.length >= LONG) return (this.shown = lazyArray(this));
    return (this.shown = this.inOrder());
  }

  // inOrder returns a new array of the items.
  inOrder() {
    if (this.whole === undefined) {
      this.whole = this.copy(0, this.length);
      this.single.forEach((item, position) => (this.whole[position] = item));
    }
    return this.whole.slice();
  }
}

function lazyArray(list) {
  const copied = new Set();
  const fill = (array, key) => {
    const position = typeof key === 'string' ? Number(key) : NaN;
    if (Number.isInteger(position) && position >= 0 && position < list.length && !copied.has(position)) {
      copied.add(position);
      if (position < array.length) array[position] = list.at(position);
    }
  };
  const traps = {
    ownKeys(array) {
      for (let i = 0; i < list.length; i++) fill(array, String(i));
      return Reflect.ownKeys(array);
    },
  };
  for (const trap of ['get', 'has', 'defineProperty', 'deleteProperty', 'getOwnPropertyDescriptor']) {
    traps[trap] = (array, key, more) => {
      fill(array, key);
      return Reflect[trap](array, key, more);
    };
  }
  return new Proxy(new Array(list.length), traps);
}

function attachFiles(binary, address) {
  for (const property of Object.keys(binary)) {
    const origin = [...address, property];
    origins.set(binary[property], origin);
    belay.lazyField(binary[property], 'data', () => host.fileData(...origin));
  }
}

// originOf returns the address of a file whose data has been neither read nor replaced.
function originOf(file) {
  const origin = origins.get(file);
  return origin && Object.getOwnPropertyDescriptor(file, 'data')?.get ? origin : undefined;
}

function listAt(run, output) {
  const key = run * 65536 + output;
  let list = lists.get(key);
  if (list === undefined) lists.set(key, (list = new List(run, output)));
  return list;
}

const input = () => listAt(INPUT, 0);
const itemAt = (address) => listAt(address[0], address[1]).at(address[2]);
const numeric = (value) => (value === undefined || value === null ? undefined : Number(value));

function listOf(name, output, run) {
  const address = host.list(name, numeric(output), numeric(run));
  return listAt(address[0], address[1]);
}

// OtherNode is what $('Name') gives.
class OtherNode {
  #name;

  constructor(name) {
    this.#name = host.about(String(name), 'name');
  }

  get item() {
    return this.itemMatching(index);
  }

  get isExecuted() {
    return host.about(this.#name, 'hasRun');
  }

  get params() {
    return host.about(this.#name, 'parameters');
  }

  get context() {
    return host.about(this.#name, 'context');
  }

  itemMatching(position) {
    if (position === undefined) throw belay.failure('itemMatching() needs the index of an input item');
    return itemAt(host.ancestor(this.#name, Number(position)));
  }

  pairedItem(position = index) {
    return this.itemMatching(position);
  }

  first(output, run) {
    return listOf(this.#name, output, run).first();
  }

  last(output, run) {
    return listOf(this.#name, output, run).last();
  }

  all(output, run) {
    return listOf(this.#name, output, run).all();
  }
}

const $input = {
  get item() {
    return input().at(index);
  },
  get context() {
    return host.about(host.plain('$prevNode').name, 'context');
  },
  get params() {
    return host.about(host.plain('$prevNode').name, 'parameters');
  },
  first: () => input().first(),
  last: () => input().last(),
  all: () => input().all(),
};

// resolved evaluates the expressions among a node's parameters, each when it is read.
function resolved(parameters, position) {
  for (const [key, value] of Object.entries(parameters)) {
    if (typeof value === 'string' && value.startsWith('=')) {
      belay.lazyField(parameters, key, () => host.evaluate(value.slice(1), position));
    } else if (typeof value === 'object' && value !== null) {
      resolved(value, position);
    }
  }
  return parameters;
}

function nodeByPosition(name, position) {
  host.about(name, 'name');
  const item = () => itemAt(host.position(name, position));
  return Object.defineProperties(
    {},
    {
      binary: { get: () => item().binary ?? {}, enumerable: true },
      data: { get: () => item().json, enumerable: true },
      json: { get: () => item().json, enumerable: true },
      context: { get: () => host.about(name, 'context') },
      parameter: { get: () => resolved(host.about(name, 'parameters'), position) },
      runIndex: { get: () => host.about(name, 'runs') - 1 },
    },
  );
}

// byName gives an object that has every name, but for those which the language itself asks for.
function byName(lookUp) {
  const get = (_, name) => (typeof name === 'symbol' || name === 'toJSON' || name === 'then' ? undefined : lookUp(name));
  return new Proxy({}, { get });
}

// As in n8n, an entry that cannot be kept does not fail the run, and a long one is cut.
function setCustomData(key, value) {
  if (typeof value === 'number' && Math.abs(value) >= 2 ** 53) { // it may be rounded, and as a label would name a neighbouring id
    belay.load('console').console.warn(`custom data "${key}" was not kept: a number this long may have lost digits, so give it as text`);
  } else if (typeof key === 'string' && /^\w+$/.test(key) && (typeof value === 'string' || typeof value === 'number')) {
    host.setCustomData(key.slice(0, 50), String(value).slice(0, 512));
  } else {
    belay.load('console').console.warn(`custom data "${key}" was not kept: it needs a key of letters, digits and _, and text or a number`);
  }
}

function execution() {
  const about = host.execution();
  belay.lazyField(about, 'resumeUrl', () => host.resumeUrl());
  belay.lazyField(about, 'resumeFormUrl', () => host.resumeUrl().replace('/webhook-waiting/', '/form-waiting/'));
  about.customData = {
    set: setCustomData,
    setAll: (entries) => Object.entries(entries).forEach(([key, value]) => setCustomData(key, value)),
    get: (key) => host.customData()[key],
    getAll: () => host.customData(),
  };
  return about;
}

function choose(condition, then, otherwise = false) {
  if (arguments.length < 2) throw belay.failure('$if() needs a condition and a value');
  return condition ? then : otherwise;
}

function isEmpty(value) {
  if (value === undefined || value === null || value === '') return true;
  if (typeof value !== 'object') return false;
  return Array.isArray(value) ? value.length === 0 : value.toJSON === undefined && Object.keys(value).length === 0;
}

// The variables that depend on the item, which $item(position) gives for another.
const positional = {
  $json: (position) => (input().at(position) ?? { json: {} }).json,
  $data: (position) => positional.$json(position),
  $thisItem: (position) => input().at(position),
  $node: (position) => byName((name) => nodeByPosition(name, position)),
  $parameter: (position) => resolved(host.about(undefined, 'parameters'), position),
};

const fromAI = (name, description, type, otherwise) => host.fromAI(String(name), '', '', otherwise);

const functions = {
  $fromAI: fromAI,
  $fromAi: fromAI,
  $fromai: fromAI,
  $: (name) => new OtherNode(name),
  $items: (name, output, run) => (name === undefined ? input() : listOf(String(name), output ?? 0, run)).all(),
  $item: (position) => byName((name) => (Object.hasOwn(positional, name) ? positional[name](Number(position)) : globalThis[name])),
  $if: choose,
  $ifEmpty: (value, otherwise) => (isEmpty(value) ? otherwise : value),
  $min: Math.min,
  $max: Math.max,
  $evaluateExpression: (template, position) => host.evaluate(String(template), numeric(position)),
};

function install() {
  for (const name of host.plainNames()) belay.provide(name, () => host.plain(name));
  for (const [name, get] of Object.entries(positional)) belay.provide(name, () => get(index));
  for (const [name, value] of Object.entries(functions)) belay.replace(globalThis, name, value);
  belay.replace(globalThis, '$input', $input);
  belay.replace(globalThis, '$env', byName((name) => host.env(name)));
  belay.provide('$execution', execution);
  belay.provide('$executionId', () => host.execution().id);
  belay.provide('$resumeWebhookUrl', () => host.resumeUrl());
}

// moveTo starts on an item. It lets go of the items that earlier ones read, which keeps memory flat.
function moveTo(position, whole) {
  if (position !== index) {
    for (let i = 0; i < touched.length; i += 2) {
      if (touched[i].shown === undefined) touched[i].single.delete(touched[i + 1]);
    }
    touched = [];
  }
  index = position;
  copyWhole = whole;
}

return { install, moveTo, input, originOf, extra: host.extra };
