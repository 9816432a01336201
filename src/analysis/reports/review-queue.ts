import type { Memory } from '../../core/domain/memory.js';
import { checkTenant } from '../../core/domain/scope.js';
import { checkId, checkKeys, optional, wholeNumber } from '../../core/input/arguments.js';
import { LIMITS } from '../../core/input/limits.js';
import { checkCursor, cursorAfter } from '../../core/records/pages.js';
import { bodyOf, isLive } from '../../core/records/record.js';
import type { Runtime } from '../../core/runtime.js';
import { type MemoryReference, queueTag } from '../../memory/learning/flags.js';
import { memoryOf } from '../../memory/records.js';

export interface ReviewQuery {
  tenantId?: string;
  /** Every category when absent. */
  category?: string;
  /** 50 when absent. */
  limit?: number;
  /** The `next` of the page before. */
  after?: string;
}

export interface ReviewPage {
  runs: Memory[];
  next?: string;
}

export async function reviewQueue({ store }: Runtime, query: ReviewQuery = {}): Promise<ReviewPage> {
  checkKeys('reviewQueue', query, ['tenantId', 'category', 'limit', 'after']);
  const tag = queueTag(checkTenant(query.tenantId), optional('category', query.category, checkId));
  const limit = optional('limit', query.limit, wholeNumber(1, LIMITS.recall)) ?? 50;
  const flags = await store.list({ tag, limit, order: 'oldest', after: optional('after', query.after, checkCursor) });
  const records = await store.get(flags.filter(isLive).map((flag) => bodyOf<MemoryReference>(flag).memory));
  // An outcome that was recorded in an outage may not have taken its run off the list.
  const runs = records
    .filter(isLive)
    .map((record) => memoryOf(record))
    .filter(({ outcome }) => !outcome);
  return { runs, next: cursorAfter(flags, limit) };
}
