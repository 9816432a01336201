import { createHindsight, type Finalized, type HindsightEvent } from 'genkitx-hindsight';
import { memoryStore } from 'genkitx-hindsight/testing';
import { onTestFinished } from 'vitest';

type Options = NonNullable<Parameters<typeof createHindsight>[0]>;
type RunOptions = Parameters<ReturnType<typeof createHindsight>['run']>[0];

export const credit = { category: 'credit', request: 'boat loan' };

/** An instance on a store in memory, with a clock that moves a second at each reading. */
export function setUp(options: Options = {}) {
  const store = memoryStore();
  const events: HindsightEvent[] = [];
  const finished: HindsightEvent[] = [];
  let time = Date.UTC(2025, 2, 4);
  const now = () => {
    time += 1000;
    return new Date(time);
  };
  const hindsight = createHindsight({
    store,
    now,
    onEvent: (event) => (event.type === 'run_finished' ? finished : events).push(event),
    ...options,
  });
  onTestFinished(() => hindsight.close());
  return {
    hindsight,
    store,
    /** All but `run_finished`, which are in `finished`. */
    events,
    finished,
    /** Runs a flow whose result is its own finalized answer. */
    decide: (run: Partial<RunOptions> = {}, answer: Partial<Finalized> = {}) =>
      hindsight.run(
        { ...credit, ...run },
        async () => ({ response: 'Approved.', ...answer }),
        (result) => result,
      ),
    recalledIds: async (query: Partial<Parameters<typeof hindsight.recall>[0]> = {}) =>
      (await hindsight.recall({ ...credit, ...query })).map(({ id }) => id),
    /** The text of every record that was sent to the store from now on. */
    watchWrites: () => {
      const written: string[] = [];
      store.fault = ({ writes = [] }) => {
        written.push(...writes.map((write) => JSON.stringify(write)));
      };
      return written;
    },
  };
}

export const codesOf = ({ reflection }: { reflection: { issues: { code: string }[] } }) =>
  reflection.issues.map(({ code }) => code);

export const errorWith = (code: string) => ({ name: 'HindsightError', code });

export async function failing(): Promise<never> {
  throw new Error('the model is down');
}
