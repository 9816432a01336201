import type { Count, OnDegraded, Store, TagRange } from '../../core/ports/store.js';
import { byTime, countOf, pagesOf } from '../../core/records/pages.js';
import { bodyOf, isLive, type StoredRecord } from '../../core/records/record.js';
import { type Counter, counterTag } from './counters.js';
import type { LedgerVerdict } from './verdicts.js';

/** A ledger of up to this many entries is checked by every run, and counted in the process. */
export const SMALL = 250;

export interface Score {
  right: number;
  wrong: number;
}

export type LedgerEntry<Body = LedgerVerdict> = Omit<StoredRecord, 'body'> & { body: Body };

export function isSame(a: Count, b: Count): boolean {
  return a.records === b.records && a.measured === b.measured && a.sum === b.sum;
}

/**
 * Reads a small ledger: only the entries after the known ones, if that matches `count`, which is absent in an outage.
 */
export async function allEntries(
  store: Store,
  range: TagRange,
  count: Count | undefined,
  known: StoredRecord[] = [],
  report?: OnDegraded,
): Promise<StoredRecord[]> {
  const withKnown = (more: StoredRecord[]): StoredRecord[] =>
    [...new Map([...known, ...more].map((entry) => [entry.key, entry])).values()].sort((a, b) => byTime(b, a));
  if (count?.records === 0) return [];
  if (count && known.length > 0 && count.records > known.length) {
    const entries = withKnown(await store.list({ ...range, order: 'oldest', after: known[0], limit: SMALL }, report));
    if (isSame(countOf(entries), count)) return entries;
  }
  const listed = await store.list({ ...range, order: 'newest', limit: SMALL }, report);
  return count ? listed : withKnown(listed);
}

/** Exact questions about a category's ledger, up to one time. The database answers, unless `all` has every entry. */
export class Ledger {
  constructor(
    private readonly store: Store,
    private readonly range: TagRange,
    private readonly report?: OnDegraded,
    /** Newest first. */
    private readonly all?: readonly StoredRecord[],
  ) {}

  async count(counter: Counter, only?: 'wrong'): Promise<number> {
    const tag = counterTag(this.range.tag, counter, only);
    const { records, measured } = this.all
      ? countOf(this.all.filter(({ tags }) => tags.includes(tag)))
      : await this.store.count({ ...this.range, tag }, this.report);
    const reversals = records - measured;
    return measured - reversals;
  }

  async score(counter: Counter): Promise<Score> {
    const judged = await this.count(counter);
    const wrong = judged > 0 ? await this.count(counter, 'wrong') : 0;
    return { right: Math.max(0, judged - wrong), wrong };
  }

  /** A counter's latest entries that have not been reversed, newest first. */
  async latest<Body = LedgerVerdict>(counter: Counter, most: number, only?: 'wrong'): Promise<LedgerEntry<Body>[]> {
    const tag = counterTag(this.range.tag, counter, only);
    const pages = this.all
      ? [this.all.filter(({ tags }) => tags.includes(tag))]
      : pagesOf(this.store, { ...this.range, tag, order: 'newest', limit: Math.min(most, 250) }, this.report);
    const entries: LedgerEntry<Body>[] = [];
    const seen = new Set<string>();
    for await (const page of pages) {
      for (const record of page.filter(isLive)) {
        const body = bodyOf<Body & { memory?: string }>(record);
        if (record.measure !== undefined && !seen.has(body.memory ?? record.key)) entries.push({ ...record, body });
        if (entries.length === most) return entries;
        seen.add(body.memory ?? record.key);
      }
    }
    return entries;
  }
}
