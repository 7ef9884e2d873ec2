// Evaluates what stands between {{ and }}.

const variables = belay.load('variables');

function findHelper(receiver, library, name, optional) {
  if (optional && (receiver === undefined || receiver === null)) return undefined;
  return (...args) => belay.load(library).callHelper(receiver, name, args);
}

function evaluate(expression, index, asText, pure) {
  variables.moveTo(index, pure);
  const value = expression(findHelper);
  if (asText) return Object(value) === value ? String(value) : value;
  if (typeof value === 'function') throw belay.failure('the result is a function: add () to call it');
  return value;
}

function install() {
  // A name that nothing declares is one of the node's own variables, such as $response, or else undefined.
  const get = (builtIns, name) => (typeof name === 'string' && name.startsWith('$') ? variables.extra(name) : builtIns[name]);
  Object.setPrototypeOf(globalThis, new Proxy({}, { get, has: () => true }));
  return { evaluate };
}

return { install };
