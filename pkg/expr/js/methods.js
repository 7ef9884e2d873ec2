// Finds n8n's helper method for a value. Each kind of value has a library of functions that take it first.

const EXACT_INSTANT = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$/;

function kindOf(value) {
  if (Array.isArray(value)) return 'array';
  if (value instanceof Date || value.isLuxonDateTime === true) return 'date';
  if (typeof value === 'boolean' || typeof value === 'number' || typeof value === 'string') return typeof value;
  return 'object';
}

function helperOf(kind, name) {
  const { helpers } = belay.load(`methods_${kind}`);
  return Object.hasOwn(helpers, name) ? helpers[name] : undefined;
}

function callHelper(receiver, name, args) {
  if (receiver === undefined || receiver === null) {
    if (name === 'isEmpty' || name === 'isNotEmpty') return name === 'isEmpty';
    throw belay.failure(`${name}() cannot be called on ${receiver}`);
  }
  const kind = kindOf(receiver);
  const hasOwnMethod = typeof receiver[name] === 'function';
  if (hasOwnMethod && kind === 'object') return receiver[name](...args);
  const helper = helperOf(kind, name);
  if (helper) return helper(receiver, ...args);
  if (hasOwnMethod) return receiver[name](...args);
  // A Date that passed through an item is text by now.
  if (kind === 'string' && EXACT_INSTANT.test(receiver) && helperOf('date', name)) return callHelper(new Date(receiver), name, args);
  throw belay.failure(`${name}() cannot be called on ${kind === 'array' || kind === 'object' ? 'an' : 'a'} ${kind}`);
}

// check fails the node unless a helper's input is what it needs.
function check(condition, helper, need) {
  if (!condition) throw belay.failure(`${helper}() needs ${need}`);
}

// The conversions that give undefined for a value that has none.
const nothing = () => undefined;
const unconvertible = { toInt: nothing, toFloat: nothing, toBoolean: nothing, toDateTime: nothing };

return { callHelper, check, unconvertible };
