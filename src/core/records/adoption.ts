import { HindsightError } from '../errors.js';
import { isLive, type Quote, type StoredRecord } from './record.js';

/** Adds an owner to a stored record, or to some of its quotations, so that erasing this owner erases them. */
export interface Adoption {
  key: string;
  /** For the record as a whole. Legal holds go by the tags. */
  adopted?: StoredRecord['adopted'];
  /** For its quotations, by their places. It replaces the content that has the salt `from`. */
  resealed?: { from?: string; salt: string; body: string; quotes: Record<number, Quote> };
}

export function withAdoption(record: StoredRecord, { adopted, resealed }: Adoption): StoredRecord {
  if (!isLive(record)) return record;
  if (adopted) {
    const union = (part: 'owners' | 'tags'): string[] => [
      ...new Set([...(record.adopted?.[part] ?? []), ...adopted[part]]),
    ];
    return { ...record, adopted: { owners: union('owners'), tags: union('tags') } };
  }
  if (!resealed || record.salt === resealed.salt) return record;
  if (record.salt !== resealed.from)
    throw new HindsightError('conflict', `Another erasure has just changed record ${record.key}. Try again.`);
  const quotes = record.quotes?.map((quote, i): Quote => {
    const next = resealed.quotes[i] ?? quote;
    // One that has been blanked meanwhile must not get its words back.
    return quote.text === null && next !== quote ? { ...quote, seal: next.seal } : next;
  });
  return { ...record, salt: resealed.salt, body: resealed.body, quotes };
}
