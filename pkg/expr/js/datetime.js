// Luxon's DateTime, over package datetime. Its ways of writing itself are in datetime_text.js.

const { Duration, amountsOf, renamed } = belay.load('duration');

const CLOCK_FIELDS = ['year', 'month', 'day', 'hour', 'minute', 'second', 'millisecond'];
const FIELDS = [...CLOCK_FIELDS, 'ordinal', 'weekYear', 'weekNumber', 'weekday'];
const MACHINE_ZONES = ['local', 'system'];
const NO_OPTIONS = Object.freeze({});

function fieldOf(name) {
  if (FIELDS.includes(name)) return name;
  const singular = name.toLowerCase().replace(/s$/, '');
  const field = FIELDS.find((known) => known.toLowerCase() === singular);
  if (singular.startsWith('localweek')) throw belay.failure(`setting ${name} is not supported`);
  // Luxon takes a quarter and does nothing with it.
  if (field === undefined && singular !== 'quarter') throw new Error(`"${name}" is not a part of a date`);
  return field ?? singular;
}

// zoneName gives undefined for the workflow's zone. The machine's zone is always UTC.
function zoneName(zone) {
  if (zone === undefined || zone === null) return undefined;
  if (typeof zone === 'number') {
    const minutes = Math.abs(zone);
    return `UTC${zone < 0 ? '-' : '+'}${Math.trunc(minutes / 60)}:${`${minutes % 60}`.padStart(2, '0')}`;
  }
  const name = `${zone.name ?? zone}`;
  if (MACHINE_ZONES.includes(name.toLowerCase())) return 'UTC';
  return name === 'default' ? undefined : name;
}

function read(form, input, { zone, setZone, locale } = NO_OPTIONS, format = '') {
  return new DateTime(host.read(form, input, zoneName(zone), setZone, format, locale), locale);
}

// fromArguments serves local and utc: fields from the year down, then perhaps options.
function fromArguments(args, forced) {
  const options = { ...(typeof args.at(-1) === 'object' ? args.pop() : {}), ...forced };
  if (args[0] === undefined) return DateTime.fromMillis(Date.now(), options);
  return DateTime.fromObject(Object.fromEntries(args.map((value, i) => [CLOCK_FIELDS[i], value])), options);
}

function extreme(dates, beats) {
  if (!dates.every(DateTime.isDateTime)) throw new TypeError('min and max take only DateTimes');
  return dates.reduce((best, date) => (beats(date.ts, best.ts) ? date : best), dates[0]);
}

function changed(date, operation, first, second) {
  return date.isValid ? new DateTime(operation(date.ts, date.zoneName, first, second), date.locale) : date;
}

class DateTime {
  // The host gives [milliseconds, zone], or why there is no date.
  constructor(made, locale) {
    const valid = Array.isArray(made);
    this.ts = valid ? made[0] : NaN;
    this.zoneName = valid ? made[1] : null;
    this.locale = valid ? (locale ?? 'en-US') : null;
    this.invalid = valid ? null : made;
    this.isLuxonDateTime = true;
  }

  static now() {
    return DateTime.fromMillis(Date.now());
  }

  static local(...args) {
    return fromArguments(args);
  }

  static utc(...args) {
    return fromArguments(args, { zone: 'UTC' });
  }

  static fromMillis(milliseconds, { zone, locale } = {}) {
    if (typeof milliseconds !== 'number') throw new TypeError(`a timestamp must be a number, not a ${typeof milliseconds}`);
    return new DateTime(host.at(milliseconds, zoneName(zone)), locale);
  }

  static fromSeconds(seconds, options) {
    return DateTime.fromMillis(typeof seconds === 'number' ? seconds * 1000 : seconds, options);
  }

  static fromJSDate(date, options) {
    return DateTime.fromMillis(date instanceof Date ? date.getTime() : NaN, options);
  }

  static fromObject(object, options) {
    const fields = renamed(object ?? {}, fieldOf);
    if (!Object.values(fields).every(Number.isInteger)) return DateTime.invalid('unit out of range', 'the parts of a date must be whole numbers');
    return read('fields', fields, options);
  }

  static fromISO(text, options) {
    return read('ISO', `${text}`, options);
  }

  static fromSQL(text, options) {
    return read('SQL', `${text}`, options);
  }

  static fromHTTP(text, options) {
    return read('HTTP', `${text}`, options);
  }

  static fromRFC2822(text, options) {
    return read('RFC2822', `${text}`, options);
  }

  static fromFormat(text, format, options) {
    if (typeof text !== 'string' || format === undefined) throw new TypeError('fromFormat takes a text and a format');
    return read('format', text, options, format);
  }

  static fromString(text, format, options) {
    return DateTime.fromFormat(text, format, options);
  }

  static invalid(reason, explanation = null) {
    return new DateTime({ reason, explanation });
  }

  static isDateTime(value) {
    return value?.isLuxonDateTime === true;
  }

  static min(...dates) {
    return extreme(dates, (a, b) => a < b);
  }

  static max(...dates) {
    return extreme(dates, (a, b) => a > b);
  }

  get isValid() {
    return this.invalid === null;
  }

  get invalidReason() {
    return this.invalid?.reason ?? null;
  }

  get invalidExplanation() {
    return this.invalid?.explanation ?? null;
  }

  get isInDST() {
    return this.isValid && host.isDST(this.ts, this.zoneName);
  }

  get isInLeapYear() {
    return this.daysInYear === 366;
  }

  get isWeekend() {
    return this.isValid && weekOf(this).weekend.includes(this.weekday);
  }

  get isOffsetFixed() {
    return this.isValid ? this.zoneName.startsWith('UTC') : null;
  }

