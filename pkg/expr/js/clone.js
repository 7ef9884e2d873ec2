// structuredClone, for data and the collections that hold it.

function copy(value, copies) {
  if (typeof value === 'function' || typeof value === 'symbol') throw new TypeError(`a ${typeof value} cannot be cloned`);
  if (typeof value !== 'object' || value === null) return value;
  if (copies.has(value)) return copies.get(value);
  if (value instanceof Date) return new Date(value.getTime());
  if (value instanceof RegExp) return new RegExp(value);
  if (value instanceof ArrayBuffer) return value.slice(0);
  if (ArrayBuffer.isView(value)) return value.constructor.from(value);

  const Type = [Array, Map, Set].find((candidate) => value instanceof candidate) ?? Object;
  const result = new Type();
  copies.set(value, result);
  if (Type === Map) value.forEach((part, key) => result.set(copy(key, copies), copy(part, copies)));
  else if (Type === Set) value.forEach((part) => result.add(copy(part, copies)));
  else for (const key of Object.keys(value)) result[key] = copy(value[key], copies);
  return result;
}

return { structuredClone: (value) => copy(value, new Map()) };
