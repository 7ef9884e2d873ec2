// Observes the names of time zones. Zones that share their English names share their names in every language.
import { numeralsOf } from './numbers.mjs';

const seasons = [2026, 2018].flatMap((year) => [Date.UTC(year, 0, 15), Date.UTC(year, 6, 15)]);

// ICU also takes these abbreviations for zones.
const abbreviations = 'ACT AET AGT ART AST BET BST CAT CNT CST CTT EAT ECT IET IST JST MIT NET NST PLT PNT PRT PST SST VST'.split(' ');

function nameOf(tag, timeZone, timeZoneName, date) {
  const parts = new Intl.DateTimeFormat(tag, { timeZone, timeZoneName }).formatToParts(date);
  return parts.find((part) => part.type === 'timeZoneName').value;
}

// observeZones gives each zone's spelling and, for each of its offsets, the number of its group of names.
export function observeZones(identifiers) {
  const facts = new Map();
  const groups = new Map();
  for (const timeZone of abbreviations) facts.set(timeZone.toLowerCase(), new Intl.DateTimeFormat('en', { timeZone }).resolvedOptions().timeZone);
  for (const zone of identifiers.filter((identifier) => identifier !== 'Factory')) {
    facts.set(zone.toLowerCase(), zone);
    facts.set(`${zone} canonical`, new Intl.DateTimeFormat('en', { timeZone: zone }).resolvedOptions().timeZone);
    for (const date of seasons) {
      const key = `${zone} ${nameOf('en', zone, 'longOffset', date).slice(3) || '+00:00'}`;
      const names = ['long', 'short'].map((width) => nameOf('en', zone, width, date)).join();
      if (facts.has(key) || names.startsWith('GMT')) continue;
      if (!groups.has(names)) groups.set(names, { number: groups.size, zone, date });
      facts.set(key, groups.get(names).number);
    }
  }
  return { facts, samples: [...groups.values()] };
}

export function observeZoneNames(tag, samples) {
  const facts = new Map();
  const numerals = numeralsOf(tag);
  const inLatin = (text) => text.replace(/\p{Nd}/gu, (digit) => (numerals.includes(digit) ? numerals.indexOf(digit) : digit));
  for (const width of ['short', 'long']) {
    for (const { number, zone, date } of samples) {
      const name = nameOf(tag, zone, width, date);
      facts.set(`zone/${width}/${number}`, /\p{Nd}/u.test(name) ? '' : name);
    }
    facts.set(`offset/${width}/zero`, inLatin(nameOf(tag, 'UTC', `${width}Offset`, 0)));
    for (const sign of '+-') {
      for (const [shape, offset] of [['hours', '05:00'], ['minutes', '05:30']]) {
        const pattern = inLatin(nameOf(tag, sign + offset, `${width}Offset`, 0))
          .replace(/[03]0(?=\D*$)/, '{minute}').replace(/0?5/, (hour) => `{hour:${hour.length}}`);
        facts.set(`offset/${width}/${sign}${shape}`, pattern);
      }
    }
  }
  return facts;
}
