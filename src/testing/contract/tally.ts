import assert from 'node:assert/strict';
import type { Store } from '../../core/ports/store.js';
import { digest } from '../../core/records/digest.js';
import type { StoredRecord } from '../../core/records/record.js';
import { put } from './calls.js';
import { ANN, type Clauses, erasureOf, NOW, PARTITION, record } from './samples.js';

/** The highest that a feature can be. */
const FEATURE = 0xffff_ffff;

function amount(name: string, value: number, fields: Partial<StoredRecord> = {}): StoredRecord {
  const entry = { features: [FEATURE], values: [value], length: 0, signature: 0, stance: 0, sketch: [] };
  return record(name, { partition: PARTITION, entry, ...fields });
}

async function addsUp(store: Store, sum: number, latest: string[], until?: number): Promise<void> {
  const tally = (await store.tally({ partition: PARTITION, until })).find(({ feature }) => feature === FEATURE);
  const keys = latest.map((name) => digest(name));
  assert.deepEqual([tally?.sum ?? 0, tally?.latest.map(({ key }) => key) ?? []], [sum, keys]);
}

export const tallyClauses: Clauses = {
  async 'adds up one partition as of any time, and names the latest three records that added'(store): Promise<void> {
    await addsUp(store, 0, []);
    await put(store, amount('a', 1), amount('b', 2, { at: NOW + 2 }), amount('x', 9, { partition: digest('other') }));
    await addsUp(store, 3, ['b', 'a']);
    await put(
      store,
      amount('c', 4, { at: NOW + 1 }),
      amount('d', 8, { at: NOW + 2 }),
      amount('e', -1, { at: NOW + 3 }),
    );
    await addsUp(store, 14, ['d', 'b', 'c']);
    await addsUp(store, 5, ['c', 'a'], NOW + 1);
    await addsUp(store, 0, [], NOW - 1);
    await addsUp(store, 14, ['d', 'b', 'c']);
  },

  async 'counts a replaced record once, and an erased one not at all'(store): Promise<void> {
    await put(store, amount('a', 1), amount('b', 2, { owners: [ANN] }));
    await addsUp(store, 3, ['b', 'a']);
    await put(store, amount('a', 4));
    await addsUp(store, 6, ['a', 'b']);
    await store.erase(erasureOf(ANN));
    await addsUp(store, 4, ['a']);
  },
};
