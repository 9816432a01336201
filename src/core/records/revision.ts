import { randomBytes } from 'node:crypto';

const TICK_DIGITS = 11;
const WRITER = randomBytes(6).toString('hex');
let lastTick = 0;

/** The microsecond of a revision. */
export function tickOf(revision: string): number {
  return Number.parseInt(revision.slice(0, TICK_DIGITS), 36);
}

/** The lowest revision of a microsecond. */
export function revisionAt(tick: number): string {
  return tick.toString(36).padStart(TICK_DIGITS, '0');
}

/** Sorts after `revision`, and before every stamp of a later microsecond. */
export function justAfter(revision: string): string {
  return revisionAt(tickOf(revision) + 1).padEnd(revision.length, '0');
}

/**
 * A unique stamp that sorts, as text, after every earlier one of this process and after `seen`. It follows the real
 * clock and not an instance's `now`, which a backtest moves backwards. Passing the revision that is being replaced
 * keeps a machine with a slow clock from losing its write.
 */
export function nextRevision(seen?: string): string {
  lastTick = Math.max(Date.now() * 1000, lastTick + 1, seen === undefined ? 0 : tickOf(seen) + 1);
  return revisionAt(lastTick) + WRITER;
}

/**
 * Reserves revisions dated at the start of a long call, so that this process's later writes win over it. Only another
 * writer's `seen` revision moves one later.
 */
export function reserveRevisions(count: number): (seen?: string) => string {
  let tick = tickOf(nextRevision());
  lastTick += count;
  return (seen?: string): string => {
    const own = revisionAt(++tick) + WRITER;
    return seen === undefined || seen < own || seen.endsWith(WRITER) ? own : nextRevision(seen);
  };
}
