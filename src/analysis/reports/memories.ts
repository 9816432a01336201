import { decisionOf } from '../../audit/decisions.js';
import { failedTag } from '../../audit/entries.js';
import type { Memory } from '../../core/domain/memory.js';
import { inferredOutcome } from '../../core/domain/outcome.js';
import { memoriesTag, memoryKey } from '../../core/domain/scope.js';
import type { StoredCaseRow } from '../../core/ports/cases.js';
import type { ListQuery, Store } from '../../core/ports/store.js';
import { bodyOf, isLive, type StoredRecord } from '../../core/records/record.js';
import type { Runtime } from '../../core/runtime.js';
import { awaitsReview, flagsTag, type MemoryReference, queueTag } from '../../memory/learning/flags.js';
import { memoryOf } from '../../memory/records.js';
import { type Cursor, type Paged, readPage } from './paging.js';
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
  groups?: StoredCaseRow['groups'];
  /** In a search: its text mentions what other cases have as a fact. */
  isLoose?: boolean;
}

/** A case that was found, with what it can be sorted by, and its row if that has been read. */
export type Hit = Pick<StoredCaseRow, 'key' | 'at' | 'revision' | 'risk' | 'facts'> & { row?: Row; isLoose?: boolean };

const MOST_RECOUNTED = 100;
/** Records can be large, so few are held at once. */
export const RECORDS_PER_READ = 50;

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
export function toRow(record: StoredRecord & { body: string }): Row {
  if (record.type === 'decision') {
    const run = decisionOf(record);
    return { ...run, id: run.runId, text: run.request ?? '', kind: 'interaction', trust: 'model' };
  }
  const events = (record.events ?? []).map(({ id }) => id).sort();
  const state = [record.revision, ...events.slice(-1)].join('.');
  const { risk, groups } = record.monitored ?? {};
  return { ...memoryOf(record), risk, groups, audit: record.audit, state };
}

export function toHit(row: Row): Hit {
  const [revision = ''] = row.state?.split('.') ?? [];
  return { key: memoryKey(row, row.id), at: Date.parse(row.at), revision, risk: row.risk, facts: row.facts, row };
}

/** The row with its presumed outcome, if it has matured without a recorded one. */
export function withPresumedOutcome({ category, now }: Runtime, row: Row): Row {
  const outcome = inferredOutcome(row, row.outcome, category(row.category), now());
  return outcome?.presumed ? { ...row, outcome } : row;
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

/** A page of memories, private ones included. */
export async function listMemories(
  store: Store,
  query: MemoryFilter & Pick<ListQuery, 'limit' | 'order'>,
  cursor: Cursor = {},
): Promise<Paged<Row>> {
  const { since, until, limit, order } = query;
  const page = await readPage(store, { tag: tagFor(query), since, until, limit, order }, cursor);
  const flags = page.items.filter(isLive).filter(({ type }) => type === 'flag');
  const records =
    flags.length > 0 ? await store.get(flags.map((each) => bodyOf<MemoryReference>(each).memory)) : page.items;
  const shown = query.flag === 'review' ? (await stillWaiting(store, records)).map(({ record }) => record) : records;
  const rows = shown.filter(isLive).map(toRow);
  return { ...page, items: rows.filter((row) => fits(row, query)) };
}

/** The rows of these hits, a few at a time. A case that was erased since it was found is left out. */
export async function* readRows(store: Store, hits: readonly Hit[]): AsyncGenerator<Row[]> {
  for (let from = 0; from < hits.length; from += RECORDS_PER_READ) {
    const page = hits.slice(from, from + RECORDS_PER_READ);
    const keys = page.filter(({ row }) => !row).map(({ key }) => key);
    const records = keys.length === 0 ? [] : await store.get(keys);
    const read = new Map(records.filter(isLive).map((record) => [record.key, toRow(record)]));
    yield page.flatMap(({ key, row = read.get(key), isLoose }) => (row ? { ...row, isLoose } : []));
  }
}
