// Keeps Date's local time in UTC, as in n8n's own images, whatever the machine's zone.

const { UTC } = Date;
const { getTime, toUTCString } = Date.prototype;

const parse = (text) => host.parse(`${text}`) ?? NaN;

// primitiveOf converts an object as the engine's Date would, which has to leave text to the host.
function primitiveOf(object) {
  if (object[Symbol.toPrimitive]) return object[Symbol.toPrimitive]('default');
  const value = object.valueOf();
  return Object(value) === value ? `${object}` : value;
}

// timeOf is the time that the arguments of `new Date` stand for.
function timeOf(args) {
  if (args.length > 1) return UTC(...args);
  let value = args[0];
  if (typeof value === 'object' && value !== null && !(value instanceof Date)) value = primitiveOf(value);
  return typeof value === 'string' ? parse(value) : value;
}

// written makes a method that rearranges the pieces of toUTCString.
function written(arrange) {
  return function () {
    if (Number.isNaN(getTime.call(this))) return 'Invalid Date';
    const [weekday, day, month, year, time] = toUTCString.call(this).split(/,? /);
    return arrange(`${weekday} ${month} ${day} ${year}`, `${time} GMT+0000 (Coordinated Universal Time)`);
  };
}

function install() {
  const { prototype } = Date;
  for (const field of ['FullYear', 'Month', 'Date', 'Hours', 'Minutes', 'Seconds', 'Milliseconds']) {
    belay.replace(prototype, `get${field}`, prototype[`getUTC${field}`]);
    belay.replace(prototype, `set${field}`, prototype[`setUTC${field}`]);
  }
  const methods = {
    getDay: prototype.getUTCDay,
    getYear() {
      return this.getUTCFullYear() - 1900;
    },
    setYear(year) {
      return this.setUTCFullYear(year >= 0 && year <= 99 ? 1900 + Number(year) : year);
    },
    getTimezoneOffset() {
      return Number.isNaN(getTime.call(this)) ? NaN : 0;
    },
    toString: written((date, time) => `${date} ${time}`),
    toDateString: written((date) => date),
    toTimeString: written((_, time) => time),
  };
  for (const [name, method] of Object.entries(methods)) belay.replace(prototype, name, method);
  belay.replace(Date, 'parse', parse);
}

return { install, timeOf };
