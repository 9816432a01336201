import { createHindsight, type Finalized, type Store } from 'genkitx-hindsight';
import { onTestFinished } from 'vitest';

type Hindsight = ReturnType<typeof createHindsight>;
type Settings = NonNullable<NonNullable<Parameters<typeof createHindsight>[0]>['categories']>[string];
type Run = Partial<Parameters<Hindsight['run']>[0]>;
type Note = Partial<Parameters<Hindsight['retain']>[0]>;

export const category = 'credit';
export const request = 'boat loan';
export const times = <T>(length: number, make: (i: number) => T) => Array.from({ length }, (_, i) => make(i));

/** An instance whose clock moves a second at each reading. `written` has every record that it sends to the store. */
export function learner(store: Store, settings: Settings = {}) {
  let time = Date.UTC(2025, 2, 4);
  const now = () => {
    time += 1000;
    return new Date(time);
  };
  const written: Extract<Parameters<Store['apply']>[0][number], { op: 'put' }>['record'][] = [];
  const apply = store.apply.bind(store);
  store.apply = (writes) => {
    written.push(...writes.flatMap((write) => ('record' in write ? write.record : [])));
    return apply(writes);
  };
  const hindsight = createHindsight({ store, now, deadlineMs: 50_000, categories: { credit: settings } });
  onTestFinished(() => hindsight.close());
  const decide = (run: Run = {}, answer: Partial<Finalized> = {}) =>
    hindsight.run(
      { category, request, ...run },
      async (context, { recordCall: _, recordTurn: __, ...given }) => ({ context, ...given }),
      () => ({ response: 'Done.', decision: 'approve', ...answer }),
    );
  return {
    hindsight,
    now,
    written,
    decide,
    peek: (run: Run = {}, answer: Partial<Finalized> = {}) => decide({ ...run, readOnly: true }, answer),
    /** Past approvals. */
    history: (length: number, make: (i: number) => Note) =>
      hindsight.retainMany(times(length, (i) => ({ category, text: request, decision: 'approve', ...make(i) }))),
    /** Runs of different cases, each with its verdict. */
    judged: async (length: number, correct: boolean, answer: Partial<Finalized> = {}, run: Run = {}) => {
      for (let i = 0; i < length; i++) {
        const { runId } = await decide({ facts: { amount: time }, ...run }, answer);
        await hindsight.recordOutcome({ category, userId: run.userId, id: runId, correct });
      }
    },
    lessons: (more: { policyVersion?: string; asOf?: Date } = {}) => hindsight.lessons.list({ category, ...more }),
    lastDecision: () => written.findLast(({ type }) => type === 'decision'),
  };
}
