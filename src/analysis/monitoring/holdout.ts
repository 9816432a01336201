import { group } from 'd3-array';
import { type Measure, type RunCount, shareOf } from './counts.js';
import type { ArmComparison, Holdout } from './report.js';
import { newcombe, type Share } from './statistics.js';

/** With fewer runs than this in an arm, nothing is concluded. */
const LEAST_RUNS = 30;
/** An interval that includes 0 and is wider than this is inconclusive. */
const TELLING_WIDTH = 0.1;

/** The runs of one subject share a `unit`. */
type HoldoutRun = RunCount & { unit?: number };

/** Undefined where no run was in an arm. The sample shows how correlated one subject's runs are. */
export function compareHoldout(counts: readonly RunCount[], sample: readonly HoldoutRun[]): Holdout | undefined {
  if (counts.every(({ heldOut }) => heldOut === undefined)) return undefined;
  const compared = <Name extends Measure>(name: Name): ArmComparison<Name> => {
    const arm = (heldOut: boolean): { shown: Record<'runs' | Name, number>; effective: Share } => {
      const isInArm = (count: RunCount): boolean => count.heldOut === heldOut;
      const [part, runs] = shareOf(counts.filter(isInArm), name);
      const effect = designEffect(sample.filter(isInArm), name, runs);
      const shown = { runs, [name]: part } as Record<'runs' | Name, number>;
      return { shown, effective: [part / effect, runs / effect] };
    };
    const [first, second] = [arm(false), arm(true)];
    const difference = newcombe(first.effective, second.effective);
    const { low, high } = difference ?? { low: -1, high: 1 };
    let finding: ArmComparison<Name>['finding'] =
      high - low > TELLING_WIDTH ? 'too early to tell' : 'no clear difference';
    if (Math.min(first.effective[1], second.effective[1]) < LEAST_RUNS) finding = 'too early to tell';
    else if (low > 0 || high < 0) finding = low > 0 ? 'higher with memory' : 'lower with memory';
    return { withMemory: first.shown, without: second.shown, ...(difference && { difference }), finding };
  };
  return { ...compared('right'), acceptance: compared('accepted'), adverse: compared('adverse') };
}

/** The design effect of clustering by subject: how many of an arm's runs are worth one independent run. */
function designEffect(sample: readonly HoldoutRun[], measure: Measure, total: number): number {
  const [part, whole] = shareOf(sample, measure);
  if (whole === 0) return 1;
  const rate = part / whole;
  let [spread, squares] = [0, 0];
  for (const runs of group(sample, (run) => run.unit ?? run).values()) {
    const [ownPart, ownWhole] = shareOf(runs, measure);
    spread += (ownPart - rate * ownWhole) ** 2;
    squares += ownWhole ** 2;
  }
  // Where all runs came out alike, a subject's runs are taken to count as one.
  const effect = (part === 0 || part === whole ? squares : spread / (rate * (1 - rate))) / whole;
  // A sample has only its share of each subject's other runs.
  return Math.max(1, 1 + ((effect - 1) * total) / whole);
}
