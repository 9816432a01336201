import type { Memory } from '../../core/domain/memory.js';
import type { Store } from '../../core/ports/store.js';
import { bodyOf, isLive, type StoredRecord } from '../../core/records/record.js';
import {
  episodesTag,
  type IncidentState,
  type IncidentTopic,
  incidentsTag,
  reportsTag,
  stateKey,
} from '../../memory/assistants/incident-records.js';
import { memoryOf } from '../../memory/records.js';
import { type Cursor, type Paged, readPage } from './paging.js';

const LATEST = 50;
/** A run that reports a problem is stored a little before or after its report. */
const RUN_MS = 60_000;

export interface IncidentReport {
  at: string;
  userId?: string;
  text?: string;
  /** For a report with no `text`, that user's memory in the category that is nearest to it, within a minute. */
  said?: Memory;
}

/** An incident, open or closed, with the time at which it last changed. */
export type Episode = IncidentState & { at: string };

function toEpisodes(records: readonly (StoredRecord | undefined)[]): Episode[] {
  return records
    .filter(isLive)
    .map((each) => ({ ...bodyOf<IncidentState>(each), at: new Date(each.at).toISOString() }));
}

export async function latestIncidents(store: Store, tenantId: string): Promise<Episode[]> {
  return toEpisodes(await store.list({ tag: incidentsTag(tenantId), limit: LATEST, order: 'newest' }));
}

/** The latest incidents of one problem, newest first. */
export async function listEpisodes(store: Store, problem: IncidentTopic): Promise<Episode[]> {
  const earlier = store.list({ tag: episodesTag(problem), limit: LATEST, order: 'newest' });
  return toEpisodes((await Promise.all([store.get([stateKey(problem)]), earlier])).flat());
}

/** The reports behind an incident, newest first. */
export async function listReports(
  store: Store,
  problem: IncidentTopic,
  cursor: Cursor,
): Promise<Paged<IncidentReport>> {
  const [state] = await store.get([stateKey(problem)]);
  const { since, openedAt } = isLive(state) ? bodyOf<IncidentState>(state) : ({} as Partial<IncidentState>);
  const range = { tag: reportsTag(problem), since: openedAt === undefined ? undefined : since };
  const page = await readPage(store, { ...range, order: 'newest', limit: 10 }, cursor);
  const items = page.items.filter(isLive).map(async (report): Promise<IncidentReport> => {
    const { userId, text } = bodyOf<IncidentReport>(report);
    const around = { tag: report.owners[0] ?? '', since: report.at - RUN_MS, until: report.at + RUN_MS };
    const [said] = (text ? [] : await store.list({ ...around, limit: 12, order: 'oldest' }))
      .filter(isLive)
      .sort((a, b) => Math.abs(a.at - report.at) - Math.abs(b.at - report.at))
      .flatMap((record) => (record.type === 'memory' ? memoryOf(record) : []))
      .filter(({ category }) => category === problem.category);
    return { at: new Date(report.at).toISOString(), userId: userId ?? said?.userId, text, said };
  });
  return { ...page, items: await Promise.all(items) };
}
