import { hasFacts, type Memory, NO_TEXT } from '../../core/domain/memory.js';

const MINUTE_MS = 60_000;
const HOUR_MS = 3_600_000;
/** A case that was stored with its outcome, at nearly one moment, has the date of its import and not its own. */
const ONE_IMPORT_MS = 5000;

function isUndated({ undated, text, request, facts, at, outcome }: Memory): boolean {
  const gap = outcome && Math.abs(new Date(outcome.at).getTime() - new Date(at).getTime());
  const isRecord = text === NO_TEXT || (request === undefined && hasFacts(facts));
  return undated ?? (isRecord && gap !== undefined && gap < ONE_IMPORT_MS);
}

/** A memory's date, with its time in UTC where it is within an hour of `now` or of another. None for an undated import. */
export function dateOf(memory: Memory, others: readonly Memory[] = [], now?: number): string | undefined {
  if (isUndated(memory)) return undefined;
  const time = new Date(memory.at);
  const gaps = others
    .filter((other) => other !== memory && !isUndated(other))
    .map(({ at }) => Math.abs(new Date(at).getTime() - time.getTime()))
    .filter((gap) => gap > 0);
  const nearest = Math.min(...gaps);
  const isRecent = now !== undefined && Math.abs(now - time.getTime()) < HOUR_MS;
  const length = nearest < MINUTE_MS ? 19 : nearest < HOUR_MS || isRecent ? 16 : 10;
  return time.toISOString().slice(0, length).replace('T', ' ');
}
