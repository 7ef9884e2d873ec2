// Intl and the methods that take a locale, over package locale.

const DEFAULT_LOCALE = 'en-US';
const DATE_FIELDS = ['year', 'month', 'day'];
const TIME_FIELDS = ['hour', 'minute', 'second'];

const tagsOf = (locales) => (locales === undefined ? [] : [locales].flat().map(String));
const supportedLocalesOf = (locales) => tagsOf(locales).map((tag) => host.choose(tag)).filter(Boolean);

// localeOf picks the first locale that has data. If none has, the host refuses the first by name.
function localeOf(locales) {
  if (typeof locales === 'string' && locales !== '') return locales;
  if (locales === '') throw new RangeError('a locale cannot be empty');
  return supportedLocalesOf(locales)[0] ?? tagsOf(locales)[0] ?? DEFAULT_LOCALE;
}

// settingsOf copies options, with each value in the type that the host expects.
function settingsOf(options = {}) {
  const settings = {};
  for (const [name, value] of Object.entries(options)) {
    if (value === undefined) continue;
    if (name.endsWith('Digits') || name === 'roundingIncrement') settings[name] = Math.floor(value);
    else if (name === 'hour12' || name === 'ignorePunctuation') settings[name] = Boolean(value);
    else if (name === 'useGrouping') settings[name] = typeof value === 'string' && value !== '' ? value : `${Boolean(value)}`;
    else settings[name] = `${value}`;
  }
  return settings;
}

function numberText(value) {
  if (typeof value === 'bigint') return `${value}`;
  return Object.is(Number(value), -0) ? '-0' : `${Number(value)}`;
}

const refuse = (what) => () => {
  throw belay.failure(`${what} is not supported`);
};

// service makes a constructor, which also works without `new`. Its methods are bound, as format and compare must be.
function service(methodsFor) {
  function Service(locales, options) {
    const requested = localeOf(locales);
    const instance = Object.create(Service.prototype);
    const methods = methodsFor(host.choose(requested) ?? refuse(`the locale "${requested}"`)(), settingsOf(options));
    for (const [name, method] of Object.entries(methods)) belay.replace(instance, name, method);
    return instance;
  }
  return Object.assign(Service, { supportedLocalesOf });
}

function resolvedDateOptions(locale, settings, { calendar, numberingSystem, timeZone, hourCycle, layout }) {
  const resolved = { locale, calendar, numberingSystem, timeZone };
  const shown = (type) => layout.find((part) => part.type === type)?.value;
  if (shown('hour')) Object.assign(resolved, { hourCycle, hour12: hourCycle.startsWith('h1') });
  const styled = settings.dateStyle || settings.timeStyle;
  const names = styled ? [] : ['weekday', 'era', ...DATE_FIELDS, 'dayPeriod', ...TIME_FIELDS];
  for (const name of [...names, 'fractionalSecondDigits', 'timeZoneName', 'dateStyle', 'timeStyle']) {
    const value = { 1: 'numeric', 2: '2-digit' }[shown(name)] ?? settings[name];
    if (value !== undefined) resolved[name] = value;
  }
  return resolved;
}

const DateTimeFormat = service((locale, settings) => {
  const facts = host.dateOptions(locale, settings);
  const write = (date, inParts) => host.date(locale, settings, date === undefined ? Date.now() : Number(date), inParts);
  return {
    format: (date) => write(date, false),
    formatToParts: (date) => write(date, true),
    formatRange: refuse('formatRange'),
    formatRangeToParts: refuse('formatRangeToParts'),
    resolvedOptions: () => resolvedDateOptions(locale, settings, facts),
  };
});

const NumberFormat = service((locale, settings) => {
  const resolved = host.numberOptions(locale, settings);
  const useGrouping = { true: 'always', false: false }[resolved.useGrouping] ?? resolved.useGrouping;
  return {
    format: (value) => host.number(locale, settings, numberText(value), false),
    formatToParts: (value) => host.number(locale, settings, numberText(value), true),
    formatRange: refuse('formatRange'),
    formatRangeToParts: refuse('formatRangeToParts'),
    resolvedOptions: () => ({ locale, numberingSystem: 'latn', ...resolved, useGrouping }),
  };
});

const PluralRules = service((locale, { type = 'cardinal', ...settings }) => ({
  select: (value) => host.plural(locale, settings, numberText(value), type === 'ordinal'),
  selectRange: refuse('selectRange'),
  resolvedOptions: () => ({ locale, type, pluralCategories: host.pluralCategories(locale, {}, type === 'ordinal') }),
}));

const RelativeTimeFormat = service((locale, settings) => ({
  format: (value, unit) => host.relative(locale, settings, numberText(value), `${unit}`, false),
  formatToParts: (value, unit) =>
    host
      .relative(locale, settings, numberText(value), `${unit}`, true)
      .map((part) => (part.type === 'literal' ? part : { ...part, unit: unit.replace(/s$/, '') })),
  resolvedOptions: () => ({ locale, style: 'long', numeric: 'always', ...settings, numberingSystem: host.numberOptions(locale, {}).numberingSystem }),
}));

