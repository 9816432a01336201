import { standingDecision, weighLinks, weighPrecedents } from './precedents.js';
import type { Reading } from './read-prompt.js';
import { applyRules } from './rules.js';

export interface Judgement {
  safety: number;
  band: number;
  confidence: number;
  reasons: string[];
  adverseReasons: string[];
  explanation: string;
}

/** Ranges of safety, from the favourable answer to the adverse one. */
const BANDS = [
  { from: 60, to: 100 },
  { from: 41, to: 59 },
  { from: 0, to: 40 },
] as const;
const MIDDLE = 1;
/** It accepts as a lender would whom one bad case costs as much as five good ones. */
const CUT_OFFS = [0, 1 / 6, 0.5, 1];

export function judge(reading: Reading, decisions: readonly string[]): Judgement {
  const linked = weighLinks(reading);
  const rules = [...applyRules(reading.facts), ...linked];
  const standing = linked.length > 0 ? -1 : decisions.indexOf(standingDecision(reading) ?? '');
  if (reading.risk && standing < 0) return byEstimate(reading.risk);
  // A case decided before must not grow surer by citing itself.
  const findings = standing >= 0 ? [...rules] : [...rules, ...weighPrecedents(reading, decisions)];
  const total = Math.round(findings.reduce((sum, { points }) => sum + points, 50));
  const thin = rules.length < 2;

  let band = BANDS.findIndex(({ from }) => Math.max(total, 0) >= from);
  let basis = '';
  if (standing >= 0) {
    band = rescale(standing, decisions.length, BANDS.length);
    basis = ' The same facts were decided this way before.';
  } else if (thin && reading.hasReflectionNotes) {
    band = MIDDLE;
    basis = ' Earlier reflections warn against deciding on so little.';
  }

  const { from, to } = BANDS[band] ?? BANDS[MIDDLE];
  const safety = Math.min(to, Math.max(from, total));
  findings.sort((a, b) => Math.abs(b.points) - Math.abs(a.points));
  const weightiest = (some: typeof findings): string[] => some.slice(0, 4).map(({ reason }) => reason);
  // Neither a point in the applicant's favour nor how other people fared is a reason for a refusal.
  const adverseReasons = weightiest(findings.filter((finding) => finding.points < 0 && rules.includes(finding)));
  const points = band === BANDS.length - 1 ? adverseReasons : weightiest(findings);
  const reasons = [...(thin ? ['the evidence is insufficient'] : []), ...points];
  return {
    safety,
    band,
    // Distance from neutral, not a calibrated probability.
    confidence: thin ? 0.4 : Math.min(95, 50 + Math.abs(safety - 50)) / 100,
    reasons,
    adverseReasons,
    explanation: `Offline baseline: ${reasons.slice(0, 2).join('; ') || 'no fact of the case stands out'}.${basis}`,
  };
}

/** An estimate from outcomes outranks rules of thumb. Its bands end at the risks in `CUT_OFFS`. */
function byEstimate({ probability, raising, lowering }: NonNullable<Reading['risk']>): Judgement {
  const band = CUT_OFFS.findLastIndex((least, i) => probability >= least && i < BANDS.length);
  const { from, to } = BANDS[band] ?? BANDS[MIDDLE];
  const [least = 0, most = 1] = CUT_OFFS.slice(band);
  return {
    safety: Number((to - ((to - from) * (probability - least)) / (most - least)).toFixed(3)),
    band,
    confidence: Number(Math.max(probability, 1 - probability).toFixed(2)),
    reasons: band === 0 ? lowering : raising,
    adverseReasons: raising,
    explanation: `Offline baseline: the risk is estimated at ${Math.round(100 * probability)}%.`,
  };
}

/** The value for a band, of an enum that runs from favourable to adverse. */
export function valueFor(values: readonly string[], { band }: Judgement): string | undefined {
  return values[rescale(band, BANDS.length, values.length)];
}

function rescale(index: number, fromCount: number, toCount: number): number {
  return Math.round((index * (toCount - 1)) / Math.max(1, fromCount - 1));
}
