import { TaskCancelledError, TimeoutStrategy, timeout } from 'cockatiel';
import { optional, wholeNumber } from './input/arguments.js';

export const DAY_MS = 86_400_000;

const DEFAULT_DEADLINE_MS = 2000;
const LONGEST_DEADLINE_MS = 600_000;

export function checkDeadline(deadlineMs: unknown): number {
  return optional('deadlineMs', deadlineMs, wholeNumber(1, LONGEST_DEADLINE_MS)) ?? DEFAULT_DEADLINE_MS;
}

/** The work's value, or what `late` gives once `ms` have passed or the signal aborts. The work itself goes on. */
export async function within<T>(ms: number, work: Promise<T>, late: () => T, signal?: AbortSignal): Promise<T> {
  try {
    return await timeout(ms, { strategy: TimeoutStrategy.Aggressive, abortOnReturn: false }).execute(
      () => work,
      signal,
    );
  } catch (error) {
    if (error instanceof TaskCancelledError) return late();
    throw error;
  }
}

/** Waits for work that may go on without the caller. Its outcome is for whoever started it. */
export async function waitAtMost(ms: number, work: Promise<unknown>): Promise<void> {
  await within<unknown>(ms, Promise.allSettled([work]), () => undefined);
}
