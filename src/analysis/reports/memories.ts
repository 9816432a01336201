import { decisionOf } from '../../audit/decisions.js';
import { failedTag } from '../../audit/entries.js';
import type { Memory } from '../../core/domain/memory.js';
import { memoriesTag } from '../../core/domain/scope.js';
import type { ListQuery, Store } from '../../core/ports/store.js';
import { bodyOf, isLive, type StoredRecord } from '../../core/records/record.js';
import { awaitsReview, flagsTag, type MemoryReference, queueTag } from '../../memory/learning/flags.js';
import { memoryOf } from '../../memory/records.js';
import { type Cursor, type Paged, pageOf } from './paging.js';
import { stillWaiting } from './review-queue.js';

/** A run or a note, as a list shows it. */
export interface Row extends Memory {
  /** In a run that failed. */
  error?: string;
  /** The estimate's probability, as the run was decided. */
  risk?: number;
  /** The key of its decision record. */
  audit?: string;
  /** Changes with the memory and with each of its outcomes. Absent where there is no memory to judge. */
  state?: string;
}

const MOST_RECOUNTED = 100;

const FLAGS = {
  flagged: { tagOf: flagsTag, fits: ({ reflection }: Row): boolean => Boolean(reflection?.issues.length) },
  review: { tagOf: queueTag, fits: awaitsReview },
  failed: { tagOf: failedTag, fits: ({ error }: Row): boolean => error !== undefined },
};

export interface MemoryFilter extends Pick<ListQuery, 'since' | 'until'> {
  tenantId: string;
  category?: string;
  flag?: keyof typeof FLAGS;
}

/** From a memory, or from a decision record. */
export function rowOf(record: StoredRecord & { body: string }): Row {
  if (record.type === 'decision') {
    const run = decisionOf(record);
    return { ...run, id: run.runId, text: run.request ?? '', kind: 'interaction', trust: 'model' };
  }
  const state = [
    record.revision,
    ...(record.events ?? [])
      .map(({ id }) => id)
      .sort()
      .slice(-1),
  ].join('.');
  return { ...memoryOf(record), risk: record.monitored?.risk, audit: record.audit, state };
}

export function fits(row: Row, { category, flag, since, until }: MemoryFilter): boolean {
  const at = Date.parse(row.at);
  const isInTime = at >= (since ?? at) && at <= (until ?? at);
  return isInTime && row.category === (category ?? row.category) && (!flag || FLAGS[flag].fits(row));
}

export function tagFor({ tenantId, category, flag }: MemoryFilter): string {
  return (flag ? FLAGS[flag].tagOf : memoriesTag)(tenantId, category);
}

/** A case that was queued twice has two entries and is listed once, so a short queue is counted by its list. */
export async function countWaiting(store: Store, scope: Pick<MemoryFilter, 'tenantId' | 'category'>): Promise<number> {
  const query = { ...scope, flag: 'review', order: 'oldest' } as const;
  const { records } = await store.count({ tag: tagFor(query) });
  if (records === 0 || records > MOST_RECOUNTED) return records;
  return (await listMemories(store, { ...query, limit: records })).items.length;
}

/** Private ones included. */
export async function listMemories(
  store: Store,
  query: MemoryFilter & Pick<ListQuery, 'limit' | 'order'>,
  cursor: Cursor = {},
): Promise<Paged<Row>> {
  const { since, until, limit, order } = query;
  const page = await pageOf(store, { tag: tagFor(query), since, until, limit, order }, cursor);
  const flags = page.items.filter(isLive).filter(({ type }) => type === 'flag');
  const records =
    flags.length > 0 ? await store.get(flags.map((each) => bodyOf<MemoryReference>(each).memory)) : page.items;
  const shown = query.flag === 'review' ? (await stillWaiting(store, records)).map(({ record }) => record) : records;
  return {
    ...page,
    items: shown
      .filter(isLive)
      .map(rowOf)
      .filter((row) => fits(row, query)),
  };
}
