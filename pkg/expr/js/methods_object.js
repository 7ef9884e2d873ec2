// Helper methods of objects.

const { check, unconvertible } = belay.load('methods');

const isObject = (value) => typeof value === 'object' && value !== null;
const keep = (object, wanted) => Object.fromEntries(Object.entries(object).filter(([key, value]) => wanted(value, key)));

function isBlank(value) {
  if (isObject(value)) return !(value instanceof Date) && Object.keys(value).length === 0;
  return value === undefined || value === null || value === '' || value === 'nil';
}

// As in n8n, an array below the top comes out as an object of its indexes.
function compactValue(value) {
  if (!isObject(value) || typeof value.toJSON === 'function') return value;
  const entries = Object.entries(value).filter(([, inner]) => !isBlank(inner));
  return Object.fromEntries(entries.map(([key, inner]) => [key, compactValue(inner)]));
}

function containing(helper, text) {
  check(typeof text === 'string' && text !== '', helper, 'a text to look for');
  return (value) => typeof value === 'string' && value.includes(text);
}

function formEncode(value) {
  const escaped = encodeURIComponent(`${value}`.toWellFormed());
  return escaped.replace(/[!'()~]/g, (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`).replaceAll('%20', '+');
}

const helpers = {
  ...unconvertible,
  isEmpty: (object) => Object.keys(object).length === 0,
  isNotEmpty: (object) => Object.keys(object).length > 0,
  hasField: (object, name) => name in object,
  keys: (object) => Object.keys(object),
  values: (object) => Object.values(object),
  removeField: (object, name) => keep(object, (_, key) => key !== `${name}`),
  removeFieldsContaining(object, text) {
    const contains = containing('removeFieldsContaining', text);
    return keep(object, (value) => !contains(value));
  },
  keepFieldsContaining: (object, text) => keep(object, containing('keepFieldsContaining', text)),
  compact: compactValue,
  urlEncode: (object) => Object.entries(object).map((pair) => pair.map(formEncode).join('=')).join('&'),
  toJsonString: (object) => JSON.stringify(object),
};

return { helpers, isObject, isBlank, compactValue };
