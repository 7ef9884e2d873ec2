// Observes the layout of numbers. In a pattern, {number} stands for the digits and {unit:km} is a fixed part.

const digitParts = new Set(['integer', 'group', 'decimal', 'fraction']);
const widths = ['long', 'short', 'narrow'];
const compoundUnits = ['kilometer-per-hour', 'mile-per-hour', 'meter-per-second', 'mile-per-gallon', 'megabit-per-second', 'megabyte-per-second'];

export function patternOf(parts) {
  const pieces = parts.map(({ type, value }) => {
    if (digitParts.has(type)) return '{number}';
    return type === 'literal' ? value : `{${type}:${value}}`;
  });
  return pieces.join('').replace(/(\{number\})+/, '{number}');
}

export const numeralsOf = (tag) => [...new Intl.NumberFormat(tag, { useGrouping: false }).format(9876543210)].reverse();

// pluralSamples maps each plural category to a number that has it.
export function pluralSamples(tag, candidates = [100, 1, 2, 5, 3, 1.5, 1e6, 0, 6, 7, 11, 21, 22]) {
  const rules = new Intl.PluralRules(tag);
  return new Map(candidates.toReversed().map((n) => [rules.select(n), n]));
}

export function observeNumbers(tag) {
  const facts = new Map();
  const parts = (n, options) => new Intl.NumberFormat(tag, options).formatToParts(n);
  const part = (type, n, options) => parts(n, options).find((found) => found.type === type)?.value;
  const plurals = pluralSamples(tag);

  // An Arabic symbol ends in a direction mark, which formatToParts gives as a part of its own.
  const endsInMark = (options) => parts(1, options).at(-1).value === '\u200f';
  const symbolOf = (options) => part('currency', 1, options) + (endsInMark(options) && !endsInMark({ ...options, currency: 'XYZ' }) ? '\u200f' : '');

  function signed(key, options, generalize = (pattern) => pattern) {
    facts.set(`${key}/`, generalize(patternOf(parts(1, options))));
    facts.set(`${key}/-`, generalize(patternOf(parts(-1, options))));
    facts.set(`${key}/+`, generalize(patternOf(parts(1, { ...options, signDisplay: 'always' }))));
  }

  function counted(key, options) {
    for (const [category, n] of plurals) facts.set(`${key}/${category}`, patternOf(parts(n, options)));
  }

  const inMoney = (currency) => ({ style: 'currency', currency, minimumFractionDigits: 1 });
  for (const [style, options] of [['decimal', {}], ['currency', inMoney('JPY')], ['EUR', inMoney('EUR')]]) {
    facts.set(`point/${style}`, part('decimal', 1.5, options));
    facts.set(`group/${style}`, part('group', 1e6, options));
    facts.set(`laterGroupSize/${style}`, parts(1e9, options).filter(({ type }) => type === 'integer').at(-2).value.length);
  }
  facts.set('leastGroupedDigits', part('group', 1000) ? 4 : 5);
  facts.set('nan', part('nan', NaN));
  facts.set('exponent', part('exponentSeparator', 1, { notation: 'scientific' }));
  facts.set('minus', part('minusSign', -1));
  signed('decimal', {});
  signed('percent', { style: 'percent' });

  for (const currency of [...Intl.supportedValuesOf('currency'), 'XYZ']) {
    const money = { style: 'currency', currency };
    facts.set(`digits/${currency}`, new Intl.NumberFormat(tag, money).resolvedOptions().maximumFractionDigits);
    for (const currencyDisplay of ['symbol', 'narrowSymbol']) {
      facts.set(`${currencyDisplay}/${currency}`, symbolOf({ ...money, currencyDisplay }));
    }
    counted(`currencyName/${currency}`, { ...money, currencyDisplay: 'name', minimumFractionDigits: 0, maximumFractionDigits: 1 });
  }

  // A sign such as £ and a code such as XYZ are spaced differently; a locale may treat its own currency apart.
  const shapes = { sign: { currency: 'GBP', currencyDisplay: 'narrowSymbol' }, letters: { currency: 'XYZ' }, EUR: { currency: 'EUR' } };
  for (const [shape, options] of Object.entries(shapes)) {
    for (const currencySign of ['standard', 'accounting']) {
      signed(`money/${shape}/${currencySign}`, { style: 'currency', currencySign, ...options },
        (pattern) => pattern.replace(/\{currency:.*?\}/, '{currency}'));
    }
  }

  for (const unit of [...Intl.supportedValuesOf('unit'), ...compoundUnits]) {
    for (const unitDisplay of widths) counted(`unit/${unit}/${unitDisplay}`, { style: 'unit', unit, unitDisplay });
  }

  for (const compactDisplay of ['short', 'long']) {
    const options = { notation: 'compact', compactDisplay, useGrouping: false, maximumFractionDigits: 1 };
    for (let magnitude = 3; magnitude <= 14; magnitude++) {
      const shown = part('integer', 2 * 10 ** magnitude, options).length - 1;
      facts.set(`scale/${compactDisplay}/${magnitude}`, magnitude - shown);
      const candidates = shown === 0 ? [2, 5, 1.5, 1, 3, 4, 6, 7] : [10, 11, 12, 21, 22, 10.5, 14, ...(shown > 1 ? [0, 1, 2, 3] : [23])].map((n) => n + (shown > 1 ? 10 ** shown : 0));
      for (const [category, n] of pluralSamples(tag, candidates)) {
        const found = patternOf(parts(n * 10 ** (magnitude - shown), options));
        if (found.includes('{number}')) facts.set(`compact/${compactDisplay}/${magnitude}/${category}`, found);
      }
    }
  }
  return facts;
}
