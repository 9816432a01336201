import assert from 'node:assert/strict';
import type { HindsightErrorCode } from '../../core/errors.js';
import type { CandidateQuery } from '../../core/ports/search.js';
import type { ListQuery, Store, Write } from '../../core/ports/store.js';
import { digest } from '../../core/records/digest.js';
import type { StoredRecord } from '../../core/records/record.js';
import { TAG } from './samples.js';

/** No store has to accept a batch of 200 writes or more. */
const BATCH = 150;

export async function put(store: Store, ...records: StoredRecord[]): Promise<void> {
  for (let from = 0; from < records.length; from += BATCH) {
    await store.apply(records.slice(from, from + BATCH).map((record): Write => ({ op: 'put', record })));
  }
}

export async function read(store: Store, name: string): Promise<StoredRecord | undefined> {
  const [record] = await store.get([digest(name)]);
  return record;
}

export function listed(store: Store, query: Partial<ListQuery> = {}): Promise<StoredRecord[]> {
  return store.list({ tag: TAG, limit: 100, order: 'oldest', ...query });
}

/** Asserts which records a query finds, best first. */
export async function finds(store: Store, query: CandidateQuery, names: string[]): Promise<void> {
  const nameOf = new Map(names.map((name) => [digest(name), name]));
  const found = (await store.candidates(query)).candidates.map(({ key }) => nameOf.get(key) ?? key);
  assert.deepEqual(found, names);
}

export async function refuses(store: Store, code: HindsightErrorCode, ...writes: Write[]): Promise<void> {
  await assert.rejects(store.apply(writes), { name: 'HindsightError', code });
}
