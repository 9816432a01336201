import type { Risk } from '../../core/domain/assessment.js';
import type { Facts } from '../../core/domain/memory.js';
import { factKey } from '../../core/input/facts.js';
import type { Category } from '../../core/runtime.js';
import type { Fit } from './fit.js';
import { isUnusual } from './model/familiarity.js';
import { type Inputs, logistic, type Model, type Term } from './model/model.js';
import { score } from './model/score.js';
import { reasonOf, TELLING } from './reasons.js';

const MOST_REASONS = 4;
/** The factor that stands for how a case's near twins ended. */
export const TWINS = '(near twins)';

export interface Estimate {
  risk: Omit<Risk, 'leftOut'>;
  /** Those of its factors that are more than chance. */
  supported: Risk['factors'];
}

export function estimate(fit: Fit, model: Model, facts: Facts, inputs: Inputs, category: Category): Estimate {
  const scored = score(model, inputs);
  const nameOf = ({ key, name, link }: Term): string => link ?? inputs.get(key)?.name ?? name;
  // A list and a link have several terms. `worst` is the one that counts most against the case.
  const sums = new Map<string, { effect: number; supported: number; worst: number }>();
  for (const [i, term] of model.terms.entries()) {
    const sum = sums.get(nameOf(term)) ?? { effect: 0, supported: 0, worst: i };
    sum.effect += scored.effects[i]!;
    sum.supported += scored.supported[i]!;
    if (scored.supported[i]! > scored.supported[sum.worst]!) sum.worst = i;
    sums.set(nameOf(term), sum);
  }
  sums.set(TWINS, { effect: scored.twins, supported: scored.twins, worst: -1 });
  const values = new Map(Object.entries(facts).map(([name, value]) => [factKey(name), value]));
  const factors = [...sums]
    .filter(([, { effect }]) => effect !== 0)
    .map(([fact, { effect }]) => ({ fact, value: structuredClone(values.get(factKey(fact)) ?? null), effect }))
    .sort((a, b) => Math.abs(b.effect) - Math.abs(a.effect));
  const supported = factors.filter(({ fact, effect }) => Math.sign(effect) * sums.get(fact)!.supported >= TELLING);

  const reasons = supported.flatMap((factor) => {
    const { worst } = sums.get(factor.fact)!;
    const term = model.terms[worst];
    const isOwnFact = term && term.link === undefined;
    return isOwnFact && factor.effect >= TELLING ? [reasonOf(factor, term, scored.bins[worst]!, category)] : [];
  });
  const unusual = model.terms.filter((term, i) => isUnusual(term, scored.bins[i]!, inputs));
  const risk = {
    probability: logistic(scored.logOdds),
    overall: fit.overall,
    baseline: model.baseline,
    cases: model.cases,
    factors,
    reasons: [...new Set(reasons)].slice(0, MOST_REASONS),
    version: fit.version,
    auc: model.quality.auc,
    unusual: [...new Set(unusual.map(nameOf))],
  };
  return { risk, supported };
}
