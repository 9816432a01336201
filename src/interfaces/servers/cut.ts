import { cutTo } from '../../core/input/limits.js';

/** Clients stop at 25,000 tokens, and JSON that is full of numbers has about two bytes to a token. */
const ANSWER_BYTES = 40_000;
/** Less than this is not worth a part of a list's item. */
const ITEM_BYTES = 2000;
/** A field of this size is kept whole, or not at all. */
const FIELD_BYTES = 200;
const MOST_CUTS_NAMED = 5;

/** The answer, cut to what a client accepts. `cut` then says what is missing. */
export function cutToFit(answer: object): object {
  const cuts: string[] = [];
  const kept = within(ANSWER_BYTES, answer, 'answer', cuts) as object;
  if (cuts.length === 0) return answer;
  const named = cuts.slice(0, MOST_CUTS_NAMED).join('; ') + (cuts.length > MOST_CUTS_NAMED ? '; and more' : '');
  return { cut: `This answer was too long, and was cut: ${named}. Ask more narrowly for the rest.`, ...kept };
}

function bytesOf(value: unknown): number {
  return Buffer.byteLength(JSON.stringify(value));
}

function within(bytes: number, value: unknown, path: string, cuts: string[]): unknown {
  if (typeof value !== 'string' && typeof value !== 'object') return value;
  if (value === null || bytesOf(value) <= bytes) return value;
  const tell = (kept: number, all: number, unit: string): void => {
    if (kept < all) cuts.push(`${path.slice(0, 100)} has ${kept} of ${all} ${unit}`);
  };

  if (typeof value === 'string') {
    const start = cutTo(value, bytes);
    tell(start.length, value.length, 'characters');
    return `${start}…`;
  }

  let left = bytes;
  if (Array.isArray(value)) {
    // Whole cases, the best first, serve better than a part of each.
    const kept = value.filter((item) => {
      left -= bytesOf(item) + 1;
      return left >= 0;
    });
    if (kept.length === 0 && bytes >= ITEM_BYTES) kept.push(within(bytes, value[0], `${path}[0]`, cuts));
    tell(kept.length, value.length, 'items');
    return kept;
  }

  // The smallest first, so that the large fields share what the others leave.
  const fields = Object.entries(value).sort((a, b) => bytesOf(a) - bytesOf(b));
  const kept: [string, unknown][] = [];
  for (const [name, field] of fields) {
    if (left < bytesOf(name)) break;
    const share = Math.max(FIELD_BYTES, Math.floor(left / (fields.length - kept.length)));
    const part = within(share, field, `${path}.${name}`, cuts);
    kept.push([name, part]);
    left -= bytesOf(name) + bytesOf(part) + 2;
  }
  tell(kept.length, fields.length, 'fields');
  return Object.fromEntries(kept);
}
