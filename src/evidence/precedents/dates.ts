import { type Memory, NO_TEXT } from '../../core/domain/memory.js';

const MINUTE_MS = 60_000;
const HOUR_MS = 3_600_000;
/** Release 0.1.0 did not mark an undated import, but dated its case and its outcome at nearly one moment. */
const ONE_IMPORT_MS = 5000;

function isUndated({ undated, text, at, outcome }: Memory): boolean {
  const gap = outcome && Math.abs(new Date(outcome.at).getTime() - new Date(at).getTime());
  return undated ?? (text === NO_TEXT && gap !== undefined && gap < ONE_IMPORT_MS);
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
