// Timers fire in the order of a clock that only they advance, so that order is the same on a repeat.

const LONGEST = 2 ** 31 - 1;

let clock = 0;
let lastId = 0;
// The waiting timers, the next to fire last.
let queue = [];
const live = new Map();

function enqueue(timer) {
  timer.due = clock + timer.delay;
  let low = 0;
  for (let high = queue.length; low < high; ) {
    const middle = (low + high) >>> 1;
    if (queue[middle].due > timer.due) low = middle + 1;
    else high = middle;
  }
  queue.splice(low, 0, timer);
}

function fireNext() {
  let timer;
  do timer = queue.pop();
  while (timer !== undefined && !live.has(timer.id));
  if (timer === undefined) return false;

  if (timer.due > clock) host.sleep(timer.due - clock);
  clock = timer.due;
  if (timer.repeats) enqueue(timer);
  else live.delete(timer.id);
  timer.callback(...timer.args);
  return true;
}

function clearAll() {
  queue = [];
  live.clear();
}

function schedule(callback, delay, args, repeats) {
  if (typeof callback !== 'function') throw new TypeError('a timer needs a function to call');
  belay.load('script').hooks.timers = { fireNext, clearAll };
  const timer = { id: ++lastId, callback, delay, args, repeats };
  live.set(timer.id, timer);
  enqueue(timer);
  return timer.id;
}

const milliseconds = (delay) => (delay >= 1 && delay <= LONGEST ? Math.trunc(delay) : 1);

function clear(id) {
  live.delete(id);
}

return {
  setTimeout: (callback, delay, ...args) => schedule(callback, milliseconds(delay), args, false),
  setInterval: (callback, delay, ...args) => schedule(callback, milliseconds(delay), args, true),
  setImmediate: (callback, ...args) => schedule(callback, 0, args, false),
  clearTimeout: clear,
  clearInterval: clear,
  clearImmediate: clear,
  queueMicrotask(callback) {
    Promise.resolve().then(callback);
  },
};
