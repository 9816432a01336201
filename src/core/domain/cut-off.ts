import { HindsightError } from '../errors.js';
import type { Costs, TriageOptions } from './decision.js';
import { type VocabularyOptions, vocabulary } from './vocabulary.js';

/** By default, the model is called where the odds are within this many times the cut-off's. */
const BAND = 3;

/** The estimate decides a case whose risk lies outside these bounds. */
export type TriageBounds = Required<Omit<TriageOptions, 'sample'>>;

interface TriageSettings extends VocabularyOptions {
  costs?: Costs | ((facts: never) => Costs);
  triage?: boolean | TriageOptions;
  risk?: unknown;
}

/** The category's costs for a case. Undefined if it has none, or its function throws or returns invalid prices. */
export function costsOf({ costs }: TriageSettings, facts: unknown): Costs | undefined {
  if (typeof costs !== 'function') return costs;
  try {
    const given = costs(facts as never);
    // An async function is a mistake, and its rejection must not end the process.
    if (given instanceof Promise) given.catch(() => undefined);
    const { acceptedBad, declinedGood } = given;
    const arePrices = [acceptedBad, declinedGood].every((price) => Number.isFinite(price) && price > 0);
    return arePrices ? { acceptedBad, declinedGood } : undefined;
  } catch {
    // Its message may quote a fact, so callers say only that it failed.
    return undefined;
  }
}

/** The risk at which both errors cost the same. */
export function cutOffOf({ acceptedBad, declinedGood }: Costs): number {
  return declinedGood / (acceptedBad + declinedGood);
}

export function boundsAround(cutOff: number): TriageBounds {
  const times = (ratio: number): number => (ratio * cutOff) / (ratio * cutOff + 1 - cutOff);
  return { acceptBelow: times(1 / BAND), declineAbove: times(BAND) };
}

/** Triage's bounds: as configured, or else derived from the costs. Undefined if one is missing or they cross. */
export function triageBounds({ triage }: TriageSettings, costs: Costs | undefined): TriageBounds | undefined {
  const given = typeof triage === 'object' ? triage : {};
  const band = costs && boundsAround(cutOffOf(costs));
  const { acceptBelow = band?.acceptBelow, declineAbove = band?.declineAbove } = given;
  if (acceptBelow === undefined || declineAbove === undefined || acceptBelow > declineAbove) return undefined;
  return { acceptBelow, declineAbove };
}

/** Refuses a triage that could never settle a case. */
export function checkTriageFits(name: string, category: TriageSettings): void {
  const { triage, costs, adverseOutcomes, risk } = category;
  if (!triage) return;
  const refusal = (why: string): HindsightError => new HindsightError('invalid_argument', `${name}.triage ${why}`);
  if (!adverseOutcomes?.length) throw refusal('needs adverseOutcomes. Name the bad labels.');
  if (risk === false) throw refusal('needs the risk estimate. Take out risk: false.');
  const { accept, adverse } = vocabulary(category).decisions;
  if (!accept[0] || !adverse[0]) throw refusal('needs a word in both acceptDecisions and adverseDecisions. Add one.');
  const hasBounds = triage !== true && triage.acceptBelow !== undefined && triage.declineAbove !== undefined;
  if (!hasBounds && !costs)
    throw refusal('needs a cut-off. Set costs: { acceptedBad, declinedGood }, or both acceptBelow and declineAbove.');
  if (
    (hasBounds || typeof costs !== 'function') &&
    !triageBounds(category, typeof costs === 'object' ? costs : undefined)
  )
    throw refusal('has acceptBelow above declineAbove, as given or as they follow from costs. Give both, in order.');
}
