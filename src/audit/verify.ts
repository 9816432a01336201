import * as v from 'valibot';
import { memoriesTag, TENANT } from '../core/domain/scope.js';
import { HindsightError } from '../core/errors.js';
import { type Input, options, parseOptions, satisfying } from '../core/input/schema.js';
import type { ListQuery, Store } from '../core/ports/store.js';
import { byTime, cursorAfter, pagesOf } from '../core/records/pages.js';
import type { RecordPointer, StoredRecord } from '../core/records/record.js';
import type { Runtime } from '../core/runtime.js';
import { HoldCheck } from './holds.js';
import { checkRuns } from './memory-check.js';
import { isHidden, type Problem, type Problems } from './problems.js';
import { TrailCheck } from './trail-check.js';

const PAGE = 200;

/** The ends of a trail at one time. Keep it where the store's administrators cannot write. */
export interface Checkpoint {
  tenantId: string;
  at: string;
  heads: RecordPointer[];
}

const isPointer = (link: unknown): boolean =>
  Array.isArray(link) && /^[\da-f]{32}$/.test(link[0]) && typeof link[1] === 'string';

const VERIFY = options({
  ...TENANT,
  checkpoint: v.optional(
    satisfying<Checkpoint>(
      'one that verify returned',
      (given) => Array.isArray(given?.heads) && given.heads.every(isPointer),
    ),
  ),
  /** Accepts every record that has no signature. Anyone can forge those. */
  allowUnsigned: v.optional(v.boolean()),
});
export type VerifyQuery = Input<typeof VERIFY>;

export interface Verification {
  ok: boolean;
  /** Records of every kind in the trail: decisions, outcomes, erasures and holds. */
  checked: number;
  /** The first 1,000. */
  problems: Problem[];
  /** Given to a later `verify`, it proves that all that was checked here is still there, unchanged. */
  checkpoint: Checkpoint;
  /** Records from before the store had a secret, or from a lost one. They are known to be unchanged only since `at`. */
  vouched?: { records: number; at: string };
}

export async function verify(runtime: Runtime, query: VerifyQuery = {}): Promise<Verification> {
  const { tenantId, checkpoint, allowUnsigned } = parseOptions('verify', VERIFY, query);
  if (checkpoint && checkpoint.tenantId !== tenantId)
    throw new HindsightError('invalid_argument', "This checkpoint is another tenant's. Pass its tenantId.");
  const check = new TrailCheck(runtime, tenantId, await runtime.keys.trust(), allowUnsigned);
  const { store, problems, vouched, trust } = check;
  const heads = new Map<string, string>();
  /** Named before they were listed, as happens when clocks differ. */
  const early = new Set<string>();
  const holds = new HoldCheck();
  let checked = 0;
  for await (const page of checkedPages(store, check.trail, problems)) {
    checked += page.filter(({ type }) => type !== 'closing').length;
    const sound = await check.page(page);
    holds.see(sound);
    for (const { key, seal } of page) if (seal && !early.delete(key)) heads.set(key, seal.hash);
    for (const [key] of sound.flatMap(({ seal }) => seal?.after ?? []))
      if (!heads.delete(key) && !check.hashes.has(key)) early.add(key);
  }
  const anchors = checkpoint?.heads.map(([key, hash]) => ({ key, hash })) ?? [];
  for (let from = 0; from < anchors.length; from += PAGE) await check.links(anchors.slice(from, from + PAGE));
  await holds.check(store, tenantId, problems);
  for await (const page of checkedPages(store, memoriesTag(tenantId), problems)) await checkRuns(store, page, problems);
  const iso = (at = runtime.now()): string => new Date(at).toISOString();
  return {
    ok: problems.found.length === 0,
    checked,
    problems: problems.found,
    checkpoint: { tenantId, at: iso(), heads: [...heads] },
    ...(vouched.size > 0 && { vouched: { records: vouched.size, at: iso(trust.vouchedAt) } }),
  };
}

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
  const check = new TrailCheck(runtime, tenantId, await runtime.keys.trust());
  const { store, trail, problems } = check;
  const isStart = !from.records && !from.memories;
  const page = async (tag: string, limit: number, after: ListQuery['after']): Promise<StoredRecord[]> =>
    isStart || after ? store.list({ tag, after, limit, order: 'newest' }) : [];
  const [records, memories] = await Promise.all([
    page(trail, limits.records, from.records),
    page(memoriesTag(tenantId), limits.memories, from.memories),
  ]);
  await check.page(records);
  await checkRuns(store, memories, problems);
  const next = { records: cursorAfter(records, limits.records), memories: cursorAfter(memories, limits.memories) };
  return {
    records: records.length,
    memories: memories.length,
    problems: problems.found,
    next: next.records || next.memories ? next : undefined,
  };
}

/**
 * The records under a tag, from a listing that may have been tampered with. Each page starts after the last record of
 * the one before, so a misplaced record there could skip others, or make the pages go round for ever.
 */
async function* checkedPages(
  store: Pick<Store, 'get' | 'list'>,
  tag: string,
  problems: Problems,
): AsyncGenerator<StoredRecord[]> {
  let previous: StoredRecord | undefined;
  for await (const page of pagesOf(store, { tag, limit: PAGE, order: 'oldest' })) {
    const start = previous;
    const suspects = new Set(page.slice(PAGE - 1));
    for (const record of page) {
      if (previous && byTime(previous, record) > 0) suspects.add(previous).add(record);
      previous = record;
    }
    for (const record of suspects) if (await isHidden(store, tag, record)) problems.add('hidden', record);
    yield page;
    await new Promise(setImmediate);
    if (start && previous && byTime(previous, start) <= 0) return;
  }
}
