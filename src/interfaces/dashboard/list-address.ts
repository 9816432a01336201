import type { DecidedBy } from '../../core/domain/memory.js';
import type { Visit } from './visit.js';

/** Stands for "has one" and "has none" in `decision` and `outcome`. */
export const ANY = '(any)';
export const NOT_YET = '(none)';

/** Which cases a list shows. All conditions hold together. */
export interface ListAddress {
  /** The visit's when absent. */
  category?: string;
  /** A case's final decision, or `ANY`. */
  decision?: string;
  /** A label, `ANY` or `NOT_YET`. */
  outcome?: string;
  decidedBy?: DecidedBy;
  flag?: 'flagged' | 'review' | 'failed';
  /** `run` leaves out imported cases, and `case` has only those. */
  kind?: 'run' | 'case';
  /** Days such as 2026-03-31, both included, or exact times in ISO 8601. */
  from?: string;
  to?: string;
  /** A monitored fact and its value or band, as a report names them: `age:25-34`. */
  group?: string;
  policy?: string;
  q?: string;
  sort?: string;
}

export function listLink(visit: Visit, address: ListAddress = {}): string {
  return visit.link('/memories', { ...address });
}
