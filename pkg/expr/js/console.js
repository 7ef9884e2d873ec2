// console keeps lines with the execution. Printing never fails a script.

function show(value) {
  try {
    if (typeof value !== 'object' || value === null || value instanceof Error) return String(value);
    if (value instanceof Map || value instanceof Set) return JSON.stringify([...value]);
    return JSON.stringify(value, (_, part) => (typeof part === 'bigint' ? String(part) : part));
  } catch {
    return Object.prototype.toString.call(value);
  }
}

function log(first = '', ...rest) {
  let line = show(first);
  if (typeof first === 'string') line = first.replace(/%[sdifjoO]/g, (mark) => (rest.length > 0 ? show(rest.shift()) : mark));
  host.log([line, ...rest.map(show)].join(' '));
}

const console = {
  assert(holds, ...message) {
    if (!holds) log('Assertion failed', ...message);
  },
};
for (const name of ['log', 'info', 'warn', 'error', 'debug', 'trace', 'dir', 'dirxml', 'table', 'group', 'groupCollapsed']) {
  console[name] = log;
}
for (const name of ['clear', 'count', 'countReset', 'groupEnd', 'time', 'timeEnd', 'timeLog', 'timeStamp', 'profile', 'profileEnd']) {
  console[name] = () => {};
}

return { console };
