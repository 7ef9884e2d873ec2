// Runs the body of a Code, Function or Function Item node. Go calls begin, then advance until it gives the result.

const variables = belay.load('variables');

let body;
let mode;
let index;
// How the body's promise has settled: { value } or { error }.
let outcome;
// The static data that the script has asked for, by its key in the workflow's.
const staticData = new Map();

// The timers library sets this when it is first used.
const hooks = { timers: undefined };

function getStaticData(type) {
  if (type !== 'global' && type !== 'node') throw new Error(`static data is either "global" or "node", not "${type}"`);
  const key = type === 'global' ? type : `node:${host.nodeName()}`;
  if (!staticData.has(key)) staticData.set(key, host.staticData(key));
  return staticData.get(key);
}

function saveStaticData() {
  staticData.forEach((data, key) => host.saveStaticData(key, data));
}

function require(name) {
  if (name === 'crypto' || name === 'node:crypto') return belay.load('crypto').exports;
  throw new Error(`the module "${name}" is not available: scripts can require only "crypto"`);
}

function provideModeGlobals() {
  let items;
  if (mode === 'allItems' || mode === 'function') belay.provide('items', () => (items ??= variables.input().inOrder()));
  if (mode === 'eachItem') belay.provide('item', () => variables.input().at(index));
  if (mode === 'functionItem') belay.provide('item', () => variables.input().at(index).json);
  if (mode === 'function' || mode === 'functionItem') belay.load('legacy').install(mode, () => index);
}

async function sortedIndexes(compare) {
  const items = variables.input().all();
  return items.map((_, position) => position).sort((a, b) => compare(items[a], items[b]));
}

function begin(newBody, newMode, position) {
  if (newBody !== undefined) {
    body = newBody;
    mode = newMode;
    provideModeGlobals();
  }
  index = position;
  outcome = undefined;
  belay.forgetAssignments();
  belay.unhandled.clear();
  variables.moveTo(position, true);
  hooks.timers?.clearAll();
  const running = mode === 'comparator' ? sortedIndexes(body) : body.call(globalThis);
  running.then(
    (value) => (outcome = { value }),
    (error) => (outcome = { error }),
  );
}

// withFileAddresses puts, for each file that was passed on unread, its address in the place of its data.
function withFileAddresses(item) {
  if (typeof item?.binary !== 'object' || item.binary === null) return item;
  const binary = {};
  for (const [property, file] of Object.entries(item.binary)) {
    const origin = variables.originOf(file);
    binary[property] = origin ? { data: origin } : file;
    for (const key of origin ? Object.keys(file) : []) {
      if (key !== 'data') binary[property][key] = file[key];
    }
  }
  return { ...item, binary };
}

function exported(value) {
  if (mode === 'functionItem') {
    return withFileAddresses({ json: value, binary: variables.input().at(index).binary });
  }
  if (Array.isArray(value)) return value.map(withFileAddresses);
  return mode === 'eachItem' || value?.json !== undefined ? withFileAddresses(value) : value;
}

function advance(save) {
  if (outcome === undefined) {
    if (hooks.timers?.fireNext()) return undefined;
    throw new Error('the code awaits a promise that nothing is left to settle');
  }
  if ('error' in outcome) throw outcome.error;
  // A call that failed with nobody awaiting it must not pass for a success.
  if (belay.unhandled.size > 0) throw belay.unhandled.values().next().value;
  if (save && staticData.size > 0) saveStaticData();
  return { value: exported(outcome.value) };
}

function install() {
  belay.replace(globalThis, 'global', globalThis);
  belay.replace(globalThis, 'module', { exports: {} });
  belay.replace(globalThis, 'require', require);
  belay.replace(globalThis, '$getWorkflowStaticData', getStaticData);
  return { begin, advance };
}

return { install, hooks, getStaticData };
