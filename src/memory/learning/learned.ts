import type { Tally } from '../../core/ports/search.js';
import type { OnDegraded } from '../../core/ports/store.js';
import { digest } from '../../core/records/digest.js';
import type { Runtime } from '../../core/runtime.js';
import { type Calibration, calibrationOf } from './calibration.js';
import { counter, type LedgerScope } from './counters.js';
import { Ledger } from './ledger.js';
import { lessonsOf, type RatedLesson } from './lessons.js';

/** What a category had learned from flags and verdicts at one time. */
export interface Learned {
  lessons: RatedLesson[];
  calibration: Calibration;
  /** Equal wherever the lessons and the calibration are. */
  state: string;
}

const known = new WeakMap<
  readonly Tally[],
  { learned: Learned; policyVersion?: string; settings: object; cache: object }
>();

export async function learnedIn(
  runtime: Runtime,
  scope: LedgerScope & { until?: number; policyVersion?: string },
  report?: OnDegraded,
): Promise<Learned & { ledger: Ledger }> {
  const { policyVersion } = scope;
  const settings = runtime.category(scope.category);
  const ledger = await Ledger.open(runtime.store, { ...scope, now: settings.matures && runtime.now() }, report);
  const before = known.get(ledger.tallies);
  if (before?.settings === settings && before.policyVersion === policyVersion && before.cache === ledger.cache)
    return { ...before.learned, ledger };
  const lessons = await lessonsOf(ledger, policyVersion, settings);
  const calibration = calibrationOf((bin) => ledger.score(counter('confidence', undefined, bin)));
  const counts = calibration.bins.flatMap(({ verdicts, right }) => [verdicts, right]);
  const state = digest(...counts, ...lessons.flatMap(({ id, status, tally }) => [id, status, tally.sum])).slice(0, 16);
  const learned = { lessons, calibration, state };
  if (ledger.complete) known.set(ledger.tallies, { learned, policyVersion, settings, cache: ledger.cache });
  return { ...learned, ledger };
}
