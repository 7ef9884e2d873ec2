// Helper methods of DateTimes. A Date has them too, in the workflow's zone, and gets Dates back.

const { check } = belay.load('methods');
const { DateTime } = belay.load('datetime');

const ABBREVIATIONS = { ms: 'milliseconds', sec: 'seconds', secs: 'seconds', min: 'minutes', hr: 'hours', hrs: 'hours' };
const PARTS = { week: 'weekNumber', yearDayNumber: 'ordinal' };
const UNIT = /^(year|quarter|month|week|day|hour|minute|second|millisecond)s?$/;

const unitOf = (name) => ABBREVIATIONS[name] ?? name;

function dateOf(value) {
  if (typeof value === 'string') return belay.load('methods_string').helpers.toDateTime(value);
  return value instanceof Date ? DateTime.fromJSDate(value) : value;
}

const durationOf = (amount, unit) => (unit === undefined ? amount : { [unitOf(unit)]: amount });

function diffTo(date, other, unit = 'days') {
  const units = [unit].flat();
  check(units.every((name) => UNIT.test(name)), 'diffTo', 'units such as days or hours');
  const between = date.diff(dateOf(other), units);
  return units.length === 1 ? between.as(units[0]) : between.toObject();
}

function extract(date, part = 'week') {
  const singular = UNIT.exec(unitOf(part))?.[1] ?? part;
  return date.get(PARTS[singular] ?? singular);
}

function isBetween(date, ...bounds) {
  check(bounds.length === 2, 'isBetween', 'two dates');
  const [a, b] = bounds.map(dateOf);
  return (a < date && date < b) || (b < date && date < a);
}

function isInLast(date, amount, unit = 'minutes') {
  const now = DateTime.now();
  return now.minus(durationOf(amount, unit)) <= date && date <= now;
}

const onDateTimes = {
  plus: (date, amount, unit) => date.plus(durationOf(amount, unit)),
  minus: (date, amount, unit) => date.minus(durationOf(amount, unit)),
  beginningOf: (date, unit = 'week') => date.startOf(unit),
  endOfMonth: (date) => date.endOf('month'),
  format: (date, format, options) => date.toFormat(format, options),
  diffTo,
  diffToNow: (date, unit) => diffTo(date, DateTime.now(), unit),
  extract,
  isBetween,
  isInLast,
  isDst: (date) => date.isInDST,
  isWeekend: (date) => date.weekday >= 6,
  isEmpty: () => false,
  isNotEmpty: () => true,
  toInt: (date) => date.toMillis(),
  toFloat: (date) => date.toMillis(),
  toBoolean: () => undefined,
};

const helpers = { toDateTime: dateOf };
for (const [name, helper] of Object.entries(onDateTimes)) {
  helpers[name] = (date, ...args) => {
    const result = helper(dateOf(date), ...args);
    return date instanceof Date && DateTime.isDateTime(result) ? result.toJSDate() : result;
  };
}

return { helpers };
