import type { Store, Write } from '../../core/ports/store.js';
import { digest } from '../../core/records/digest.js';
import type { StoredRecord } from '../../core/records/record.js';
import type { Outbox } from './outbox.js';

/** Marks the local store's copies of waiting records, which make them readable at once and after a restart. */
const MIRRORED = digest('mirrored');
const PAGE = 500;

function marked(record: StoredRecord): StoredRecord {
  return { ...record, tags: [...record.tags, MIRRORED] };
}

export function unmarked(record: StoredRecord): StoredRecord {
  return { ...record, tags: record.tags.filter((tag) => tag !== MIRRORED) };
}

/** The batch as the local store should see it. `known` has the records that its events are for, where any are known. */
export function mirrorWrites(writes: readonly Write[], known: readonly StoredRecord[]): Write[] {
  const present = new Set(known.map(({ key }) => key));
  const mirrored = writes.flatMap((write): Write[] => {
    if (write.op === 'add' || (write.op === 'append' && !present.has(write.key))) return [];
    if (!('record' in write)) return [write];
    present.add(write.record.key);
    return [{ ...write, record: marked(write.record) }];
  });
  return [...known.map((record): Write => ({ op: 'put', record: marked(record) })), ...mirrored];
}

/** Removes the copies once the outbox is empty. Listing comes first: what was listed by then has been sent. */
export async function clearMirror(local: Store, outbox: Outbox): Promise<void> {
  for (;;) {
    const copies = await local.list({ tag: MIRRORED, limit: PAGE, order: 'newest' });
    if (copies.length === 0 || !(await outbox.isEmpty())) return;
    await local.apply(copies.map(({ key, revision }): Write => ({ op: 'drop', key, ifRevision: revision })));
    await new Promise(setImmediate);
  }
}
