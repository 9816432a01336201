import type { DecidedBy } from '../../core/domain/memory.js';
import type { Visit } from './visit.js';

export { ACCEPTED, ANY, BAD, NOT_YET } from '../../analysis/reports/list-filter.js';

/** Which cases a list shows. All conditions hold together. */
export interface ListAddress {
  /** The visit's when absent. */
  category?: string;
  /** A case's final decision, `ANY` or `ACCEPTED`. */
  decision?: string;
  /** A label, `ANY`, `BAD` or `NOT_YET`. */
  outcome?: string;
  decidedBy?: DecidedBy;
  /** The rule's id, or the person's name. */
  by?: string;
  /** As `overrulingName` gives it. */
  overruling?: string;
  flag?: 'flagged' | 'review' | 'failed';
  /** `run` leaves out imported cases, and `case` has only those. */
  kind?: 'run' | 'case';
  /** Days such as 2026-03-31, both included, or exact times in ISO 8601. */
  from?: string;
  to?: string;
  /** A monitored fact and its value or band, as a report names them: `age:under 25`. */
  group?: string;
  policy?: string;
  /** Leaves out the cases that are too young to have matured. */
  matured?: '1';
  q?: string;
  sort?: string;
}

export function listLink(visit: Visit, address: ListAddress = {}): string {
  return visit.link('/memories', { ...address });
}
