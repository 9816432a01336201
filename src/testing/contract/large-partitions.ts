import assert from 'node:assert/strict';
import type { Store } from '../../core/ports/store.js';
import type { StoredRecord } from '../../core/records/record.js';
import { memoryStore } from '../memory-store.js';
import { finds, put } from './calls.js';
import { ANN, type Clauses, erasureOf, NOW, query, searchable, times } from './samples.js';

/** A block of the search index holds 1,024. */
const ROWS = 1224;
const PURPOSES = ['boat', 'house', 'car', 'school', 'shop'];

function loan(i: number): StoredRecord {
  const text = `case${i} ${PURPOSES[i % PURPOSES.length]} loan, income ${20_000 + i * 37}`;
  const fields = { at: NOW - i * 60_000, owners: i % 400 === 1 ? [ANN] : [] };
  return searchable(`loan ${i}`, text, fields, { facts: { months: 6 + (i % 48) } });
}

/** Asserts that the store answers as a new one does that is given just these records. */
async function ranksAsOnly(store: Store, records: StoredRecord[]): Promise<void> {
  const fresh = memoryStore();
  await put(fresh, ...records);
  for (const each of [query('boat loan, income 41000', { facts: { months: 12 } }), query('case0 case1 case1100')]) {
    assert.deepEqual(await store.candidates(each), await fresh.candidates(each));
  }
}

export const largePartitionClauses: Clauses = {
  async 'searches more than one block of rows, and follows changes to the oldest'(store): Promise<void> {
    const loans = times(ROWS, loan);
    await put(store, ...loans);
    await ranksAsOnly(store, loans);

    const replacement = searchable('loan 0', 'glider');
    await put(store, replacement);
    await finds(store, query('glider'), ['loan 0']);
    await store.erase(erasureOf(ANN));
    await finds(store, query('case0 case1 case2 case1201'), ['loan 2']);
    await ranksAsOnly(store, [...loans.slice(1).filter(({ owners }) => owners.length === 0), replacement]);
  },
};
