import type { Risk } from '../../core/domain/assessment.js';
import { logistic } from '../../evidence/risk/model/model.js';

export interface Workings {
  /** The odds and the chance before any factor. */
  start: { odds: number; probability: number };
  factors: Risk['factors'];
  /** The smaller factors, taken together. */
  rest: { count: number; effect: number };
  /** The starting odds, times every factor. */
  odds: number;
}

/** How an estimate multiplies out, with its `most` largest factors by name. */
export function workingsOf({ baseline, factors }: Risk, most: number): Workings {
  const sum = (some: Risk['factors']): number => some.reduce((total, { effect }) => total + effect, 0);
  const named = factors.filter(({ effect }) => Math.abs(effect) >= 0.01).slice(0, most);
  return {
    start: { odds: Math.exp(baseline), probability: logistic(baseline) },
    factors: named,
    rest: { count: factors.length - named.length, effect: sum(factors) - sum(named) },
    odds: Math.exp(baseline + sum(factors)),
  };
}
