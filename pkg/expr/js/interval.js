// Luxon's Interval: the time from one DateTime up to, but without, another.

const { DateTime } = belay.load('datetime');
const { Duration } = belay.load('duration');

const INVALID = 'Invalid Interval';

function dateOf(value) {
  if (DateTime.isDateTime(value)) return value;
  if (value instanceof Date) return DateTime.fromJSDate(value);
  if (typeof value === 'object' && value !== null) return DateTime.fromObject(value);
  throw new TypeError(`an Interval cannot start or end at a ${typeof value}`);
}

class Interval {
  constructor(start, end, invalid = null) {
    this.start = start;
    this.end = end;
    this.invalid = invalid;
    this.isLuxonInterval = true;
  }

  static fromDateTimes(from, to) {
    const start = dateOf(from);
    const end = dateOf(to);
    if (!start.isValid) return Interval.invalid('missing or invalid start');
    if (!end.isValid) return Interval.invalid('missing or invalid end');
    if (end < start) return Interval.invalid('end before start', `the interval ends at ${end}, before its start at ${start}`);
    return new Interval(start, end);
  }

  static after(start, duration) {
    return Interval.fromDateTimes(start, dateOf(start).plus(duration));
  }

  static before(end, duration) {
    return Interval.fromDateTimes(dateOf(end).minus(duration), end);
  }

  static fromISO(text, options) {
    const sides = `${text}`.split('/', 2);
    const [start, end] = [sides[0], sides[1]].map((side) => DateTime.fromISO(side, options));
    const length = Duration.fromISO(start.isValid ? sides[1] : sides[0]);
    if (start.isValid && end.isValid) return Interval.fromDateTimes(start, end);
    if (start.isValid && length.isValid) return Interval.after(start, length);
    if (end.isValid && length.isValid) return Interval.before(end, length);
    return Interval.invalid('unparsable', `"${text}" does not have the form ISO 8601`);
  }

  static invalid(reason, explanation = null) {
    return new Interval(null, null, { reason, explanation });
  }

  static isInterval(value) {
    return value?.isLuxonInterval === true;
  }

  static merge(intervals) {
    const merged = [];
    for (const interval of intervals.toSorted((a, b) => a.start - b.start)) {
      if (merged.length > 0 && merged.at(-1).end >= interval.start) merged.push(merged.pop().union(interval));
      else merged.push(interval);
    }
    return merged;
  }

  // xor gives the stretches that lie in exactly one of the intervals.
  static xor(intervals) {
    const edges = intervals.flatMap(({ start, end }) => [[start, 1], [end, -1]]).sort(([a], [b]) => a - b);
    const stretches = [];
    let depth = 0;
    edges.forEach(([time, step], i) => {
      if (depth === 1 && time > edges[i - 1][0]) stretches.push(new Interval(edges[i - 1][0], time));
      depth += step;
    });
    return Interval.merge(stretches);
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

  get lastDateTime() {
    return this.end?.minus(1) ?? null;
  }

  toDuration(unit, options) {
    return this.isValid ? this.end.diff(this.start, unit, options) : Duration.invalid(this.invalidReason);
  }

  length(unit = 'milliseconds') {
    return this.toDuration(unit).get(unit);
  }

  count(unit = 'milliseconds', options) {
    if (!this.isValid) return NaN;
    const last = this.end.startOf(unit, options);
    return Math.floor(last.diff(this.start.startOf(unit, options), unit).get(unit)) + Number(last < this.end);
  }

  hasSame(unit) {
    return this.isValid && (this.isEmpty() || this.lastDateTime.hasSame(this.start, unit));
  }

  isEmpty() {
    return this.start.ts === this.end.ts;
  }

  isAfter(date) {
    return this.isValid && this.start > date;
  }

  isBefore(date) {
    return this.isValid && this.end <= date;
  }

  contains(date) {
    return this.isValid && this.start <= date && date < this.end;
  }

  overlaps(other) {
    return this.end > other.start && this.start < other.end;
  }

  abutsStart(other) {
    return this.isValid && this.end.ts === other.start?.ts;
  }

  abutsEnd(other) {
    return other.abutsStart(this);
  }

  engulfs(other) {
    return this.isValid && this.start <= other.start && this.end >= other.end;
  }

  equals(other) {
    return this.isValid && other.isValid && this.start.equals(other.start) && this.end.equals(other.end);
  }

  set({ start = this.start, end = this.end } = {}) {
    return this.isValid ? Interval.fromDateTimes(start, end) : this;
  }

  mapEndpoints(change) {
    return Interval.fromDateTimes(change(this.start), change(this.end));
  }

  splitAt(...dates) {
    if (!this.isValid || this.isEmpty()) return [];
    const cuts = dates.map(dateOf).filter((date) => this.contains(date)).sort((a, b) => a - b);
    return [this.start, ...cuts].map((start, i) => new Interval(start, cuts[i] ?? this.end));
  }

  splitBy(duration) {
    const step = Duration.fromDurationLike(duration);
    const pieces = [];
    if (!this.isValid || !(step.toMillis() > 0)) return pieces;
    for (let start = this.start; start < this.end; start = pieces.at(-1).end) {
      // Steps count from the start, so that a short month does not shorten the later ones.
      const next = this.start.plus(step.mapUnits((amount) => amount * (pieces.length + 1)));
      pieces.push(new Interval(start, DateTime.min(this.end, next)));
    }
    return pieces;
  }

  divideEqually(count) {
    return this.isValid ? this.splitBy(this.length() / count).slice(0, count) : [];
  }

  intersection(other) {
    if (!this.isValid) return this;
    const start = DateTime.max(other.start, this.start);
    const end = DateTime.min(other.end, this.end);
    return start < end ? new Interval(start, end) : null;
  }

  union(other) {
    return this.isValid ? new Interval(DateTime.min(other.start, this.start), DateTime.max(other.end, this.end)) : this;
  }

  difference(...others) {
    return Interval.xor([this, ...others]).map((stretch) => this.intersection(stretch)).filter(Boolean);
  }

  #write(writeEnd, separator = '/') {
    return this.isValid ? writeEnd(this.start) + separator + writeEnd(this.end) : INVALID;
  }

  toISO(options) {
    return this.#write((date) => date.toISO(options));
  }

  toISODate() {
    return this.#write((date) => date.toISODate());
  }

  toISOTime(options) {
    return this.#write((date) => date.toISOTime(options));
  }

  toFormat(format, { separator = ' – ' } = {}) {
    return this.#write((date) => date.toFormat(format), separator);
  }

  toJSON() {
    return this.toISO();
  }

  toString() {
    return this.isValid ? `[${this.start} – ${this.end})` : INVALID;
  }

  toLocaleString() {
    throw belay.failure("an Interval's toLocaleString is not supported; use toFormat");
  }
}

return { Interval };
