// Helper methods of numbers.

const { check } = belay.load('methods');

// Excel counts days from the end of 1899.
const EXCEL_DAYS_BEFORE_1970 = 25569;

const millisFrom = {
  ms: (n) => n,
  s: (n) => n * 1000,
  us: (n) => n / 1000,
  excel: (n) => (n - EXCEL_DAYS_BEFORE_1970) * 24 * 60 * 60 * 1000,
};

const isTimestampUnit = (unit) => Object.hasOwn(millisFrom, unit);

function toDateTime(n, unit = 'ms') {
  check(isTimestampUnit(unit), 'toDateTime', 'one of the units ms, s, us and excel');
  return belay.load('datetime').DateTime.fromMillis(millisFrom[unit](n));
}

function remainder(helper, n) {
  check(Number.isInteger(n), helper, 'a whole number');
  return Math.abs(n % 2);
}

const round = (n, digits = 0) => Number(n.toFixed(digits));

const helpers = {
  round,
  floor: (n) => Math.floor(n),
  ceil: (n) => Math.ceil(n),
  abs: (n) => Math.abs(n),
  isEven: (n) => remainder('isEven', n) === 0,
  isOdd: (n) => remainder('isOdd', n) === 1,
  isInteger: (n) => Number.isInteger(n),
  isEmpty: (n) => !n,
  isNotEmpty: (n) => Boolean(n),
  format: (n, locales, options) => n.toLocaleString(locales, options),
  toInt: (n) => round(n),
  toFloat: (n) => n,
  toBoolean: (n) => n !== 0,
  toDateTime,
};

return { helpers, isTimestampUnit };
