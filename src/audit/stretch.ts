import { memoriesTag } from '../core/domain/scope.js';
import type { ListQuery } from '../core/ports/store.js';
import { cursorAfter, whole } from '../core/records/pages.js';
import type { StoredRecord } from '../core/records/record.js';
import type { Runtime } from '../core/runtime.js';
import { trailTag } from './ends.js';
import { checkOverridden, checkRuns } from './memory-check.js';
import { type Problem, Problems } from './problems.js';
import { RecordCheck } from './record-check.js';

/** The trail and the memories are two listings, each with its own place. With neither, a check starts at the newest. */
type Places<Place> = { records?: Place; memories?: Place };

export interface Stretch {
  /** How many of the trail's records, and of the memories, were checked. */
  records: number;
  memories: number;
  problems: Problem[];
  /** Absent once both listings have ended. */
  next?: Places<string>;
}

/**
 * What `verify` checks of seals, links and memories, for so many records and memories, newest first. Holds,
 * checkpoints and the order of the listings need the whole trail.
 */
export async function checkStretch(
  runtime: Runtime,
  tenantId: string,
  limits: Required<Places<number>>,
  from: Places<ListQuery['after']> = {},
): Promise<Stretch> {
  const [store, trail, problems] = [whole(runtime.store), trailTag(tenantId), new Problems()];
  const isStart = !from.records && !from.memories;
  const page = async (tag: string, limit: number, after: ListQuery['after']): Promise<StoredRecord[]> =>
    isStart || after ? store.list({ tag, after, limit, order: 'newest' }) : [];
  const [records, memories] = await Promise.all([
    page(trail, limits.records, from.records),
    page(memoriesTag(tenantId), limits.memories, from.memories),
  ]);
  const check = new RecordCheck(store, trail, await runtime.keys.trust(), false, problems, runtime.now);
  const sound = await check.records(records);
  const links = sound.flatMap((by) => by.seal?.after.map(([key, hash]) => ({ key, hash, by })) ?? []);
  const named = new Map<string, StoredRecord | undefined>(records.map((record) => [record.key, record]));
  const older = [...new Set(links.map(({ key }) => key))].filter((key) => !named.has(key));
  for (const record of await store.get(older)) if (record) named.set(record.key, record);
  for (const { key, hash, by } of links) {
    const record = named.get(key);
    if (!record?.seal) problems.missing(key, by);
    else if (record.seal.hash !== hash) problems.add('rewritten', record);
  }
  await checkOverridden(store, sound, problems);
  await checkRuns(store, memories, problems);
  const next = { records: cursorAfter(records, limits.records), memories: cursorAfter(memories, limits.memories) };
  return {
    records: records.length,
    memories: memories.length,
    problems: problems.found,
    next: next.records || next.memories ? next : undefined,
  };
}
