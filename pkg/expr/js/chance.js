// Puts the clock and Math.random on the execution's journal, so that a repeat sees what the first run saw.

const EngineDate = globalThis.Date;

function Date(...args) {
  if (new.target === undefined) return new EngineDate(host.now()).toString();
  if (args.length === 0) args[0] = host.now();
  return Reflect.construct(EngineDate, args, new.target);
}

function install() {
  Date.prototype = EngineDate.prototype;
  belay.replace(Date.prototype, 'constructor', Date);
  belay.replace(Date, 'now', () => host.now());
  belay.replace(Date, 'parse', EngineDate.parse);
  belay.replace(Date, 'UTC', EngineDate.UTC);
  belay.replace(globalThis, 'Date', Date);
  belay.replace(Math, 'random', () => host.random());
}

return { install };
