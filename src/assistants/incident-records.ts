import { ownersOf } from '../core/domain/scope.js';
import { digest } from '../core/records/digest.js';
import { newRecord, type StoredRecord } from '../core/records/record.js';
import { justAfter } from '../core/records/revision.js';

export interface Problem {
  tenantId: string;
  category: string;
  kind: string;
}

/** All that is shared of a problem. It is written when an incident opens and when it closes. */
export interface IncidentState {
  kind: string;
  /** Reports count from this time. */
  since: number;
  /** Absent once it has closed. */
  openedAt?: number;
}

export function stateKey({ tenantId, category, kind }: Problem): string {
  return digest('incident', tenantId, category, kind);
}

export function openTag({ tenantId, category }: Omit<Problem, 'kind'>): string {
  return digest('open incidents', tenantId, category);
}

export function reportsTag({ tenantId, category, kind }: Problem): string {
  return digest('incident reports', tenantId, category, kind);
}

/** A user has one record for each kind, so to count records is to count distinct users. */
export function reportKey(problem: Problem, userId: string): string {
  return digest(reportsTag(problem), userId);
}

export function reportRecord(problem: Problem, userId: string, at: number, seen?: string): StoredRecord {
  const head = { key: reportKey(problem, userId), type: 'incident-report', at, tags: [reportsTag(problem)] };
  return newRecord({ ...head, owners: ownersOf({ tenantId: problem.tenantId, userId }) }, {}, seen);
}

export function openedRecord(problem: Problem, since: number, openedAt: number, seen?: string): StoredRecord {
  const head = { key: stateKey(problem), type: 'incident', at: openedAt, tags: [openTag(problem)] };
  return newRecord(head, { kind: problem.kind, since, openedAt } satisfies IncidentState, seen);
}

/** Its revision is next to the opening's, so a close that arrives late cannot end a later incident. */
export function closedRecord({ kind }: Problem, opened: StoredRecord, at: number): StoredRecord {
  const body = JSON.stringify({ kind, since: at + 1 } satisfies IncidentState);
  return { ...opened, revision: justAfter(opened.revision), at, body, tags: [] };
}
