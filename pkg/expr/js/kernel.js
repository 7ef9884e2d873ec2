// The kernel loads libraries, and is the only JavaScript that Go calls.
// It is the body of a function of (native, expand); see package sandbox.

const { defineProperty, create, assign } = Object;
const symbolFor = Symbol.for;
const compiled = native('library');
const hostNames = native('hostNames');

const loaded = create(null);
// What a script has assigned to the globals that are provided on demand.
let assigned = create(null);
// What is known of the exceptions that fail a node, or that have a Go error behind them.
const failures = new WeakMap();
// The reasons of the rejected promises that have no handler.
const unhandled = new Map();

function load(name) {
  if (loaded[name] === undefined) {
    const host = {};
    for (const key of hostNames(name)) host[key] = native(`${name}.${key}`);
    loaded[name] = compiled(name)(host, belay);
  }
  return loaded[name];
}

function failure(message) {
  const error = new Error(message);
  failures.set(error, {});
  return error;
}

// provide defines a global whose value is asked for at each use.
function provide(name, get) {
  defineProperty(globalThis, name, {
    get: () => (name in assigned ? assigned[name] : get()),
    set(value) {
      assigned[name] = value;
    },
    configurable: true,
  });
}

function forgetAssignments() {
  assigned = create(null);
}

// lazyField defines a field that is computed when it is first read.
function lazyField(object, key, compute) {
  let computed = false;
  let kept;
  const settle = (target, value) =>
    Reflect.defineProperty(target, key, { value, writable: true, enumerable: true, configurable: true });
  defineProperty(object, key, {
    get() {
      if (!computed) {
        kept = compute();
        computed = true;
        settle(object, kept);
      }
      return kept;
    },
    set(value) {
      settle(this, value);
    },
    enumerable: true,
    configurable: true,
  });
}

// replace puts a function in the place of a built-in, as unobtrusive as that was.
function replace(owner, key, value) {
  defineProperty(owner, key, { value, writable: true, configurable: true });
}

const belay = { load, failure, provide, forgetAssignments, lazyField, replace, unhandled, sorted: native('sorted') };

function messageOf(thrown) {
  if (typeof thrown?.message === 'string' && thrown.message !== '') return thrown.message;
  return thrown instanceof Error ? String(thrown.name) : (JSON.stringify(thrown) ?? String(thrown));
}

const kernel = {
  declare(library, globals, methods) {
    for (const name of globals) provide(name, () => load(library)[name]);
    for (const path of methods) {
      const keys = path.split('.');
      const key = keys.pop();
      const owner = keys.reduce((object, step) => object[step], globalThis);
      replace(owner, key, function (...args) {
        return load(library)[path].apply(this, args);
      });
    }
  },

  // start adds the dialect's own entry points to the kernel.
  start(dialect, libraries) {
    delete globalThis.SharedArrayBuffer;
    delete globalThis.Atomics;
    replace(String.prototype, 'localeCompare', native('localeCompare'));
    load('chance').install();
    load('sorting').install();
    load('variables').install();
    assign(kernel, load(dialect).install());
    libraries.forEach((name) => load(name));
  },

  localeCompare(text, other, locales, options) {
    return load('intl').localeCompare(text, other, locales, options);
  },

  defer(object, key, handle) {
    lazyField(object, key, () => expand(handle));
  },

  // The key is a symbol, so that a spread copies the note, and JSON and Object.keys do not show it.
  noteDigits(holder, place, digits) {
    defineProperty(holder, symbolFor(`digits of ${place}`), { value: digits, writable: true, enumerable: true, configurable: true });
  },

  notedDigits(holder, place) {
    return holder[symbolFor(`digits of ${place}`)];
  },

  rejection(promise, reason, handled) {
    if (handled) unhandled.delete(promise);
    else unhandled.set(promise, reason);
  },

  error({ kind, message, fails, fault, detail }) {
    const Type = { RangeError, TypeError }[kind] ?? Error;
    const error = assign(new Type(message), detail);
    if (fails) failures.set(error, { fault });
    return error;
  },

  describe(thrown) {
    const known = failures.get(thrown);
    return {
      message: messageOf(thrown),
      stack: thrown instanceof Error ? String(thrown.stack) : '',
      overflow: thrown instanceof InternalError && thrown.message === 'stack overflow',
      fails: known !== undefined,
      fault: known?.fault,
      permanent: thrown?.permanent === true,
      retryAfter: typeof thrown?.retryAfter === 'number' ? thrown.retryAfter : 0,
    };
  },
};

return kernel;
