import { ownersOf } from '../../core/domain/scope.js';
import { digest } from '../../core/records/digest.js';
import { bodyOf, newRecord, type StoredRecord } from '../../core/records/record.js';
import { justAfter } from '../../core/records/revision.js';

export interface IncidentTopic {
  tenantId: string;
  category: string;
  kind: string;
}

/** The shared state of one kind of problem. It is written when an incident opens and when it closes. */
export interface IncidentState {
  kind: string;
  /** Reports count from this time. */
  since: number;
  /** Absent once it has closed. */
  openedAt?: number;
  /** Absent in the records of release 0.1.0. */
  category?: string;
  /** Who closed it, where they gave a name. */
  by?: string;
  /** Once it has closed, its state while open. Absent in the records of earlier releases. */
  was?: Pick<IncidentState, 'since' | 'openedAt'>;
}

export function stateKey({ tenantId, category, kind }: IncidentTopic): string {
  return digest('incident', tenantId, category, kind);
}

export function openTag({ tenantId, category }: Omit<IncidentTopic, 'kind'>): string {
  return digest('open incidents', tenantId, category);
}

/** Lists the incidents of every category, open and closed. */
export function incidentsTag(tenantId: string): string {
  return digest('incidents', tenantId);
}

/** Lists a problem's incidents that a later one has followed. */
export function episodesTag(problem: IncidentTopic): string {
  return digest('incident episodes', stateKey(problem));
}

export function reportsTag({ tenantId, category, kind }: IncidentTopic): string {
  return digest('incident reports', tenantId, category, kind);
}

/** A user has one record for each kind, so to count records is to count distinct users. */
export function reportKey(problem: IncidentTopic, userId: string): string {
  return digest(reportsTag(problem), userId);
}

export function reportRecord(
  problem: IncidentTopic,
  report: { userId: string; text?: string },
  at: number,
  seen?: string,
): StoredRecord {
  const { userId } = report;
  const head = { key: reportKey(problem, userId), type: 'incident-report', at, tags: [reportsTag(problem)] };
  return newRecord({ ...head, owners: ownersOf({ tenantId: problem.tenantId, userId }) }, report, seen);
}

export function openedRecord(
  problem: IncidentTopic,
  since: number,
  openedAt: number,
  seen?: string,
): StoredRecord & { body: string } {
  const { tenantId, category, kind } = problem;
  const tags = [openTag(problem), incidentsTag(tenantId)];
  const state: IncidentState = { kind, category, since, openedAt };
  return newRecord({ key: stateKey(problem), type: 'incident', at: openedAt, tags }, state, seen);
}

/** A copy of a closed incident, made as the next one takes its key. */
export function episodeRecord(problem: IncidentTopic, closed: StoredRecord): StoredRecord {
  const tags = [incidentsTag(problem.tenantId), episodesTag(problem)];
  return { ...closed, key: digest(closed.key, closed.revision), tags };
}

/** Its revision directly follows the opening's, so a close that arrives late cannot end a later incident. */
export function closedRecord(
  { tenantId, category, kind }: IncidentTopic,
  opened: StoredRecord & { body: string },
  at: number,
  by?: string,
): StoredRecord {
  const { since, openedAt } = bodyOf<IncidentState>(opened);
  const body = JSON.stringify({ kind, category, since: at + 1, by, was: { since, openedAt } } satisfies IncidentState);
  return { ...opened, revision: justAfter(opened.revision), at, body, tags: [incidentsTag(tenantId)] };
}
