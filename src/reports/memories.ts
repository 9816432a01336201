import type { Memory } from '../core/domain/memory.js';
import { memoriesTag, memoryKey } from '../core/domain/scope.js';
import type { ListQuery, OnDegraded } from '../core/ports/store.js';
import { cursorAfter } from '../core/records/pages.js';
import { bodyOf, isLive, type StoredRecord } from '../core/records/record.js';
import type { Runtime } from '../core/runtime.js';
import { type Evidence, flagsTag, queueTag } from '../learning/flags.js';
import { recall } from '../memory/recall.js';
import { checkQuery } from '../memory/recall-query.js';
import { memoryOf } from '../memory/records.js';

export const MATCHES = 50;

export const FLAGS = {
  flagged: { tagOf: flagsTag, fits: ({ reflection }: Memory): boolean => Boolean(reflection?.issues.length) },
  review: { tagOf: queueTag, fits: (run: Memory): boolean => Boolean(run.reflection?.needsReview) && !run.outcome },
};

export interface MemoryFilter extends Pick<ListQuery, 'since' | 'until'> {
  tenantId: string;
  flag?: keyof typeof FLAGS;
}

function fitting(records: (StoredRecord | undefined)[], { flag }: MemoryFilter): Memory[] {
  const memories = records.filter(isLive).map((record) => memoryOf(record));
  return flag ? memories.filter(FLAGS[flag].fits) : memories;
}

/** Newest first, private ones included. */
export async function listMemories(
  { store }: Runtime,
  query: MemoryFilter & Pick<ListQuery, 'after' | 'limit'> & { category?: string },
): Promise<{ memories: Memory[]; next?: string }> {
  const { tenantId, category, flag, since, until, after, limit } = query;
  const tag = (flag ? FLAGS[flag].tagOf : memoriesTag)(tenantId, category);
  const page = await store.list({ tag, since, until, after, limit, order: 'newest' });
  const records = flag ? await store.get(page.filter(isLive).map((each) => bodyOf<Evidence>(each).memory)) : page;
  return { memories: fitting(records, query), next: cursorAfter(page, limit) };
}

/** The best matches among shared memories and one user's. The flag narrows those matches. */
export async function searchMemories(
  runtime: Runtime,
  query: MemoryFilter & { request: string; categories: readonly string[]; userId?: string },
  report: OnDegraded,
): Promise<Memory[]> {
  const { tenantId, userId, request, since, until } = query;
  const found = await Promise.all(
    query.categories.map(async (category) => {
      const checked = checkQuery(runtime, { tenantId, userId, category, request, limit: MATCHES });
      return (await recall(runtime, { ...checked, since, until }, report)).memories;
    }),
  );
  const best = found
    .flat()
    .sort((a, b) => b.score - a.score)
    .slice(0, MATCHES);
  // Recall hides the outcomes that came after `until`, and a list shows them.
  if (until !== undefined) return fitting(await runtime.store.get(best.map((one) => memoryKey(one, one.id))), query);
  return query.flag ? best.filter(FLAGS[query.flag].fits) : best;
}
