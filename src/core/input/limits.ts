import { HindsightError } from '../errors.js';

const KIB = 1024;

/** Sizes are UTF-8 bytes as JSON. Together they keep every record under Firestore's 1 MiB for a document. */
export const LIMITS = {
  idLength: 512,
  textBytes: 400 * KIB,
  responseBytes: 256 * KIB,
  /** A request and its response share a record, so a very long request leaves less room. */
  requestAndResponseBytes: 480 * KIB,
  metadataBytes: 64 * KIB,
  metadataDepth: 16,
  facts: 256,
  factsBytes: 32 * KIB,
  factsDepth: 8,
  reasons: 32,
  reasonBytes: KIB,
  subjects: 32,
  links: 8,
  monitorFacts: 16,
  /** Per fact. Together with its numeric ranges, they must fit in 256 bins. */
  specialCodes: 50,
  /** The decisions, policy versions, labels or groups of one fact that a report tells apart. */
  groups: 50,
  calls: 64,
  outcomesPerMemory: 100,
  outcomeBytes: 1.5 * KIB,
  batch: 10_000,
  recall: 1000,
  contextTokens: 16_000,
  /** Shown in a context, and named in a decision record. */
  memoriesInContext: 50,
  contextBytes: 64 * KIB,
  /** What a decision record keeps of one turn, and of all. */
  turnBytes: 4 * KIB,
  turnsBytes: 32 * KIB,
  turns: 64,
} as const;

/** Shared by `overLimit` and the schemas, which tell `limit_exceeded` from `invalid_argument` by these words. */
export const OVER_LIMIT = 'is over the limit of';

export function overLimit(what: string, limit: string, cure: string): HindsightError {
  return new HindsightError('limit_exceeded', `${what} ${OVER_LIMIT} ${limit}. ${cure}`);
}

export function inKib(bytes: number): string {
  return `${bytes / KIB} KiB`;
}

export function fitsIn(text: string, bytes: number): boolean {
  // One UTF-16 unit takes from 1 to 6 bytes as JSON, so most texts need no measuring.
  if (text.length * 6 <= bytes) return true;
  return text.length <= bytes && Buffer.byteLength(JSON.stringify(text)) - 2 <= bytes;
}

/** A prefix of the text that fits in `bytes`. */
export function cutTo(text: string, bytes: number): string {
  let start = text.slice(0, bytes);
  while (!fitsIn(start, bytes)) start = start.slice(0, Math.floor(start.length * 0.9));
  // Half of a surrogate pair is no character.
  return start.length < text.length ? start.replace(/[\ud800-\udbff]$/, '') : start;
}
