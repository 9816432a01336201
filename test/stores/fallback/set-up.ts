import { existsSync, readFileSync } from 'node:fs';
import { createHindsight, HindsightError, type HindsightEvent, localStore, withFallback } from 'genkitx-hindsight';
import { memoryStore } from 'genkitx-hindsight/testing';
import { onTestFinished, vi } from 'vitest';
import { scratchFile } from '../../support/scratch.js';

export const DEADLINE = 2000;
export const category = 'credit';
export const never = () => new Promise<void>(() => undefined);
export const down = () => {
  throw new Error('connection reset');
};
export const refusing = (word: string) => (call: object) => {
  if (JSON.stringify(call).includes(word)) throw new HindsightError('record_refused', 'Too large.');
};

/** Lets all work run that needs no timer. */
export async function settle() {
  for (let turn = 0; turn < 5; turn++) await new Promise(setImmediate);
}

/** Moves the fake clock only while the work is stuck, and tells how far it had to. */
export async function waitFor<T>(work: Promise<T>) {
  let done = false;
  void Promise.allSettled([work]).then(() => {
    done = true;
  });
  const start = Date.now();
  for (await settle(); !done; await settle()) await vi.advanceTimersToNextTimerAsync();
  return { value: await work, waited: Date.now() - start };
}

export function fakeClock() {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'Date'] });
  onTestFinished(() => void vi.useRealTimers());
}

/** An instance with a fallback. Another on the same `path` is a restart; on another path, it is another machine. */
export function machine(primary = memoryStore(), path = scratchFile()) {
  const events: HindsightEvent[] = [];
  const store = withFallback(primary, localStore({ path, volatile: false }));
  const hindsight = createHindsight({ store, onEvent: (event) => events.push(event) });
  onTestFinished(async () => void (await waitFor(hindsight.close())));
  const recall = (request = 'boat') => hindsight.recall({ category, request, limit: 50 });
  return {
    primary,
    path,
    hindsight,
    events,
    recall,
    types: () => events.map(({ type }) => type).filter((type) => !['degraded', 'run_finished'].includes(type)),
    note: (id: string, text = `boat ${id}`, subjectId?: string) => hindsight.retain({ category, id, text, subjectId }),
    run: (runId?: string) => hindsight.run({ category, request: 'boat loan', runId }, async () => 'Approved.'),
    ids: async (request?: string) => (await recall(request)).map(({ id }) => id).sort(),
    /** What the primary store itself holds. */
    stored: () => createHindsight({ store: primary }).recall({ category, request: 'boat', limit: 50 }),
    bytes: () => [path, `${path}-wal`].map((file) => (existsSync(file) ? readFileSync(file, 'latin1') : '')).join(),
    /** Holds the next write, with the store down behind it, and returns what lets it land. */
    holdNextWrite: () => {
      let land = () => {};
      primary.fault = ({ method }) => {
        if (method !== 'apply') return;
        primary.fault = down;
        return new Promise<void>((resolve) => {
          land = resolve;
        });
      };
      return async () => {
        land();
        await settle();
      };
    },
    recover: () => {
      primary.fault = undefined;
      return hindsight.flush();
    },
  };
}
