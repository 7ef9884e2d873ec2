// Observes the layout of dates. A pattern is text with fields: {day:2} is a number
// of at least two digits, and {month:#4} is an entry of the fourth list of names.

const numeric = [undefined, 'numeric', '2-digit'];
const named = [undefined, 'narrow', 'short', 'long'];
const styles = [undefined, 'short', 'medium', 'long', 'full'];
const clocks = [undefined, true, false];

// Every field of the sample has one digit, so padding shows.
const sampleOf = (calendar) => Date.UTC(2009, 2, calendar === 'persian' ? 24 : 4, 5, 6, 7);
const range = (length, at) => Array.from({ length }, (_, index) => at(index));
const samplesOf = (calendar) => ({
  month: range(12, (month) => Date.UTC(2009, calendar === 'persian' ? month + 3 : month, 4)),
  weekday: range(7, (day) => Date.UTC(2009, 2, 1 + day)),
  dayPeriod: range(24, (hour) => Date.UTC(2009, 2, 4, hour)),
  era: [Date.UTC(-5, 0), sampleOf(calendar)],
});

function combinations(choices) {
  return Object.entries(choices).reduce(
    (partial, [option, values]) => partial.flatMap((options) => values.map((value) => ({ ...options, [option]: value }))),
    [{}],
  );
}

const keyOf = (kind, options) => `${kind}/${Object.values(options).map((value) => value ?? '').join('/')}`;

export function observeDates(tag, nameLists) {
  const facts = new Map();
  const { calendar } = new Intl.DateTimeFormat(tag).resolvedOptions();
  const sample = sampleOf(calendar);
  const samplesByField = samplesOf(calendar);

  function field(format, { type, value }) {
    if (type === 'literal') return value;
    if (type === 'timeZoneName') return `{${type}}`;
    if (/^\p{Nd}+$/u.test(value)) return `{${type}:${value.length === 2 ? 2 : 1}}`;
    const names = samplesByField[type].map((date) => format.formatToParts(date).find((part) => part.type === type).value).join('|');
    if (!nameLists.includes(names)) nameLists.push(names);
    facts.set(`names/#${nameLists.indexOf(names)}`, names);
    return `{${type}:#${nameLists.indexOf(names)}}`;
  }

  function pattern(options) {
    const format = new Intl.DateTimeFormat(tag, { ...options, timeZone: 'UTC' });
    return format.formatToParts(sample).map((part) => field(format, part)).join('');
  }

  const month = [...numeric, ...named.slice(1)];
  for (const options of combinations({ weekday: named, era: named, year: numeric, month, day: numeric })) {
    // Node.js 24 aborts on these, so Belay refuses them.
    if (tag === 'de-CH' && options.era && options.weekday) facts.set(keyOf('date', options), '');
    else facts.set(keyOf('date', options), pattern(options));
  }

  const timeZoneName = [undefined, 'short', 'long', 'shortOffset', 'longOffset'];
  const clock = { hour: numeric, minute: numeric, second: numeric, hour12: clocks };
  const times = [
    ...combinations({ weekday: named, dayPeriod: [undefined], ...clock, timeZoneName }),
    ...combinations({ weekday: [undefined], dayPeriod: named.slice(1), ...clock, timeZoneName: [undefined] }),
  ];
  for (const options of times) {
    if (options.hour || options.minute || options.second || options.dayPeriod) facts.set(keyOf('time', options), pattern(options));
  }

  for (const options of combinations({ dateStyle: styles, timeStyle: styles, hour12: clocks })) {
    facts.set(keyOf('style', options), pattern(options));
  }

  const time = { hour: 'numeric', minute: 'numeric' };
  for (const options of combinations({ weekday: named, month })) {
    const date = { ...options, year: 'numeric', day: 'numeric' };
    facts.set(keyOf('join', options), pattern({ ...date, ...time }).replace(pattern(date), '{date}').replace(pattern(time), '{time}'));
  }

  for (const hour12 of clocks) {
    facts.set(keyOf('hourCycle', { hour12 }), new Intl.DateTimeFormat(tag, { hour: 'numeric', hour12 }).resolvedOptions().hourCycle);
  }
  return facts;
}
