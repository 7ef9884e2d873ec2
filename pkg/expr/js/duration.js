// Luxon's Duration, over package datetime.

const UNITS = ['years', 'quarters', 'months', 'weeks', 'days', 'hours', 'minutes', 'seconds', 'milliseconds'];
const INVALID = 'Invalid Duration';

function unitOf(name) {
  if (UNITS.includes(name)) return name;
  const unit = `${name}`.toLowerCase().replace(/s?$/, 's');
  if (!UNITS.includes(unit)) throw new Error(`"${name}" is not a unit of time`);
  return unit;
}

function amountOf(value) {
  const amount = Number(value);
  if (typeof value === 'boolean' || value === '' || !Number.isFinite(amount)) throw new Error(`"${value}" is not an amount of time`);
  return amount;
}

// renamed copies an object of amounts under their proper names, leaving out those that are missing.
function renamed(object, nameOf) {
  const amounts = {};
  const names = Object.keys(object);
  for (let i = 0; i < names.length; i++) {
    const name = names[i];
    const value = object[name];
    if (value !== undefined && value !== null) amounts[nameOf(name)] = amountOf(value);
  }
  return amounts;
}

class Duration {
  constructor(values, { locale = 'en-US', conversionAccuracy = 'casual', invalid = null } = {}) {
    this.values = values;
    this.locale = locale;
    this.conversionAccuracy = conversionAccuracy;
    this.invalid = invalid;
    this.isLuxonDuration = true;
  }

  static fromObject(object, options) {
    if (typeof object !== 'object' || object === null) throw new TypeError('a Duration needs an object of amounts');
    return new Duration(renamed(object, unitOf), options);
  }

  static fromMillis(milliseconds, options) {
    return Duration.fromObject({ milliseconds }, options);
  }

  static fromDurationLike(value) {
    if (Duration.isDuration(value)) return value;
    return typeof value === 'number' ? Duration.fromMillis(value) : Duration.fromObject(value);
  }

  static fromISO(text, options) {
    const values = host.parse(`${text}`);
    return values ? new Duration(values, options) : unparsable(text);
  }

  static fromISOTime(text, options) {
    const [clock, fraction = ''] = `${text}`.replace(/^T/, '').split(/[.,](?=\d+$)/);
    const isClock = /^\d\d(:?\d\d){0,2}$/.test(clock);
    const pairs = isClock ? clock.match(/\d\d/g) : [];
    if (pairs.length < (fraction ? 3 : 1)) return unparsable(text);
    const [hours, minutes = 0, seconds = 0] = pairs;
    return Duration.fromObject({ hours, minutes, seconds, milliseconds: fraction.padEnd(3, '0').slice(0, 3) }, options);
  }

  static invalid(reason, explanation = null) {
    return new Duration({}, { locale: null, invalid: { reason, explanation } });
  }

  static isDuration(value) {
    return value?.isLuxonDuration === true;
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

  #with(values) {
    return this.isValid ? new Duration(values, this) : this;
  }

  get(unit) {
    return this[unitOf(unit)];
  }

  set(values) {
    return this.#with({ ...this.values, ...renamed(values, unitOf) });
  }

  reconfigure(options = {}) {
    return new Duration(this.values, { ...this, ...options });
  }

  plus(duration) {
    const other = Duration.fromDurationLike(duration);
    const units = UNITS.filter((unit) => unit in this.values || unit in other.values);
    return this.#with(Object.fromEntries(units.map((unit) => [unit, this[unit] + other[unit]])));
  }

  minus(duration) {
    return this.plus(Duration.fromDurationLike(duration).negate());
  }

  mapUnits(change) {
    const values = {};
    for (const unit in this.values) values[unit] = amountOf(change(this.values[unit], unit));
    return this.#with(values);
  }

  negate() {
    return this.mapUnits((amount) => 0 - amount);
  }

  shiftTo(...units) {
    return this.#with(host.shiftTo(this.values, this.conversionAccuracy, units.map(unitOf)));
  }

  shiftToAll() {
    return this.shiftTo(...UNITS.filter((unit) => unit !== 'quarters'));
  }

  normalize() {
    // The spread keeps the units in the order in which they were given.
    return this.#with({ ...this.values, ...host.normalize(this.values, this.conversionAccuracy) });
  }

  removeZeros() {
    return this.#with(Object.fromEntries(Object.entries(this.values).filter(([, amount]) => amount !== 0)));
  }

  rescale() {
    return this.normalize().shiftToAll().removeZeros();
  }

  as(unit) {
    return this.shiftTo(unit).get(unit);
  }

  equals(other) {
    return this.isValid && other.isValid && this.locale === other.locale && UNITS.every((unit) => this[unit] === other[unit]);
  }

  toObject() {
    return { ...this.values };
  }

  toMillis() {
    return this.isValid ? host.millis(this.values, this.conversionAccuracy) : NaN;
  }

  valueOf() {
    return this.toMillis();
  }

  toISO() {
    return this.isValid ? host.iso(this.values) : null;
  }

  toJSON() {
    return this.toISO();
  }

  toString() {
    return this.toISO();
  }

  toISOTime(options) {
    const millis = this.toMillis();
    if (!(millis >= 0 && millis < 24 * 60 * 60 * 1000)) return null;
    return belay.load('datetime').DateTime.fromMillis(millis, { zone: 'UTC' }).toISOTime({ ...options, includeOffset: false });
  }

  toFormat(format, { floor, round, signMode } = {}) {
    if (!this.isValid) return INVALID;
    return host.format(this.values, this.conversionAccuracy, format, floor !== false && round !== false, signMode);
  }

  toHuman({ showZeros = true, listStyle = 'narrow', ...options } = {}) {
    if (!this.isValid) return INVALID;
    const { NumberFormat, ListFormat } = belay.load('intl').Intl;
    const word = (unit) => new NumberFormat(this.locale, { style: 'unit', unitDisplay: 'long', ...options, unit: unit.slice(0, -1) }).format(this[unit]);
    const shown = UNITS.filter((unit) => unit in this.values && (showZeros || this[unit] !== 0));
    return new ListFormat(this.locale, { type: 'conjunction', style: listStyle }).format(shown.map(word));
  }
}

function unparsable(text) {
  return Duration.invalid('unparsable', `"${text}" does not have the form ISO 8601`);
}

for (const unit of UNITS) {
  Object.defineProperty(Duration.prototype, unit, {
    get() {
      return this.isValid ? (this.values[unit] ?? 0) : NaN;
    },
  });
}

// amountsOf is fromDurationLike for a caller that needs only the amounts.
function amountsOf(value) {
  const isPlain = typeof value === 'object' && value !== null && !Duration.isDuration(value);
  return isPlain ? renamed(value, unitOf) : Duration.fromDurationLike(value).values;
}

return { Duration, amountsOf, renamed };
