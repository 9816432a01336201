import { firstWithSame } from './cases.js';
import type { Comparison, Holdout } from './report.js';
import type { Measures } from './runs.js';
import { differenceOf, type Share } from './statistics.js';

/** With fewer runs than this in an arm, nothing is concluded. */
const LEAST_RUNS = 30;
/** An interval that has 0 in it and is wider than this says little. */
const TELLING_WIDTH = 0.1;

/** `arms` has each run's value of `ARM`, or NaN. Nothing where no run was in an arm. */
export function holdoutOf(arms: Float64Array, { accepted, adverse, right }: Measures): Holdout | undefined {
  if (arms.every(Number.isNaN)) return undefined;
  // A number for each run, which the runs of one subject share.
  const order = firstWithSame(arms, (arm) => Math.abs(arm) > 1);
  const compared = <Count extends string>(name: Count, values: Float64Array): Comparison<Count> => {
    const [first, second] = [1, -1].map((sign) => armOf(arms, values, sign, order)) as [Arm, Arm];
    const difference = differenceOf(first.effective, second.effective);
    const side = ({ counted: [part, runs] }: Arm): Record<'runs' | Count, number> =>
      ({ runs, [name]: part }) as Record<'runs' | Count, number>;
    const { low, high } = difference;
    let finding: Comparison<Count>['finding'] =
      high - low > TELLING_WIDTH ? 'too early to tell' : 'no clear difference';
    if (Math.min(first.effective[1], second.effective[1]) < LEAST_RUNS) finding = 'too early to tell';
    else if (low > 0 || high < 0) finding = low > 0 ? 'higher with memory' : 'lower with memory';
    return { withMemory: side(first), without: side(second), difference, finding };
  };
  return {
    ...compared('right', right),
    acceptance: compared('accepted', accepted),
    adverse: compared('adverse', adverse),
  };
}

interface Arm {
  counted: Share;
  /** As if each run were a case of its own: fewer, where one subject's runs turn out alike. */
  effective: Share;
}

function armOf(arms: Float64Array, values: Float64Array, sign: number, units: Int32Array): Arm {
  const [parts, wholes] = [new Int32Array(arms.length), new Int32Array(arms.length)];
  let [part, whole] = [0, 0];
  for (let run = 0; run < arms.length; run++) {
    if (!(arms[run]! * sign > 0 && values[run]! >= 0)) continue;
    parts[units[run]!]! += values[run]!;
    wholes[units[run]!]!++;
    part += values[run]!;
    whole++;
  }
  const share = part / whole;
  let [spread, squares] = [0, 0];
  for (let unit = 0; unit < arms.length; unit++) {
    const gap = parts[unit]! - share * wholes[unit]!;
    spread += gap * gap;
    squares += wholes[unit]! * wholes[unit]!;
  }
  // The design effect. Where all runs came out alike, a subject's runs are taken to count as one.
  const inflation = Math.max(1, (part === 0 || part === whole ? squares : spread / (share * (1 - share))) / whole) || 1;
  return { counted: [part, whole], effective: [part / inflation, whole / inflation] };
}
