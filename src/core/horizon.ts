import { AsyncLocalStorage } from 'node:async_hooks';
import { withoutWrites } from './read-only.js';

/** A past case that is being decided again. */
export interface PastCase {
  tenantId?: string;
  /** Absent in a backtest, whose run stands for whichever category the user's flow names. */
  category?: string;
  caseId?: string;
  /** The id of the case's memory. */
  runId?: string;
  /** The last moment that may be known, which is before the case was first decided. */
  asOf: Date | string | number;
}

const cases = new AsyncLocalStorage<PastCase>();

/** Inside `work`, nothing writes, and no read on any instance sees the case or anything after it. */
export function decidingAgain<T>(past: PastCase, work: () => T): T {
  return cases.run(past, () => withoutWrites(work));
}
