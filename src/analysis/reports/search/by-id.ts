import { decisionOf } from '../../../audit/decisions.js';
import { attemptsTag, auditedCaseTag } from '../../../audit/entries.js';
import { memoryKey, ownersOf, visibleScopes } from '../../../core/domain/scope.js';
import type { Store } from '../../../core/ports/store.js';
import { pagesOf } from '../../../core/records/pages.js';
import { isLive } from '../../../core/records/record.js';
import { caseTag } from '../../../memory/records.js';
import { sampleSize } from '../../monitoring/sample.js';
import { type MemoryFilter, type Row, rowOf, tagFor } from '../memories.js';

/** Of each list under an id, the latest so many records are read. */
const MOST_READ = 500;
const START_OF_ID = /^(?:(?=.*\d)[\w.:-]{4,}|[a-f]{8})$/i;

export interface Whereabouts {
  tenantId: string;
  /** Where notes are looked for. */
  categories: readonly string[];
  /** Leaves out the runs of any other. */
  category?: string;
  /** Adds this user's private notes. Runs are found whoever's they are. */
  userId?: string;
}

/** The runs and notes that have an id in one of these roles, newest first. */
export async function rowsWithId(
  store: Store,
  { tenantId, categories, category: only, userId }: Whereabouts,
  id: string,
  roles: readonly ('own' | 'case' | 'person')[],
): Promise<Row[]> {
  const scopes = categories.flatMap((category) => visibleScopes({ tenantId, category, userId }));
  const tags = {
    own: [attemptsTag(tenantId, id)],
    case: [auditedCaseTag(tenantId, id), ...scopes.map((scope) => caseTag(scope, id))],
    person: ownersOf({ tenantId, userId: id, subjectId: id }),
  };
  const lists = await Promise.all([
    roles.includes('own') && scopes.length > 0 ? store.get(scopes.map((scope) => memoryKey(scope, id))) : [],
    ...roles.flatMap((role) => tags[role]).map((tag) => store.list({ tag, limit: MOST_READ, order: 'newest' })),
  ]);
  const records = lists.flat().filter(isLive);
  const rows = new Map(records.filter(({ type }) => type === 'memory').map((record) => [record.key, rowOf(record)]));
  // A run of another user, or one that failed or is held, is known only by its decision record.
  const others = new Map<string, Row>();
  for (const record of records.filter(({ type }) => type === 'decision').reverse()) {
    const run = decisionOf(record);
    if (!rows.has(memoryKey(run, run.runId))) others.set(memoryKey(run, run.runId), rowOf(record));
  }
  const memories = others.size > 0 ? await store.get([...others.keys()]) : [];
  for (const record of memories.filter(isLive)) others.set(record.key, rowOf(record));
  // The trail lists an id across the tenant, and in another category it is another case.
  return [...rows.values(), ...others.values()]
    .filter(({ category }) => category === (only ?? category))
    .sort((a, b) => Date.parse(b.at) - Date.parse(a.at));
}

/** Ids are indexed whole, so the start of one is looked for in the latest records only. */
export async function rowsStartingWith(store: Store, filter: MemoryFilter, start: string): Promise<Row[]> {
  if (!START_OF_ID.test(start)) return [];
  const { tenantId, category, since, until } = filter;
  const starts = (id?: string): boolean => id?.toLowerCase().startsWith(start.toLowerCase()) ?? false;
  const query = { tag: tagFor({ tenantId, category }), since, until, limit: 100, order: 'newest' } as const;
  const rows: Row[] = [];
  let left = sampleSize(store);
  for await (const page of pagesOf(store, query)) {
    const read = page.filter(isLive).map(rowOf);
    rows.push(...read.filter(({ id, caseId }) => starts(id) || starts(caseId)));
    left -= page.length;
    if (left <= 0 || rows.length >= MOST_READ) break;
  }
  return rows;
}
