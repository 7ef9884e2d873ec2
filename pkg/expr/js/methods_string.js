// Helper methods of strings.

const { check } = belay.load('methods');

const HOST = String.raw`(localhost|\d{1,3}(?:\.\d{1,3}){3}|(?:[\w-]+\.)+[a-z]{2,})`;
const SCHEME = '(?:https?|ftp)://';
const AFTER_HOST = String.raw`(?::\d+)?(?:[/?#]\S*)?`;
const MAILBOX_WORD = String.raw`[^\s<>()[\]\\.,;:@"]{1,64}`;

const URL_ALONE = new RegExp(`^${SCHEME}${HOST}${AFTER_HOST}$`, 'i');
const DOMAIN_ALONE = new RegExp(`^${HOST}${AFTER_HOST}$`, 'i');
const LEADING_HOST = new RegExp(`^(?:${SCHEME})?${HOST}${AFTER_HOST}$`, 'i');
const URL_WITHIN = new RegExp(String.raw`${SCHEME}${HOST}\S*`, 'i');
const EMAIL = new RegExp(String.raw`(?:${MAILBOX_WORD}(?:\.${MAILBOX_WORD})*|".+")@(\[[\d.]{7,15}\]|(?:[a-z\d-]+\.)+[a-z]{2,})`, 'i');

// The words that a title leaves in lower case, unless they start or end it.
const MINOR_WORDS = new Set(
  'a an and as at because but by en for if in neither nor of on only or over per so some than that the to up upon v versus via vs when with without yet'.split(' '),
);

const capitalize = (text, initial) => text.replace(initial, (letter) => letter.toUpperCase());
const isEmail = (text) => !/\s/.test(text) && EMAIL.test(text);

function toTitleCase(text) {
  // Words stand at the even places, and the breaks between them at the odd ones.
  const parts = text.split(/(:\/\/|:|\s|-|–|—)/);
  const titled = (word, place) => {
    const atEdge = place === 0 || place === parts.length - 1;
    const hasOwnCase = /.[A-Z]|\../.test(word) || parts[place + 1] === '://';
    const isMinor = MINOR_WORDS.has(word.replace(/^\W+|\W+$/g, ''));
    return hasOwnCase || (isMinor && !atEdge) ? word : capitalize(word, /[\p{L}\d]/u);
  };
  return parts.map(titled).join('');
}

// numeric fails the node unless text converted to a number.
function numeric(helper, text, n) {
  if (Number.isNaN(n)) throw belay.failure(`${helper}() cannot read "${text.slice(0, 40)}" as a number`);
  return n;
}

const withoutCurrency = (text) => text.replace(/\p{Sc}/gu, '');
const toInt = (text, radix) => numeric('toInt', text, parseInt(withoutCurrency(text), radix));

function toFloat(text) {
  check(!text.includes(','), 'toFloat', 'a number without commas');
  return numeric('toFloat', text, parseFloat(withoutCurrency(text)));
}

function toDateTime(text, format) {
  const { DateTime, readAny } = belay.load('datetime');
  if (format) {
    const numbers = belay.load('methods_number');
    return numbers.isTimestampUnit(format) ? numbers.helpers.toDateTime(Number(text), format) : DateTime.fromFormat(text, format);
  }
  try {
    return readAny(text);
  } catch {
    throw belay.failure(`toDateTime() cannot read "${text.slice(0, 40)}" as a date; give it a format`);
  }
}

function toDate(text) {
  const date = new Date(text);
  if (Number.isNaN(date.getTime())) throw belay.failure(`toDate() cannot read "${text.slice(0, 40)}" as a date`);
  return date;
}

function parseJson(text) {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw belay.failure(`parseJson() cannot read the text: ${error.message}`);
  }
}

function extractUrlPath(text) {
  const match = /^[a-z][a-z\d+.-]*:\/\/[^/?#]+([^?#]*)/i.exec(text);
  return match ? match[1] || '/' : undefined;
}

const helpers = {
  length: (text) => text.length,
  isEmpty: (text) => text === '',
  isNotEmpty: (text) => text !== '',
  isEmail,
  isUrl: (text) => URL_ALONE.test(text),
  isDomain: (text) => DOMAIN_ALONE.test(text),
  isNumeric: (text) => !text.includes(' ') && !Number.isNaN(Number(text)) && !Number.isNaN(parseFloat(text)),
  extractEmail: (text) => EMAIL.exec(text)?.[0],
  extractUrl: (text) => URL_WITHIN.exec(text)?.[0],
  extractDomain: (text) => (isEmail(text) ? EMAIL : LEADING_HOST).exec(text)?.[1],
  extractUrlPath,

  toNumber: (text) => numeric('toNumber', text, Number(text)),
  toInt,
  toWholeNumber: toInt,
  toFloat,
  toDecimalNumber: toFloat,
  toBoolean: (text) => !/^(false|no|0|)$/i.test(text),
  toDate,
  toDateTime,
  parseJson,
  toJsonString: (text) => JSON.stringify(text),

  toTitleCase,
  toSentenceCase: (text) => text.toLowerCase().replace(/[^.!?]+/g, (sentence) => capitalize(sentence, /\p{L}/u)),
  toSnakeCase: (text) => text.toLowerCase().replace(/[ -]/g, '_').replace(/[!-/:-@[-^`{-~]/g, ''),
  removeTags: (text) => text.replace(/<[^>]*>?/g, ''),
  removeMarkdown: (text) => host.removeMarkdown(text),
  replaceSpecialChars: (text) => host.transliterate(text),
  quote: (text, mark = '"') => mark + text.replaceAll('\\', '\\\\').replaceAll(mark, () => `\\${mark}`) + mark,

  urlEncode: (text, wholeUrl) => (wholeUrl ? encodeURI(text) : encodeURIComponent(text)),
  urlDecode: (text, wholeUrl) => (wholeUrl ? decodeURI(text) : decodeURIComponent(text)),
  base64Encode: (text) => host.hash(text, 'base64'),
  base64Decode: (text) => host.base64Decode(text.replace(/[^\w+/-]/g, '').replaceAll('-', '+').replaceAll('_', '/')),
  hash: (text, algorithm = 'md5') => host.hash(text, algorithm.toLowerCase()),
};

return { helpers };
