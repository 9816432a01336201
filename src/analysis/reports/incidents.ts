import type { Memory } from '../../core/domain/memory.js';
import type { Store } from '../../core/ports/store.js';
import { bodyOf, isLive } from '../../core/records/record.js';
import {
  type IncidentState,
  incidentsTag,
  type Problem,
  reportsTag,
  stateKey,
} from '../../memory/assistants/incident-records.js';
import { memoryOf } from '../../memory/records.js';
import { type Cursor, type Paged, pageOf } from './paging.js';

const LATEST = 50;
/** A run that reports a problem is stored a little after its report. */
const RUN_MS = 60_000;

export interface IncidentReport {
  at: string;
  userId?: string;
  /** That user's latest memory in the category, as they reported. */
  said?: Memory;
}

/** The tenant's latest incidents, open or closed, each with the time at which it last changed. */
export async function latestIncidents(store: Store, tenantId: string): Promise<(IncidentState & { at: string })[]> {
  const records = await store.list({ tag: incidentsTag(tenantId), limit: LATEST, order: 'newest' });
  return records
    .filter(isLive)
    .map((each) => ({ ...bodyOf<IncidentState>(each), at: new Date(each.at).toISOString() }));
}

/** The reports behind an incident, newest first. */
export async function reportsOf(store: Store, problem: Problem, cursor: Cursor): Promise<Paged<IncidentReport>> {
  const [state] = await store.get([stateKey(problem)]);
  const { since, openedAt } = isLive(state) ? bodyOf<IncidentState>(state) : ({} as Partial<IncidentState>);
  const range = { tag: reportsTag(problem), since: openedAt === undefined ? undefined : since };
  const page = await pageOf(store, { ...range, order: 'newest', limit: 10 }, cursor);
  const items = page.items.filter(isLive).map(async (report): Promise<IncidentReport> => {
    const own = await store.list({ tag: report.owners[0] ?? '', until: report.at + RUN_MS, limit: 6, order: 'newest' });
    const said = own
      .filter(isLive)
      .flatMap((record) => (record.type === 'memory' ? memoryOf(record) : []))
      .find(({ category }) => category === problem.category);
    return {
      at: new Date(report.at).toISOString(),
      userId: bodyOf<IncidentReport>(report).userId ?? said?.userId,
      said,
    };
  });
  return { ...page, items: await Promise.all(items) };
}