const ListFormat = service((locale, settings) => {
  function write(list = [], inParts) {
    const elements = [...list];
    if (elements.some((element) => typeof element !== 'string')) throw new TypeError('a list to format can hold only strings');
    return host.list(locale, settings, elements, inParts);
  }
  return {
    format: (list) => write(list, false),
    formatToParts: (list) => write(list, true),
    resolvedOptions: () => ({ locale, type: 'conjunction', style: 'long', ...settings }),
  };
});

const DisplayNames = service((locale, { type, style = 'long', fallback = 'code' }) => {
  if (style !== 'long') refuse(`the ${style} style of display names`)();
  return {
    of: (code) => host.displayName(locale, {}, type, `${code}`) || (fallback === 'code' ? code : undefined),
    resolvedOptions: () => ({ locale, style, type, fallback }),
  };
});

// A sort compares each text many times, so its key is fetched once. This bounds the characters that are kept.
const MAX_KEPT_KEYS = 1 << 24;

function comparison(locale, { numeric, ...others }) {
  const settings = { ...others, numeric: numeric === 'true' };
  const keys = new Map();
  let kept = 0;
  function keyOf(text) {
    let key = keys.get(text);
    if (key === undefined) {
      key = host.sortKey(locale, settings, text);
      kept += key.length;
      if (kept <= MAX_KEPT_KEYS) keys.set(text, key);
    }
    return key;
  }
  return (a, b) => {
    const left = keyOf(`${a}`);
    const right = keyOf(`${b}`);
    return left < right ? -1 : Number(left > right);
  };
}

const Collator = service((locale, settings) => ({
  compare: comparison(locale, settings),
  resolvedOptions: () => ({
    locale,
    usage: 'sort',
    sensitivity: 'variant',
    ignorePunctuation: false,
    collation: 'default',
    numeric: false,
    caseFirst: 'false',
    ...settings,
    ...(settings.numeric && { numeric: settings.numeric === 'true' }),
  }),
}));

const comparisons = new Map();

function localeCompare(text, other, locales, options) {
  const key = options === undefined && typeof locales !== 'object' ? locales : JSON.stringify([locales, options]);
  if (!comparisons.has(key)) comparisons.set(key, comparison(localeOf(locales), settingsOf(options)));
  return comparisons.get(key)(text, other);
}

// dateMethod makes a toLocale method that shows the default fields unless the options name one of the deciding ones.
function dateMethod(defaults, deciding, refusedStyle) {
  return function (locales, options) {
    const time = Date.prototype.getTime.call(this);
    if (Number.isNaN(time)) return 'Invalid Date';
    const settings = settingsOf(options);
    if (settings[refusedStyle]) throw new TypeError(`the option ${refusedStyle} does not apply here`);
    if (![...deciding, 'dateStyle', 'timeStyle'].some((name) => name in settings)) {
      for (const name of defaults) settings[name] = 'numeric';
    }
    return host.date(localeOf(locales), settings, time, false);
  };
}

function numberToLocaleString(locales, options) {
  return host.number(localeOf(locales), settingsOf(options), numberText(this.valueOf()), false);
}

const caseMethod = (upper) =>
  function (locales) {
    if (locales === undefined) return upper ? `${this}`.toUpperCase() : `${this}`.toLowerCase();
    return host.changeCase(localeOf(locales), {}, `${this}`, upper);
  };

const dateDeciders = [...DATE_FIELDS, 'weekday'];
const timeDeciders = [...TIME_FIELDS, 'dayPeriod', 'fractionalSecondDigits'];
const missing = (name) =>
  function () {
    refuse(`Intl.${name}`)();
  };

return {
  Intl: {
    Collator,
    DateTimeFormat,
    DisplayNames,
    ListFormat,
    NumberFormat,
    PluralRules,
    RelativeTimeFormat,
    getCanonicalLocales: (locales) => [...new Set(tagsOf(locales).map((tag) => host.choose(tag) ?? tag))],
    ...Object.fromEntries(host.lacking().map((name) => [name, missing(name)])),
  },
  localeCompare,
  settingsOf,
  weekOf: (locale) => host.week(locale, {}),
  'Date.prototype.toLocaleString': dateMethod([...DATE_FIELDS, ...TIME_FIELDS], [...dateDeciders, ...timeDeciders]),
  'Date.prototype.toLocaleDateString': dateMethod(DATE_FIELDS, dateDeciders, 'timeStyle'),
  'Date.prototype.toLocaleTimeString': dateMethod(TIME_FIELDS, timeDeciders, 'dateStyle'),
  'Number.prototype.toLocaleString': numberToLocaleString,
  'BigInt.prototype.toLocaleString': numberToLocaleString,
  'Array.prototype.toLocaleString'(locales, options) {
    return Array.from(this, (element) => element?.toLocaleString(locales, options) ?? '').join(',');
  },
  'String.prototype.toLocaleLowerCase': caseMethod(false),
  'String.prototype.toLocaleUpperCase': caseMethod(true),
};
