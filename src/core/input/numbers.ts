import { isIPv4 } from 'node:net';

export type Decimal = '.' | ',';
/** A cell's numeric value under each decimal mark that it can be read with. */
export type NumberReadings = Partial<Record<Decimal, number>> & { currency?: string; hint?: Decimal };

export const DECIMALS: readonly [Decimal, Decimal] = ['.', ','];

const CURRENCY = String.raw`(?:(?:US|[ACR])?\p{Sc}|\$(?:US|CA)|USD|EUR|GBP|CHF|JPY|INR|CAD|AUD)`;
const AMOUNT = new RegExp(
  String.raw`^([+-]?) ?(${CURRENCY})? ?(-?)([\d.,](?:[\d.,' ]*\d)?)(e[+-]\d+|(?<=[.,]\d+)e\d+)? ?(${CURRENCY})?(-?)$`,
  'iu',
);
// Groups of three, or India's groups of two before the last three.
const DIGITS: Record<Decimal, RegExp> = {
  '.': /^(?:\d*|[1-9]\d{0,2}(?:[,' ]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.\d+)?$/,
  ',': /^(?:\d+|[1-9]\d{0,2}(?:[.' ]\d{3})+)(?:,\d+)?$/,
};

/** Digits that a number would damage: a leading zero, a card's length, a telephone's plus. */
export function isDigitCode(cell: string): boolean {
  return /^(?:0\d+|-?\d{15,}|\+\d{8,})$/.test(cell);
}

export function readNumber(cell: string): NumberReadings | undefined {
  if (cell.length > 40 || !/[\d０-９]/.test(cell) || isDigitCode(cell)) return;
  if (/^\d+$/.test(cell)) return { '.': Number(cell), ',': Number(cell) };
  // Most other cells are one of these two, and need none of the slower rules.
  if (/^[1-9]\d{0,11}\.\d\d?$/.test(cell)) return { '.': Number(cell) };
  if (/^[a-z]{1,2}\d+$/i.test(cell)) return;
  const plain = cell
    .replace(/[！-～￥]/g, (wide) => wide.normalize('NFKC'))
    .replace(/\s+/g, ' ')
    .replace(/[−–]/g, '-')
    .replace(/’/g, "'");
  // Accountants write a negative amount in brackets.
  const match = AMOUNT.exec(plain.replace(/^([^()]*)\((.+)\)$/, '-$1$2'));
  if (!match || isIPv4(plain) || isDigitCode(plain)) return;
  const [, sign, before, innerSign, digits = '', exponent = '', after, lastSign] = match;
  const signs = `${sign}${innerSign}${lastSign}`;
  if (signs.length > 1 || /^0\d/.test(digits)) return;
  const readings: NumberReadings = { currency: before ?? after };
  for (const mark of DECIMALS) {
    if (!DIGITS[mark].test(digits)) continue;
    const [whole = '', fraction = '0'] = digits.split(mark);
    const value = Number(`${signs}${whole.replace(/\D/g, '')}.${fraction}${exponent}`);
    if (Math.abs(value) <= Number.MAX_SAFE_INTEGER) readings[mark] = value || 0;
  }
  // "$95,000": where the sign of these currencies comes first, a comma mostly groups thousands.
  if (before && /^(?:US)?[$£¥₹]$/.test(before) && digits.includes(',')) readings.hint = '.';
  return readings['.'] === undefined && readings[','] === undefined ? undefined : readings;
}
