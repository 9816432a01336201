import type { Erasure, ErasureResult, Store, Write } from '../ports/store.js';
import { dropDerived } from './derived.js';
import { digest } from './digest.js';
import { mark } from './markers.js';
import { listAll, pagesOf } from './pages.js';
import { bodyOf, isLive, newRecord, peopleOf, quotedTag, type StoredRecord } from './record.js';
import { erased } from './tombstone.js';
import { eraseTwins } from './twin-rows.js';

const PAGE = 100;

/** The tags that are under a legal hold now. */
export async function readHeldTags(store: Pick<Store, 'list'>, holdsTag: string): Promise<string[]> {
  const holds = await listAll(store, { tag: holdsTag, limit: 500, order: 'oldest' });
  return holds.filter(isLive).map((hold) => bodyOf<{ tag: string }>(hold).tag);
}

/** A person's records, and then the others that quote them. */
export async function* ownerRecordPages(store: Pick<Store, 'list'>, owner: string): AsyncGenerator<StoredRecord[]> {
  yield* pagesOf(store, { tag: owner, limit: PAGE, order: 'oldest' });
  for await (const page of pagesOf(store, { tag: quotedTag(owner), limit: PAGE, order: 'oldest' })) {
    // Their own were counted above, but one that was written after a late erasure may still quote what was erased.
    yield page.map((record) => (peopleOf(record).includes(owner) ? { ...record, type: 'counted' } : record));
  }
}

/** Adds the erasure's effect on these records to `result`. */
export function countErased(result: ErasureResult, records: readonly StoredRecord[], erasure: Erasure): void {
  for (const record of records) {
    const { body, held = [] } = erased(record, erasure);
    if (record.type === 'memory' && body === null) result.erased++;
    if (record.type !== 'decision' || !held.some(({ owner }) => owner === erasure.owner)) continue;
    if (peopleOf(record).includes(erasure.owner)) result.held++;
    else result.quotationsHeld = (result.quotationsHeld ?? 0) + 1;
  }
}

/** The part of `Store.erase` that is the same on every store. Cut short, it can simply be run again. */
export async function eraseRecords(
  store: Pick<Store, 'apply' | 'get' | 'list' | 'clock'>,
  asked: Erasure,
): Promise<ErasureResult> {
  // An erasure that waited in an outbox may not know of every hold.
  const holds = asked.holdsTag
    ? [...new Set([...(asked.holds ?? []), ...(await readHeldTags(store, asked.holdsTag))])]
    : asked.holds;
  const receipt = digest('erasure done', asked.owner, asked.revision);
  // A slow or duplicate delivery must not erase what was written after the erasure ended.
  const isDone = async (): Promise<boolean> => !asked.late && (await store.get([receipt]))[0] !== undefined;
  const result = { erased: 0, held: 0, pending: 0 };
  if (await isDone()) return result;
  if (!asked.late) await mark(store, { ...asked, holds });
  const gone = [...(asked.removed ?? [])];
  for await (const page of ownerRecordPages(store, asked.owner)) {
    if (await isDone()) return result;
    // Copied for each page, because a caller that gives up waiting marks its erasure as late.
    const erasure = { ...asked, holds };
    const derived = new Set(page.flatMap(({ feeds = [] }) => feeds));
    const memories = page
      .filter((record) => record.type === 'memory' && !isLive(erased(record, erasure)))
      .map(({ key }) => key);
    // First, because an erasure that is run again no longer finds these memories.
    if (asked.derived) await eraseTwins(store, asked.derived, memories);
    gone.push(...memories);
    await store.apply([
      ...page.map(({ key }): Write => ({ op: 'erase', key, erasure })),
      ...Array.from(derived, (key): Write => ({ op: 'drop', key })),
    ]);
    countErased(result, page, erasure);
  }
  if (asked.derived && (gone.length > 0 || !(asked.only ?? asked.late))) await dropDerived(store, asked.derived);
  // A fit may have stored its twins meanwhile. If so, other processes are told to read them again.
  if (asked.derived && (await eraseTwins(store, asked.derived, gone))) await dropDerived(store, asked.derived);
  if (asked.waited) await store.apply([{ op: 'put', record: newRecord({ key: receipt, type: 'receipt', at: 0 }, {}) }]);
  return result;
}
