import { setImmediate as turn } from 'node:timers/promises';
import { messageOf } from '../../core/errors.js';
import type { CompareOptions, Comparison } from './types.js';

const FAILURES_IN_A_ROW = 5;

interface Pace extends Pick<CompareOptions, 'concurrency' | 'signal' | 'onProgress'> {
  /** Asked before each case starts. */
  mustStop?: () => Comparison['stopped'];
}

export interface Round<Case, Result> extends Pick<Comparison, 'notTried' | 'stopped'> {
  /** Both in the order of the cases. */
  results: Result[];
  failed: { case: Case; reason: string }[];
}

/** Starts the cases in order. One that throws has failed, and one that returns undefined is skipped. */
export async function decideEach<Case, Result>(
  cases: readonly Case[],
  { concurrency = 1, signal, onProgress, mustStop }: Pace,
  decide: (each: Case, index: number) => Promise<Result | undefined>,
  onResult?: (result: Result) => unknown,
): Promise<Round<Case, Result>> {
  const results: Result[] = [];
  const failed: Round<Case, Result>['failed'] = [];
  let [started, done, failures] = [0, 0, 0];
  let stopped: Comparison['stopped'];

  const take = async (index: number, each: Case): Promise<void> => {
    let result: Result | undefined;
    try {
      result = await decide(each, index);
    } catch (error) {
      failed[index] = { case: each, reason: messageOf(error) };
      failures++;
    }
    if (result !== undefined) {
      [results[index], failures] = [result, 0];
      await onResult?.(result);
    }
    onProgress?.(++done, cases.length);
  };
  const work = async (): Promise<void> => {
    // Yields to the event loop, or work with no I/O would never see an abort.
    for (await turn(); started < cases.length; await turn()) {
      stopped ??= signal?.aborted ? 'signal' : failures >= FAILURES_IN_A_ROW ? 'failures' : mustStop?.();
      if (stopped) return;
      await take(started, cases[started++] as Case);
    }
  };
  const workers = Array.from({ length: concurrency }, work);
  try {
    await Promise.all(workers);
  } catch (error) {
    // A callback has thrown. No model is paid for after the call has failed.
    stopped = 'failures';
    await Promise.allSettled(workers);
    throw error;
  }
  return { results: Object.values(results), failed: Object.values(failed), notTried: cases.length - started, stopped };
}
