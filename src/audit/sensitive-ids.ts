import { HindsightError } from '../core/errors.js';
import { DETECTORS, mayHoldNumber } from './sensitive-numbers.js';

const NAMES: Record<string, string> = { card: 'a card number', iban: 'an IBAN', ssn: 'a social security number' };
/** Now and then, part of a UUID passes an IBAN's checksum. */
const UUID = /[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}/gi;
/** Generated ids have 17 to 19 digits, and one in ten passes a card's checksum. Of cards, only UnionPay's often have 19. */
const GENERATED = /^(?!62\d{17}$)\d{17,}$/;
/** Any number that is detected has nine digits, or begins as an IBAN does. Most ids do neither. */
const SUSPECT = /(?:\d\D*){9}|[a-z]{2}\d\d/i;

/** What an id holds that must not be stored, such as "a card number". */
export function sensitivePart(id: string): string | undefined {
  if (!mayHoldNumber(id)) return undefined;
  const plain = id.normalize('NFKC').replace(UUID, ' ');
  if (!SUSPECT.test(plain)) return undefined;
  for (const text of new Set([plain, plain.replace(/(?<=[\dA-Z])[\s._/-]+(?=\d)/g, ' ')])) {
    for (const { kind, pattern, read } of DETECTORS) {
      pattern.lastIndex = 0;
      for (const { 0: match, index } of text.matchAll(pattern)) {
        // With other separators, nine digits could be any reference.
        if (kind === 'ssn' && text !== plain && text.length > match.length) continue;
        if (!GENERATED.test(match) && read(match, text.slice(0, index))) return NAMES[kind];
      }
    }
  }
  return undefined;
}

/** An id is stored as it is given, so one that redaction would hide is refused. The error never repeats it. */
export function checkNewIds(ids: Record<string, string | string[] | undefined>): void {
  for (const [name, given] of Object.entries(ids)) {
    const part = typeof given === 'string' ? sensitivePart(given) : given?.map(sensitivePart).find(Boolean);
    if (!part) continue;
    throw new HindsightError(
      'invalid_argument',
      `${name} looks like ${part}, and ids are stored as they are. Use an id of your own, and pass the number as a fact, which is stored as a token. If it is no such number, put a letter directly before it.`,
    );
  }
}
