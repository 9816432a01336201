import type { FactValue } from '../domain/memory.js';
import { HindsightError } from '../errors.js';
import { readFactDate } from './dates.js';
import { wordsOfName } from './fact-names.js';
import { type NumberReadings, readNumber } from './numbers.js';
import { readQuantity } from './quantities.js';

const NO_ID_WORDS =
  'unknown|unk|na|none|null|nil|nan|undefined|missing|empty|blank|notavailable|notapplicable|notset|notprovided|unavailable|unspecified|anonymous|redacted';
const NO_ID = new RegExp(`^(?:0{2,}|${NO_ID_WORDS})?$`);

/** Text that says "no id": "unknown", "N/A", "-", 0.0.0.0, the all-zero UUID and the like. */
export function isPlaceholder(text: string): boolean {
  return /^(?:-1|\\N)$/.test(text.trim()) || NO_ID.test(text.toLowerCase().replace(/[\s\p{P}<>−]/gu, ''));
}

function readingsOf(text: string): NumberReadings | undefined {
  const number = readNumber(text);
  if (number) return number;
  const quantity = readQuantity(text);
  return quantity?.doubtful ? undefined : quantity?.readings;
}

/** Parses text as a number or boolean, or else returns it. Undefined for an ambiguous number, such as "1.234". */
export function readText(text: string): string | number | boolean | undefined {
  const trimmed = text.trim();
  if (/^(?:true|false)$/i.test(trimmed)) return trimmed.length === 4;
  const readings = readingsOf(trimmed);
  if (!readings) return text;
  const { '.': withPoint, ',': withComma, hint } = readings;
  if (withPoint === undefined || withComma === undefined || withPoint === withComma) return withPoint ?? withComma;
  return hint && readings[hint];
}

/** The value that a fact is stored and compared as, from a file, a run or a request alike. */
export function readFact(name: string, value: FactValue): FactValue {
  if (typeof value === 'object' || typeof value === 'boolean') return value;
  // Merchant 200 is not twice merchant 100.
  if (/id$/i.test(name) && wordsOfName(name).at(-1) === 'id') return String(value);
  const date = /^\d{4}-\d\d-\d\d/.test(String(value)) ? undefined : readFactDate(name, String(value).trim());
  // ISO text is kept as it is, and so is a date that reads both ways, such as 01/02/2024.
  if (date && (!date.dmy || !date.mdy || date.dmy === date.mdy)) return date.dmy ?? date.mdy ?? value;
  const read = typeof value === 'string' ? readText(value) : value;
  if (read !== undefined) return read;
  throw new HindsightError(
    'invalid_argument',
    `facts.${name} is text whose point or comma may mark decimals or thousands. Pass a number, or make it a string in the category's facts schema.`,
  );
}

/** A value, and the other forms in which an equal one may be stored: 100 and "100". */
export function equivalentForms<T extends FactValue>(value: T): (T | string | number | boolean)[] {
  if (typeof value === 'object') return [value];
  const read = typeof value === 'string' ? (readText(value) ?? value) : value;
  return [...new Set([value, read, String(read)])];
}
