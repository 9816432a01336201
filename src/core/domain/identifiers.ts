import type { FactValue } from './memory.js';
import { spacedWords } from './protected-attributes.js';

const WHOSE =
  'first|last|middle|full|given|family|maiden|legal|user|applicant|borrower|customer|client|person|holder|cardholder|owner|contact|payer|payee|sender|recipient|billing|shipping';
/** Facts that hold a way to name or reach a person. */
const PERSONAL_NAME = new RegExp(
  `^ name $| (?:(?:${WHOSE}) ?name|surname|e ?mail|(?:tele)?phone|mobile|address(?: line)?(?: \\d)?|street|ip|ssn|iban|passport|pan|card)(?: (?:no|num|number))? $`,
);
const ID_NAME = / (?:id|uuid|guid|no|nr|num|number|ref|reference|key|index|token|fingerprint) $|^ id /;
/** An email address, a UUID or a long digest, an IP address, a phone number, a US social security number, an IBAN, a card or the token for one, a street. */
const PERSONAL_VALUE = [
  /^[^\s@]+@[^\s@.]+\.[^\s@]+$/,
  /^(?=.*\d)(?=.*[a-f])[\da-f-]{24,}$/i,
  /^\d{1,3}(?:\.\d{1,3}){3}$/,
  /^(?:\+\d[\d ().-]{7,18}\d|\(?\d{3}\)?[ .-]\d{3}[ .-]\d{4}|0\d{2,4} ?\d{3,4} ?\d{3,4})$/,
  /^\d{3}-\d{2}-\d{4}$/,
  /^[A-Z]{2}\d{2}(?: ?[A-Z\d]){11,30}$/,
  /^(?:[\d*x]{4}[ -]?){3}\d{3,7}$|^\[\w+[\da-f]{16}\]$/i,
  /^\d{1,5},? (?:[\p{L}.]+ ){1,4}(?:street|st|road|rd|avenue|ave|lane|ln|drive|boulevard|blvd)\b/iu,
];
const LONGEST = 200;

export function hasIdName(name: string): boolean {
  return ID_NAME.test(spacedWords(name));
}

/**
 * Whether a fact identifies a person or thing, judged by its value, or by its name where the value fits. `phone:
 * "yes"`, `card: "visa"`, `years_at_address: 3` and `product_id: 2` do not.
 */
export function isIdentifier(name: string, value: FactValue): boolean {
  if (Array.isArray(value)) return value.some((each) => isIdentifier(name, each));
  if (typeof value !== 'string' && !Number.isInteger(value)) return false;
  const text = String(value).trim().slice(0, LONGEST);
  if (typeof value === 'string' && PERSONAL_VALUE.some((pattern) => pattern.test(text))) return true;
  const words = spacedWords(name);
  const isCode = Number.isNaN(Number(text)) ? /\d/.test(text) && !/[\s<>=]/.test(text) : /^\d{4,}$/.test(text);
  if (!PERSONAL_NAME.test(words)) return isCode && ID_NAME.test(words);
  return isCode || words.endsWith('name ') || (/ (?:address|street) /.test(words) && /\d.*\p{L}.*[ ,]/u.test(text));
}
