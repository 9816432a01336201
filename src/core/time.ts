import * as v from 'valibot';
import { wholeNumber } from './input/schema.js';

export const DAY_MS = 86_400_000;

const DEFAULT_DEADLINE_MS = 2000;
const LONGEST_DEADLINE_MS = 600_000;
const STEPS = 10;

export const DAYS = wholeNumber(1, 36_500);
export const DEADLINE_MS = v.optional(wholeNumber(1, LONGEST_DEADLINE_MS), DEFAULT_DEADLINE_MS);

/**
 * The work's value, or what `late` gives once `ms` have passed or the signal aborts. The work itself goes on.
 * Time is counted in steps, so a process that is frozen or blocked loses one step at most. After each step, `restart`
 * may start the count again.
 */
export async function within<T>(
  ms: number,
  work: Promise<T>,
  late: () => T,
  signal?: AbortSignal,
  restart?: () => boolean,
): Promise<T> {
  let timer: NodeJS.Timeout | undefined;
  let expire!: () => void;
  const expired = new Promise<() => T>((resolve) => {
    expire = (): void => resolve(late);
  });
  const countDown = (left: number): void => {
    const step = Math.min(left, Math.ceil(ms / STEPS));
    timer = setTimeout(() => (restart?.() ? countDown(ms) : left > step ? countDown(left - step) : expire()), step);
  };
  countDown(ms);
  if (signal?.aborted) expire();
  signal?.addEventListener('abort', expire);
  const answer = await Promise.race([work.then((value) => (): T => value), expired]).finally(() => {
    clearTimeout(timer);
    signal?.removeEventListener('abort', expire);
  });
  return answer();
}

/** Waits up to `ms` for the work to settle, ignoring its result or error. */
export async function waitAtMost(ms: number, work: Promise<unknown>): Promise<void> {
  await within<unknown>(ms, Promise.allSettled([work]), () => undefined);
}
