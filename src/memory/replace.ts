import type { Memory } from '../core/domain/memory.js';
import { memoryKey } from '../core/domain/scope.js';
import { HindsightError } from '../core/errors.js';
import type { Store, Write } from '../core/ports/store.js';
import { strictReader } from '../core/records/pages.js';
import { bodyOf, isLive, type StoredRecord } from '../core/records/record.js';
import { justAfter } from '../core/records/revision.js';
import { withEnding } from './search/index.js';

/**
 * Marks a record as leaving recall at `at`. Its revision is the very next, so an erasure or a rewrite of it still wins.
 */
export function replacedWrites(record: StoredRecord | undefined, at: string): Write[] {
  if (!isLive(record) || !record.entry) return [];
  const memory = bodyOf<Memory>(record);
  if (memory.replacedAt !== undefined) return [];
  const entry = withEnding(record.entry, at);
  const body = JSON.stringify({ ...memory, replacedAt: at });
  return [{ op: 'put', record: { ...record, revision: justAfter(record.revision), body, entry } }];
}

/** The stored records that these notes replace, by key. One that is earlier in the same batch is not among them. */
export async function olderRecords(
  store: Store,
  notes: readonly Memory[],
): Promise<Map<string, StoredRecord | undefined>> {
  const [earlier, wanted] = [new Set<string>(), new Map<string, string>()];
  for (const note of notes.some(({ replaces }) => replaces !== undefined) ? notes : []) {
    const key = note.replaces === undefined ? undefined : memoryKey(note, note.replaces);
    if (key && !earlier.has(key)) wanted.set(key, note.replaces ?? '');
    earlier.add(memoryKey(note, note.id));
  }
  const keys = [...wanted.keys()];
  const cached = keys.length === 0 ? [] : await store.get(keys);
  const found = cached.includes(undefined) ? await strictReader(store).get(keys) : cached;
  const unknown = keys.find((_, i) => found[i] === undefined);
  if (unknown === undefined) return new Map(keys.map((key, i) => [key, found[i]]));
  throw new HindsightError(
    'not_found',
    `replaces names "${wanted.get(unknown)}", and this scope has no such memory. Pass the tenantId, category and userId that it was written with.`,
  );
}
