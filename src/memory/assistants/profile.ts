import { isReplaced, type Memory } from '../../core/domain/memory.js';
import { memoriesTag, ownersOf, partitionOf } from '../../core/domain/scope.js';
import { pastCase } from '../../core/horizon.js';
import type { OnDegraded } from '../../core/ports/store.js';
import { pagesOf } from '../../core/records/pages.js';
import { isLive } from '../../core/records/record.js';
import type { Runtime } from '../../core/runtime.js';
import { pinnedIn } from '../../evidence/pinned.js';
import { recall } from '../recall.js';
import type { CheckedQuery } from '../recall-query.js';
import { memorySeen } from '../records.js';
import { analyse, earliestTime, passes, VAGUE_TERMS } from '../search/index.js';

/** A run leaves two records under its user, so one page nearly always has a profile's twelve memories. */
const PAGE = 28;
const MOST_PAGES = 15;
const GENERIC = new Set(
  analyse(`customer user client person applicant shopper profile summary summarise summarize overview describe known
  remember memory history background everything information brief briefly short write far recent latest`).words.map(
    ({ term }) => term,
  ),
);

/** True for a question that names no subject, such as "What do we know about this customer?". */
export function asksForProfile(question: string): boolean {
  return analyse(question).words.every(({ term, telling }) => !telling || VAGUE_TERMS.has(term) || GENERIC.has(term));
}

/** The scope's own pinned memories, then its latest. Shared memories are left out of a user's profile. */
export async function profileMemories(runtime: Runtime, query: CheckedQuery, report: OnDegraded): Promise<Memory[]> {
  const [found, latest] = await Promise.all([
    recall(runtime, { ownOnly: true, ...query, limit: 0, wants: { pinned: true } }, report, Promise.resolve(undefined)),
    latestIn(runtime, query, report),
  ]);
  const own = [...pinnedIn(found), ...latest];
  return [...new Map(own.map((memory) => [memory.id, memory])).values()];
}

async function latestIn(runtime: Runtime, query: CheckedQuery, report: OnDegraded): Promise<Memory[]> {
  const { tenantId, category, where = {}, until, limit, blindTo, except } = query;
  const [settings, now] = [runtime.category(category), until ?? runtime.now()];
  const since = earliestTime(query, settings, now);
  const [tag = memoriesTag(tenantId, category)] = ownersOf({ ...query, subjectId: where.subjectId });
  const partition = partitionOf(query);
  const latest: Memory[] = [];
  let pages = 0;
  for await (const page of pagesOf(runtime.store, { tag, since, until, limit: PAGE, order: 'newest' }, report)) {
    for (const record of page.filter(isLive)) {
      if (record.type !== 'memory' || record.partition !== partition || record.key === except) continue;
      const memory = memorySeen(record, settings, { until, now, blindTo });
      const isHidden = memory.caseId !== undefined && memory.caseId === pastCase()?.blindTo;
      if (!isHidden && passes(memory, where) && !isReplaced(memory, now)) latest.push(memory);
      if (latest.length === limit) return latest;
    }
    if (++pages === MOST_PAGES) break;
  }
  return latest;
}
