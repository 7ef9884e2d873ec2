// Helper methods of arrays.

const { check, unconvertible } = belay.load('methods');
const { isObject, isBlank, compactValue } = belay.load('methods_object');

// identity is the same text for values that are deeply equal, whatever the order of their keys.
function identity(value) {
  if (Array.isArray(value)) return `[${value.map(identity)}]`;
  if (!isObject(value)) return typeof value === 'string' ? JSON.stringify(value) : String(value);
  if (typeof value.toJSON === 'function') return `<${value.toJSON()}>`;
  return `{${Object.keys(value).sort().map((key) => `${JSON.stringify(key)}:${identity(value[key])}`)}}`;
}

function unique(array, ...fields) {
  const seen = new Set();
  return array.filter((element) => {
    const key = identity(fields.length > 0 && isObject(element) ? fields.map((field) => element[field]) : element);
    return !seen.has(key) && seen.add(key);
  });
}

function membership(helper, other) {
  check(Array.isArray(other), helper, 'an array');
  const members = new Set(other.map(identity));
  return (element) => members.has(identity(element));
}

function numbers(helper, array) {
  check(array.every((element) => typeof element === 'number'), helper, 'an array of numbers only');
  return array;
}

const total = (array) => array.reduce((sum, n) => sum + n, 0);

// fillIn adds the fields that target lacks.
function fillIn(target, source) {
  for (const [key, value] of Object.entries(isObject(source) ? source : {})) {
    if (!Object.hasOwn(target, key)) Object.defineProperty(target, key, { value, enumerable: true, writable: true, configurable: true });
  }
  return target;
}

// Within a pair the first value of a field wins; among the pairs, the last.
function mergePairs(helper, array, others, takesPart) {
  check(Array.isArray(others), helper, 'an array');
  const pairs = Array.from({ length: Math.max(array.length, others.length) }, (_, i) => [array[i], others[i]]);
  return Object.fromEntries(pairs.filter(takesPart).flatMap((pair) => Object.entries(pair.reduce(fillIn, {}))));
}

function pluck(array, ...fields) {
  if (fields.length === 0) return array;
  const picked = array.filter(isObject).map((element) => fields.filter((field) => field in element).map((field) => element[field]));
  return picked.filter((values) => values.length > 0).map((values) => (values.length === 1 ? values[0] : values));
}

function renameKeys(array, ...names) {
  check(names.length > 0 && names.length % 2 === 0, 'renameKeys', 'pairs of an old and a new name');
  return array.map((element) => {
    if (!isObject(element)) return element;
    const renamed = { ...element };
    for (let i = 0; i < names.length; i += 2) {
      if (!Object.hasOwn(renamed, names[i])) continue;
      const value = renamed[names[i]];
      delete renamed[names[i]];
      renamed[names[i + 1]] = value;
    }
    return renamed;
  });
}

function chunk(array, size) {
  check(typeof size === 'number' && size >= 1, 'chunk', 'a size of 1 or more');
  return Array.from({ length: Math.ceil(array.length / size) }, (_, i) => array.slice(i * size, (i + 1) * size));
}

function smartJoin(array, keyField, valueField) {
  check(typeof keyField === 'string' && typeof valueField === 'string', 'smartJoin', 'the names of a key field and a value field');
  const complete = array.filter((element) => isObject(element) && keyField in element && valueField in element);
  return Object.fromEntries(complete.map((element) => [element[keyField], element[valueField]]));
}

const helpers = {
  ...unconvertible,
  first: (array) => array[0],
  last: (array) => array.at(-1),
  randomItem: (array) => array[Math.floor(Math.random() * array.length)],
  isEmpty: (array) => array.length === 0,
  isNotEmpty: (array) => array.length > 0,
  sum: (array) => total(numbers('sum', array)),
  average: (array) => (array.length === 0 ? 0 : total(numbers('average', array)) / array.length),
  min: (array) => numbers('min', array).reduce((a, b) => Math.min(a, b), Infinity),
  max: (array) => numbers('max', array).reduce((a, b) => Math.max(a, b), -Infinity),
  unique,
  removeDuplicates: unique,
  union(array, other) {
    check(Array.isArray(other), 'union', 'an array');
    return unique([...array, ...other]);
  },
  intersection: (array, other) => unique(array.filter(membership('intersection', other))),
  difference(array, other) {
    const inOther = membership('difference', other);
    return unique(array.filter((element) => !inOther(element)));
  },
  append: (array, ...elements) => [...array, ...elements],
  reverse: (array) => array.toReversed(),
  compact: (array) => array.filter((element) => !isBlank(element)).map(compactValue),
  merge: (array, others) => (others === undefined ? array.reduce(fillIn, {}) : mergePairs('merge', array, others, (pair) => pair.every(isObject))),
  mergeIntoObject: (array, others) => mergePairs('mergeIntoObject', array, others, () => true),
  chunk,
  pluck,
  renameKeys,
  smartJoin,
  toJsonString: (array) => JSON.stringify(array),
};

return { helpers };
