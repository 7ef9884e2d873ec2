// Observes relative times, lists, week rules and the names of regions, languages and currencies.
import { patternOf, pluralSamples } from './numbers.mjs';

const widths = ['long', 'short', 'narrow'];
const letters = [...'abcdefghijklmnopqrstuvwxyz'];
export const twoLetterCodes = letters.flatMap((first) => letters.map((second) => first + second));

function observeRelativeTimes(tag, facts) {
  for (const style of widths) {
    const counted = new Intl.RelativeTimeFormat(tag, { style });
    const worded = new Intl.RelativeTimeFormat(tag, { style, numeric: 'auto' });
    for (const unit of ['year', 'quarter', 'month', 'week', 'day', 'hour', 'minute', 'second']) {
      for (const [category, n] of pluralSamples(tag)) {
        facts.set(`future/${unit}/${style}/${category}`, patternOf(counted.formatToParts(n, unit)));
        facts.set(`past/${unit}/${style}/${category}`, patternOf(counted.formatToParts(-n, unit)));
      }
      for (const n of [-2, -1, 0, 1, 2]) {
        const word = worded.format(n, unit);
        facts.set(`near/${unit}/${style}/${n}`, word === counted.format(n, unit) ? '' : word);
      }
    }
  }
}

function observeLists(tag, facts) {
  for (const type of ['conjunction', 'disjunction', 'unit']) {
    for (const style of widths) {
      const around = (list) => new Intl.ListFormat(tag, { type, style }).format(list).split(/[QWXZ]/);
      const [pair, longer] = [around(['Q', 'W']), around(['Q', 'W', 'X', 'Z'])];
      facts.set(`list/${type}/${style}`, [...pair.slice(1, -1), ...longer.slice(1, -1)].join('|'));
      facts.set(`listEnd/${type}/${style}/pair`, pair.at(-1));
      facts.set(`listEnd/${type}/${style}/longer`, longer.at(-1));
    }
  }
}

export function observeWords(tag) {
  const facts = new Map();
  observeRelativeTimes(tag, facts);
  observeLists(tag, facts);

  const week = new Intl.Locale(tag).getWeekInfo();
  facts.set('firstDay', week.firstDay);
  facts.set('weekend', week.weekend.join('|'));
  for (const type of ['cardinal', 'ordinal']) {
    facts.set(`plurals/${type}`, new Intl.PluralRules(tag, { type }).resolvedOptions().pluralCategories.join('|'));
  }

  const codes = {
    region: twoLetterCodes.map((code) => code.toUpperCase()),
    language: twoLetterCodes,
    currency: Intl.supportedValuesOf('currency'),
  };
  for (const type of Object.keys(codes)) {
    const names = new Intl.DisplayNames(tag, { type, fallback: 'none' });
    for (const code of codes[type].filter((known) => names.of(known))) facts.set(`name/${type}/${code}`, names.of(code));
  }
  return facts;
}
