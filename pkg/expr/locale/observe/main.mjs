// Writes ../data from what the running Node.js answers through Intl. See ../data/README.md.
import { execSync } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { observeDates } from './dates.mjs';
import { numeralsOf, observeNumbers } from './numbers.mjs';
import { observeWords, twoLetterCodes } from './words.mjs';
import { observeZoneNames, observeZones } from './zones.mjs';

const homeRegions = 'af-ZA am-ET az-AZ be-BY bg-BG bs-BA ca-ES cy-GB et-EE eu-ES fa-IR fil-PH ga-IE gl-ES gu-IN he-IL hi-IN hr-HR hu-HU hy-AM is-IS ' +
  'ka-GE kk-KZ km-KH kn-IN lt-LT lv-LV mk-MK ml-IN mn-MN mr-IN my-MM ne-NP nn-NO pa-IN si-LK sk-SK sl-SI sq-AL te-IN th-TH uz-UZ';

const regionsByLanguage = {
  en: 'US GB AU CA IN IE NZ ZA SG PH NG KE HK MY PK AE 001 150 AT BE CH DE DK ES FI FR GH ID IL IT JM NL SE TZ UG ZW',
  de: 'DE AT CH LU BE LI',
  fr: 'FR CA BE CH LU MA CD CI CM DZ SN TN',
  es: 'ES MX AR CO CL PE US VE EC UY 419 BO CR CU DO GT HN NI PA PR PY SV',
  pt: 'BR PT AO MZ',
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
  ru: 'RU BY KZ UA',
  tr: 'TR',
  uk: 'UA',
  vi: 'VN',
  zh: 'CN TW HK MO SG',
  'zh-Hant': '',
  ar: 'AE BH DZ EG IQ JO KW LB LY MA OM PS QA SA SD SY TN YE',
  bn: 'BD IN',
  el: 'GR CY',
  ms: 'MY SG',
  ro: 'RO MD',
  sr: 'RS',
  'sr-Latn': 'RS',
  sw: 'TZ KE',
  ta: 'IN LK',
  ur: 'PK IN',
  ...Object.fromEntries(homeRegions.split(' ').map((tag) => tag.split('-'))),
};

const fileOf = (name) => new URL(`../data/${name}.tsv.gz`, import.meta.url);
const isMissing = (name) => !existsSync(fileOf(name));

function write(name, facts) {
  const lines = [...facts].map(([key, value]) => `${key}\t${value}\n`);
  writeFileSync(fileOf(name), gzipSync(lines.join(''), { level: 9 }));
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
if (isMissing('zones')) write('zones', zones.facts);

const changed = (facts, base) => [...facts].filter(([key, value]) => base.get(key) !== value);

// A locale with a calendar or digits of its own also has, under a prefix, what changes with the Gregorian or the Latin ones.
function observe(tag, nameLists) {
  const { calendar, numberingSystem } = new Intl.DateTimeFormat(tag).resolvedOptions();
  const facts = new Map([
    ...observeDates(tag, nameLists),
    ...observeNumbers(tag),
    ...observeWords(tag),
    ...observeZoneNames(tag, zones.samples),
  ]);
  const addVariant = (prefix, variant) => changed(variant, facts).forEach(([key, value]) => facts.set(`${prefix}/${key}`, value));
  if (calendar !== 'gregory') addVariant('gregory', observeDates(`${tag}-u-ca-gregory`, nameLists));
  if (numberingSystem !== 'latn') addVariant('latn', observeNumbers(`${tag}-u-nu-latn`));
  return facts.set('calendar', calendar).set('numberingSystem', numberingSystem).set('numerals', numeralsOf(tag).join(''));
}

for (const [language, regions] of Object.entries(regionsByLanguage)) {
  const tags = regions.split(' ').filter(Boolean).map((region) => `${language}-${region}`).filter(isMissing);
  if (tags.length === 0 && !isMissing(language)) continue;
  const nameLists = [];
  const base = observe(language, nameLists).set('regions', regionsWithOwnData(language).join(' '));
  write(language, base);
  for (const tag of tags) {
    // A language by itself stands for its home region, but for Arabic, whose digits differ.
    const isHome = language !== 'ar' && new Intl.Locale(language).maximize().region === new Intl.Locale(tag).region;
    write(tag, isHome ? [] : changed(observe(tag, [...nameLists]), base));
  }
}
