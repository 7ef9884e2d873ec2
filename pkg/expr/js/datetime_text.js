// The ways in which a DateTime writes itself.

const INVALID = 'Invalid DateTime';

const PRESET_TOKENS = {
  DATE_SHORT: 'D',
  DATE_MED: 'DD',
  DATE_MED_WITH_WEEKDAY: 'DD',
  DATE_FULL: 'DDD',
  DATE_HUGE: 'DDDD',
  TIME_SIMPLE: 't',
  TIME_WITH_SECONDS: 'tt',
  TIME_WITH_SHORT_OFFSET: 'ttt',
  TIME_WITH_LONG_OFFSET: 'tttt',
  TIME_24_SIMPLE: 'T',
  TIME_24_WITH_SECONDS: 'TT',
  TIME_24_WITH_SHORT_OFFSET: 'TTT',
  TIME_24_WITH_LONG_OFFSET: 'TTTT',
  DATETIME_SHORT: 'f',
  DATETIME_MED: 'ff',
  DATETIME_MED_WITH_WEEKDAY: 'ff',
  DATETIME_FULL: 'fff',
  DATETIME_HUGE: 'ffff',
  DATETIME_SHORT_WITH_SECONDS: 'F',
  DATETIME_MED_WITH_SECONDS: 'FF',
  DATETIME_FULL_WITH_SECONDS: 'FFF',
  DATETIME_HUGE_WITH_SECONDS: 'FFFF',
};

const PRECISIONS = ['year', 'month', 'day', 'hour', 'minute', 'second', 'millisecond'];
const ISO_PIECES = /^([+-]?\d+)-(\d\d)-(\d\d)T(\d\d):(\d\d):(\d\d)\.(\d+)(.*)$/;

function pieceCount(precision = 'millisecond') {
  const count = PRECISIONS.indexOf(precision.toLowerCase().replace(/s$/, '')) + 1;
  if (count === 0) throw new RangeError(`"${precision}" is not a precision`);
  return count;
}

function isoDate(date, { format, precision } = {}) {
  const pieces = ISO_PIECES.exec(date.toJSON()).slice(1, 4);
  return pieces.slice(0, pieceCount(precision)).join(format === 'basic' ? '' : '-');
}

function isoTime(date, { format, precision, suppressSeconds, suppressMilliseconds, includeOffset = true, extendedZone } = {}) {
  const [hour, minute, second, millis, offset] = ISO_PIECES.exec(date.toJSON()).slice(4);
  let count = Math.max(pieceCount(precision) - 3, 0);
  if (millis === '000' && suppressMilliseconds) count = Math.min(count, 3);
  if (millis === '000' && second === '00' && suppressSeconds) count = Math.min(count, 2);
  let text = [hour, minute, second].slice(0, count).join(format === 'basic' ? '' : ':');
  if (count === 4) text += `.${millis}`;
  if (!extendedZone) return includeOffset ? text + offset : text;
  return `${text}${includeOffset ? date.toFormat('ZZ') : ''}[${ianaName(date.zoneName)}]`;
}

// IANA's names for bare offsets count westwards.
const ianaName = (zone) => zone.replace(/^UTC$/, 'Etc/UTC').replace(/^UTC\+/, 'Etc/GMT-').replace(/^UTC-/, 'Etc/GMT+');

function sqlTime(date, { includeOffset = true, includeZone = false, includeOffsetSpace = true } = {}) {
  const zone = includeZone ? 'z' : includeOffset && 'ZZ';
  return english(date, zone ? `HH:mm:ss.SSS${includeOffsetSpace ? ' ' : ''}${zone}` : 'HH:mm:ss.SSS');
}

const english = (date, format) => date.toFormat(format, { locale: 'en-US' });

function extend(DateTime, dates) {
  function localized(write, date, format = DateTime.DATE_SHORT, { locale = date.locale } = {}) {
    const { timeZone, ...settings } = belay.load('intl').settingsOf(format);
    return write(date.ts, timeZone ?? date.zoneName, locale, settings);
  }

  function relative(date, { base = DateTime.now().setZone(date.zoneName), locale = date.locale, unit, padding = 0, ...options }, calendar) {
    const units = unit ?? (calendar ? ['years', 'months', 'days'] : ['years', 'months', 'days', 'hours', 'minutes', 'seconds']);
    const ts = date.ts + (date.ts < base.ts ? -padding : padding);
    const wording = { style: options.style, numeric: calendar ? 'auto' : 'always' };
    const digits = options.round === false ? 2 : 0;
    return dates.relative(ts, date.zoneName, base.ts, base.zoneName, locale, wording, [units].flat(), calendar, options.rounding ?? 'trunc', digits);
  }

  function toISO(date, options) {
    if (options === undefined) return dates.iso(date.ts, date.zoneName);
    return isoDate(date, options) + (pieceCount(options.precision) > 3 ? 'T' : '') + isoTime(date, options);
  }

  // Each writer is listed under what it gives for an invalid date.
  const writers = [
    [null, {
      toISO,
      toJSON: (date) => toISO(date),
      toISODate: isoDate,
      toISOTime: (date, options) => (options?.includePrefix ? 'T' : '') + isoTime(date, options),
      toISOWeekDate: (date) => english(date, "kkkk-'W'WW-c"),
      toRFC2822: (date) => english(date, 'EEE, dd LLL yyyy HH:mm:ss ZZZ'),
      toHTTP: (date) => english(date.toUTC(), "EEE, dd LLL yyyy HH:mm:ss 'GMT'"),
      toSQLDate: (date) => isoDate(date),
      toSQLTime: sqlTime,
      toSQL: (date, options) => `${isoDate(date)} ${sqlTime(date, options)}`,
      toRelative: (date, options = {}) => relative(date, options, false),
      toRelativeCalendar: (date, options = {}) => relative(date, options, true),
    }],
    [INVALID, {
      toString: (date) => toISO(date),
      toFormat(date, format, options) {
        if (typeof format !== 'string') throw new TypeError('a date format must be a string');
        return dates.format(date.ts, date.zoneName, options?.locale ?? date.locale, format);
      },
      toLocaleString: (date, format, options) => localized(dates.localized, date, format, options),
    }],
    [Object.freeze([]), { toLocaleParts: (date, format) => localized(dates.localizedParts, date, format) }],
  ];
  for (const [whenInvalid, methods] of writers) {
    for (const [name, write] of Object.entries(methods)) {
      belay.replace(DateTime.prototype, name, function (first, second) {
        return this.isValid ? write(this, first, second) : whenInvalid;
      });
    }
  }

  for (const [name, token] of Object.entries(PRESET_TOKENS)) {
    const extra = name.endsWith('WITH_WEEKDAY') && { weekday: 'short' };
    Object.defineProperty(DateTime, name, { get: () => ({ ...dates.preset(token), ...extra }) });
  }
}

return { extend };