  get zone() {
    const name = this.zoneName;
    return {
      name,
      type: this.isOffsetFixed ? 'fixed' : 'iana',
      isUniversal: this.isOffsetFixed,
      isValid: this.isValid,
      offset: (ts) => host.offset(ts, name),
      equals: (other) => other.name === name,
    };
  }

  get(field) {
    return this[field];
  }

  set(fields) {
    return changed(this, host.set, renamed(fields, fieldOf));
  }

  plus(duration) {
    return changed(this, host.add, amountsOf(duration));
  }

  minus(duration) {
    return this.plus(Duration.fromDurationLike(duration).negate());
  }

  startOf(unit, { useLocaleWeeks } = {}) {
    return changed(this, host.startOf, unit, useLocaleWeeks && weekOf(this).firstDay);
  }

  endOf(unit, { useLocaleWeeks } = {}) {
    return changed(this, host.endOf, unit, useLocaleWeeks && weekOf(this).firstDay);
  }

  setZone(zone, { keepLocalTime, keepCalendarTime } = NO_OPTIONS) {
    if (keepLocalTime || keepCalendarTime) return changed(this, host.keepClock, zoneName(zone));
    return changed(this, (ts) => host.at(ts, zoneName(zone)));
  }

  toUTC(offset = 0, options) {
    return this.setZone(offset, options);
  }

  toLocal() {
    return this.setZone();
  }

  setLocale(locale) {
    return this.isValid ? new DateTime([this.ts, this.zoneName], locale) : this;
  }

  reconfigure({ locale = this.locale, outputCalendar = 'gregory', numberingSystem = 'latn' } = {}) {
    if (outputCalendar !== 'gregory' || numberingSystem !== 'latn') throw belay.failure('other calendars and numbering systems are not supported');
    return this.setLocale(locale);
  }

  diff(other, unit = 'milliseconds', options = {}) {
    if (!this.isValid || !other.isValid) return Duration.invalid('created by diffing an invalid DateTime');
    const amounts = host.diff(this.ts, this.zoneName, other.ts, other.zoneName, [unit].flat(), options.conversionAccuracy);
    return new Duration(amounts, { locale: this.locale, ...options });
  }

  diffNow(unit, options) {
    return this.diff(DateTime.now(), unit, options);
  }

  until(end) {
    return this.isValid ? belay.load('interval').Interval.fromDateTimes(this, end) : this;
  }

  hasSame(other, unit, options) {
    if (!this.isValid) return false;
    const moved = this.setZone(other.zoneName, { keepLocalTime: true });
    return moved.startOf(unit, options).ts <= other.valueOf() && other.valueOf() <= moved.endOf(unit, options).ts;
  }

  equals(other) {
    return this.isValid && this.ts === other.ts && this.zoneName === other.zoneName && this.locale === other.locale;
  }

  valueOf() {
    return this.ts;
  }

  toMillis() {
    return this.ts;
  }

  toSeconds() {
    return this.ts / 1000;
  }

  toUnixInteger() {
    return Math.floor(this.ts / 1000);
  }

  toJSDate() {
    return new Date(this.ts);
  }

  toBSON() {
    return this.toJSDate();
  }

  toObject() {
    return this.isValid ? Object.fromEntries(CLOCK_FIELDS.map((field) => [field, this[field]])) : {};
  }
}

const weekOf = (date) => belay.load('intl').weekOf(date.locale);

// defineGetter adds a property that an invalid date answers with whenInvalid.
function defineGetter(name, whenInvalid, compute) {
  Object.defineProperty(DateTime.prototype, name, {
    get() {
      return this.isValid ? compute(this) : whenInvalid;
    },
  });
}

for (const field of FIELDS) defineGetter(field, NaN, (date) => host.get(date.ts, date.zoneName, field));

const numbers = {
  offset: (date) => host.offset(date.ts, date.zoneName),
  quarter: (date) => Math.ceil(date.month / 3),
  daysInMonth: (date) => date.endOf('month').day,
  daysInYear: (date) => date.endOf('year').ordinal,
  weeksInWeekYear: (date) => DateTime.utc(date.weekYear, 12, 28).weekNumber,
  weeksInLocalWeekYear: (date) => date.set({ year: date.localWeekYear, month: 12, day: 28 }).localWeekNumber,
  localWeekday: (date) => ((date.weekday - weekOf(date).firstDay + 7) % 7) + 1,
  localWeekNumber: (date) => Number(date.toFormat('n')),
  localWeekYear: (date) => Number(date.toFormat('iiii')),
};
for (const [name, compute] of Object.entries(numbers)) defineGetter(name, NaN, compute);

const words = { monthShort: 'LLL', monthLong: 'LLLL', weekdayShort: 'ccc', weekdayLong: 'cccc', offsetNameShort: 'ZZZZ', offsetNameLong: 'ZZZZZ' };
for (const [name, token] of Object.entries(words)) defineGetter(name, null, (date) => date.toFormat(token));
defineGetter('c', null, (date) => date.toObject());

// What is missing fails the node, where a plain exception would quietly give undefined.
function refuse(owner, names) {
  for (const name of names) {
    belay.replace(owner, name, () => {
      throw belay.failure(`DateTime's ${name} is not supported`);
    });
  }
}
refuse(DateTime, host.lacking());
refuse(DateTime.prototype, ['getPossibleOffsets', 'resolvedLocaleOptions']);

belay.load('datetime_text').extend(DateTime, host);

return {
  DateTime,
  readAny: (text) => read('any', text, { setZone: true }),
  get $now() {
    return DateTime.now();
  },
  get $today() {
    return DateTime.now().startOf('day');
  },
};
