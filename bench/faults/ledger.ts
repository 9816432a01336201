import type { RunScope } from './jobs.js';

/** What the parent knows of a run, from its workers' replies alone. */
export interface Entry {
  scope: RunScope;
  /** More than 1 where a worker was killed, and the call was made again. */
  attempts: number;
  outcomeAttempts: number;
  acknowledged?: boolean;
  outcomeAcknowledged?: boolean;
  /** It began while an erasure of its user waited on the other machine, so that erasure may take it. */
  overtaken?: boolean;
  /** The folders of the workers that acknowledged an erasure of the run. */
  erasedOn: Set<string>;
}

export interface Findings {
  lost: string[];
  duplicated: string[];
  leaked: string[];
}

export function mayBeSeen(written: RunScope, from: RunScope): boolean {
  const isOpen = written.userId === undefined || written.userId === from.userId;
  return isOpen && written.tenantId === from.tenantId && written.category === from.category;
}
