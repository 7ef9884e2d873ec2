// Puts the clock and Math.random on the execution's journal, so that a repeat sees what the first run saw.

const EngineDate = globalThis.Date;
const dates = belay.load('date');

function Date(...args) {
  if (new.target === undefined) return new EngineDate(host.now()).toString();
  const time = args.length === 0 ? host.now() : dates.timeOf(args);
  return new.target === Date ? new EngineDate(time) : Reflect.construct(EngineDate, [time], new.target);
}

function install() {
  Object.defineProperties(Date, { prototype: { value: EngineDate.prototype, writable: false }, length: { value: EngineDate.length } });
  belay.replace(Date.prototype, 'constructor', Date);
  belay.replace(Date, 'now', () => host.now());
  belay.replace(Date, 'UTC', EngineDate.UTC);
  belay.replace(globalThis, 'Date', Date);
  dates.install();
  belay.replace(Math, 'random', () => host.random());
}

return { install };
