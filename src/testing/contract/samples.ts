import assert from 'node:assert/strict';
import type { Facts, Memory, Where } from '../../core/domain/memory.js';
import type { CandidateQuery } from '../../core/ports/search.js';
import type { Erasure, Store } from '../../core/ports/store.js';
import { digest } from '../../core/records/digest.js';
import { RECORD_FORMAT, type RecordEvent, type StoredRecord } from '../../core/records/record.js';
import { nextRevision } from '../../core/records/revision.js';
import { analyseQuery, packVector, searchEntry, spaceOf, unitVector } from '../../memory/search/index.js';

/** Tests of an empty store, by the name of the guarantee that each checks. */
export type Clauses = Record<string, (store: Store) => Promise<void>>;

export const NOW = Date.UTC(2025, 0, 1);
export const TAG = digest('tag');
export const PARTITION = digest('partition');
export const ANN = digest('person', 'ann');
export const BOB = digest('person', 'bob');

/** Each call has a higher revision than the last. */
export function record(name: string, fields: Partial<StoredRecord> = {}): StoredRecord {
  const [key, revision, body] = [digest(name), nextRevision(), JSON.stringify({ name })];
  return { format: RECORD_FORMAT, key, type: 'memory', revision, at: NOW, body, tags: [TAG], owners: [], ...fields };
}

/** A record that `candidates` can find by its text, and by what `about` adds. */
export function searchable(
  name: string,
  text: string,
  fields: Partial<StoredRecord> = {},
  about: Partial<Memory> = {},
): StoredRecord {
  const scope = { tenantId: 'default', category: 'contract' };
  const entry = searchEntry({ ...scope, id: name, kind: 'note', trust: 'person', at: '', text, ...about });
  return record(name, { partition: PARTITION, entry, ...fields });
}

export function embedded(record: StoredRecord, vector: number[], embedder = 'contract'): StoredRecord {
  assert(record.entry, 'Only a searchable record takes a vector.');
  return { ...record, entry: { ...record.entry, vector: packVector(embedder, vector) } };
}

export function meaning(vector: number[], embedder = 'contract'): CandidateQuery['meaning'] {
  return { space: spaceOf(embedder, vector.length), vector: [...unitVector(vector)], baseline: 0.1 };
}

export function query(request: string, { facts, where, ...rest }: QueryOptions = {}): CandidateQuery {
  const analysed = analyseQuery({ request, facts, where });
  return { ...analysed, partitions: [PARTITION], now: NOW, limit: 10, copies: 10, ...rest };
}

type QueryOptions = { facts?: Facts; where?: Where } & Partial<
  Pick<CandidateQuery, 'partitions' | 'meaning' | 'except' | 'since' | 'until' | 'limit' | 'copies'>
>;

export function event(at: number): RecordEvent {
  return { id: nextRevision(), at, body: JSON.stringify({ at }) };
}

export function erasureOf(owner: string): Erasure {
  return { owner, revision: nextRevision(), at: NOW };
}

export function times<T>(length: number, make: (i: number) => T): T[] {
  return Array.from({ length }, (_, i) => make(i));
}
