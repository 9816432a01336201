import * as v from 'valibot';
import type { Memory } from '../../core/domain/memory.js';
import { TENANT } from '../../core/domain/scope.js';
import { messageOf } from '../../core/errors.js';
import { reporter } from '../../core/events.js';
import { PAGING } from '../../core/input/paging.js';
import { ID, type Input, options, parseOptions } from '../../core/input/schema.js';
import type { Store } from '../../core/ports/store.js';
import { writesAreOff } from '../../core/read-only.js';
import { cursorAfter, pagesOf } from '../../core/records/pages.js';
import { bodyOf, isLive, type StoredRecord } from '../../core/records/record.js';
import { everyCategory } from '../../core/records/tenants.js';
import type { Runtime } from '../../core/runtime.js';
import { findFinal, liveMemories, memoriesOfCase, type StoredMemory } from '../../decide/person/final-decision.js';
import { awaitsReview, flagKey, type MemoryReference, queueTag } from '../../memory/learning/flags.js';
import { queueOlderReferrals } from '../../memory/learning/older-referrals.js';

const REVIEW = options({
  ...TENANT,
  /** Every category when absent. */
  category: v.optional(ID),
  ...PAGING,
});
export type ReviewQuery = Input<typeof REVIEW>;

export interface ReviewPage {
  runs: Memory[];
  next?: string;
}

export async function reviewQueue(runtime: Runtime, query: ReviewQuery = {}): Promise<ReviewPage> {
  const { tenantId, category, limit, after } = parseOptions('reviewQueue', REVIEW, query);
  if (!after && !writesAreOff()) await withOlderReferrals(runtime, tenantId, category);
  const { store } = runtime;
  const found: { flag: StoredRecord; run: Memory }[] = [];
  for await (const flags of pagesOf(store, { tag: queueTag(tenantId, category), limit, order: 'oldest', after })) {
    const records = await store.get(flags.filter(isLive).map((flag) => bodyOf<MemoryReference>(flag).memory));
    for (const { memory } of await stillWaiting(store, records))
      found.push({ run: memory, flag: flags.find(({ key }) => key === flagKey(memory)) as StoredRecord });
    if (found.length >= limit) break;
  }
  const [runs, flags] = [found.map(({ run }) => run), found.map(({ flag }) => flag)];
  return { runs: runs.slice(0, limit), next: cursorAfter(flags, limit) };
}

/** Queues referrals from earlier releases. A failure is only reported, and the next call resumes the work. */
async function withOlderReferrals(runtime: Runtime, tenantId: string, only?: string): Promise<void> {
  try {
    for (const scope of await everyCategory(runtime.store, tenantId))
      if (scope.category === (only ?? scope.category)) await queueOlderReferrals(runtime, scope);
  } catch (error) {
    reporter(runtime)({ part: 'queue', reason: messageOf(error) });
  }
}

/**
 * Of queued memories, the latest of each case that awaits review, unless a person has decided the case since. Runs are
 * queued without sight of each other, and an outcome that was recorded in an outage may have left its run on the list.
 */
export async function stillWaiting(
  store: Store,
  records: readonly (StoredRecord | undefined)[],
): Promise<StoredMemory[]> {
  const waiting = liveMemories(records).map(async (queued): Promise<StoredMemory[]> => {
    const { caseId } = queued.memory;
    const ofCase = caseId === undefined ? [queued] : await memoriesOfCase(store, queued.memory, caseId);
    const standing = findFinal(ofCase);
    const since = standing?.memory.decidedAt ? standing.record.revision : '';
    const latest = ofCase.findLast(({ record, memory }) => record.revision >= since && awaitsReview(memory));
    return latest?.record.key === queued.record.key ? [latest] : [];
  });
  return (await Promise.all(waiting)).flat();
}
