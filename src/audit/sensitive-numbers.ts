/** Finds one kind of number. `read` takes what `pattern` matched, and returns the part of it that is such a number. */
export interface Detector {
  kind: string;
  pattern: RegExp;
  read(match: string, before: string): string | undefined;
}

/** Not inside a word or a fraction. In JSON, the letter of an escape such as \n is no word. */
const START = String.raw`(?:(?<![A-Za-z\d]|\d\.)|(?<=\\[nrt]))`;
const END = String.raw`(?![A-Za-z\d]|\.\d)`;
const SPACE = String.raw`[ \u00a0\u202f]`;
const GAP = `(?:${SPACE}|[-‐‑–])`;

/** The prefixes and lengths that Visa, Mastercard, Amex, Diners, JCB, Mir, Maestro, Discover and UnionPay issue. */
const ISSUED =
  /^(?:4\d{12}(?:\d{3}){0,2}|(?:2[2-7]|5[1-5])\d{14}|3[47]\d{13}|3[0689]\d{12,14}|(?:35|5[06-8]|6\d)\d{14,17})$/;

const IBAN_COUNTRIES: Record<number, string> = {
  15: 'NO',
  16: 'BE',
  18: 'DK FI FK FO GL NL SD',
  19: 'MK SI',
  20: 'AT BA EE KZ LT LU MN XK',
  21: 'CH HR LI LV',
  22: 'BG BH CR DE GB GE IE ME RS VA',
  23: 'AE GI IL IQ OM SO TL',
  24: 'AD CZ ES MD PK RO SA SE SK TN VG',
  25: 'LY PT ST',
  26: 'IS TR',
  27: 'BI DJ FR GR IT MC MR SM',
  28: 'AL AZ BY CY DO GT HN HU LB NI PL SV',
  29: 'BR EG PS QA UA',
  30: 'JO KW MU YE',
  31: 'MT SC',
  32: 'LC',
  33: 'RU',
};
const IBAN_LENGTHS = new Map(
  Object.entries(IBAN_COUNTRIES).flatMap(([length, codes]) => codes.split(' ').map((code) => [code, Number(length)])),
);

const SSN_LABEL = /(?:ssn|social[ _]?security)\D{0,20}$/i;

/** A fast check before the detectors. The shortest number that they find has nine characters. */
export function mayHoldNumber(text: string): boolean {
  return text.length >= 9 && /\d{3}/.test(text);
}

/** One spelling for a number, however it was grouped. */
export function compact(text: string): string {
  return text.replace(/[^A-Za-z\d]/g, '').toUpperCase();
}

function isCard(text: string): boolean {
  const digits = compact(text);
  const luhn = [...digits]
    .reverse()
    .map((digit, i) => (i % 2 === 0 ? Number(digit) : Number('0246813579'[Number(digit)])));
  return ISSUED.test(digits) && luhn.reduce((sum, digit) => sum + digit) % 10 === 0;
}

function readIban(match: string): string | undefined {
  const length = IBAN_LENGTHS.get(match.slice(0, 2).toUpperCase());
  const [iban] = (length && new RegExp(`^(?:${GAP}?[A-Z\\d]){${length}}(?![A-Z\\d])`, 'i').exec(match)) || [];
  if (!iban) return undefined;
  const plain = compact(iban);
  const digits = [...plain.slice(4), ...plain.slice(0, 4)].map((character) => Number.parseInt(character, 36));
  return BigInt(digits.join('')) % 97n === 1n ? iban : undefined;
}

/** Nine digits have no checksum, so they count only when grouped as an SSN is, or named as one. */
function readSsn(match: string, before: string): string | undefined {
  if (/^(?:000|666|9)|^\d{3}00|0000$/.test(compact(match))) return undefined;
  return SSN_LABEL.test(before) || (match.length === 11 && !/\w-$/.test(before)) ? match : undefined;
}

/** IBANs come first, since the digits of one may pass for a card. */
export const DETECTORS: readonly Detector[] = [
  {
    kind: 'iban',
    pattern: new RegExp(String.raw`${START}[A-Za-z]{2}\d\d(?:${GAP}?[A-Za-z\d]){11,30}`, 'g'),
    read: readIban,
  },
  {
    kind: 'card',
    pattern: new RegExp(
      String.raw`${START}\d{4}(?:\d{9,15}|${GAP}\d{6}${GAP}\d{4,5}|(?:${GAP}\d{4}){2}${GAP}\d{1,4}(?:${GAP}\d{3})?)${END}`,
      'g',
    ),
    // Three more digits may be a security code.
    read: (match: string): string | undefined => [match.replace(/\D\d{3}$/, ''), match].find(isCard),
  },
  {
    kind: 'ssn',
    pattern: new RegExp(String.raw`${START}\d{3}(${GAP}?)\d\d\1\d{4}${END}(?!-\d)`, 'g'),
    read: readSsn,
  },
];
