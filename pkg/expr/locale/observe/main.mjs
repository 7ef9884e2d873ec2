// Writes ../data from what the running Node.js answers through Intl. See ../data/README.md.
import { execSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { observeDates } from './dates.mjs';
import { observeNumbers } from './numbers.mjs';
import { observeWords, twoLetterCodes } from './words.mjs';
import { observeZoneNames, observeZones } from './zones.mjs';

const regionsByLanguage = {
  en: 'US GB AU CA IN IE NZ ZA SG PH NG KE HK MY PK AE',
  de: 'DE AT CH LU',
  fr: 'FR CA BE CH LU MA',
  es: 'ES MX AR CO CL PE US VE EC UY 419',
  pt: 'BR PT',
  it: 'IT CH',
  nl: 'NL BE',
  sv: 'SE FI',
  id: 'ID',
  ja: 'JP',
  cs: 'CZ',
  da: 'DK',
  fi: 'FI',
  ko: 'KR',
  nb: 'NO',
  pl: 'PL',
  ru: 'RU',
  tr: 'TR',
  uk: 'UA',
  vi: 'VN',
  zh: 'CN TW HK',
};

function write(name, facts) {
  const lines = [...facts].map(([key, value]) => `${key}\t${value}\n`);
  writeFileSync(new URL(`../data/${name}.tsv.gz`, import.meta.url), gzipSync(lines.join(''), { level: 9 }));
}

function zoneIdentifiers() {
  const archive = readFileSync(`${execSync('go env GOROOT').toString().trim()}/lib/time/zoneinfo.zip`, 'latin1');
  return [...archive.matchAll(/PK\x03\x04.{26}([\w/+-]+?)TZif/gs)].map((match) => match[1]);
}

// Regions that have conventions of their own must not pass for their language.
function regionsWithOwnData(language) {
  const codes = [...twoLetterCodes.map((code) => code.toUpperCase()), '001', '150', '419'];
  return codes.filter((code) =>
    new Intl.NumberFormat(`${language}-${code}`).resolvedOptions().locale === `${language}-${code}`);
}

const zones = observeZones(zoneIdentifiers());
write('zones', zones.facts);

for (const [language, regions] of Object.entries(regionsByLanguage)) {
  const nameLists = [];
  const observe = (tag) => new Map([
    ...observeDates(tag, nameLists),
    ...observeNumbers(tag),
    ...observeWords(tag),
    ...observeZoneNames(tag, zones.samples),
  ]);
  const base = observe(language).set('regions', regionsWithOwnData(language).join(' '));
  write(language, base);
  for (const region of regions.split(' ')) {
    const facts = observe(`${language}-${region}`);
    write(`${language}-${region}`, [...facts].filter(([key, value]) => base.get(key) !== value));
  }
}
