import type { Risk } from '../../core/domain/assessment.js';
import { riskOptionsOf } from '../../core/domain/category.js';
import type { Facts } from '../../core/domain/memory.js';
import { factKey } from '../../core/input/facts.js';
import type { Category } from '../../core/runtime.js';
import { isBlank } from '../../risk/bins.js';
import { type Inputs, logistic, type Model } from '../../risk/model.js';
import { score } from '../../risk/score.js';
import { factIn } from '../links/linked.js';
import type { Fit } from './fits.js';

const MOST_REASONS = 4;
/** A fact that raises the odds by less than about 5% is no reason. */
export const TELLING = 0.05;
/** The factor that stands for how a case's near twins ended. */
export const TWINS = '(near twins)';

export function estimate(
  { version, overall }: Fit,
  model: Model,
  facts: Facts,
  inputs: Inputs,
  category: Category,
): Risk {
  const { logOdds, effects, twins, missing, unusual } = score(model, inputs);
  const nameOf = ({ key, name }: Model['terms'][number]): string => inputs.get(key)?.name ?? name;
  const sums = new Map<string, number>();
  for (const [i, term] of model.terms.entries()) {
    const fact = term.link ?? nameOf(term);
    sums.set(fact, (sums.get(fact) ?? 0) + effects[i]!);
  }
  const values = new Map(Object.entries(facts).map(([name, value]) => [factKey(name), value]));
  const factors = [...sums, [TWINS, twins] as const]
    .filter(([, effect]) => effect !== 0)
    .map(([fact, effect]) => ({ fact, value: structuredClone(values.get(factKey(fact)) ?? null), effect }))
    .sort((a, b) => Math.abs(b.effect) - Math.abs(a.effect));

  const unread = new Set(missing.map(nameOf));
  const wording = riskOptionsOf(category).reasons;
  const reasons = factors
    .filter(({ fact, effect }) => effect >= TELLING && fact !== TWINS && !category.links?.includes(fact))
    .map(({ fact, value }) =>
      unread.has(fact)
        ? `${fact} ${isBlank(value) ? 'was not given' : 'could not be read'}`
        : String(factIn(wording, fact) ?? `${fact} is ${[value].flat().join(', ')}`),
    );
  return {
    probability: logistic(logOdds),
    overall,
    baseline: model.baseline,
    cases: model.cases,
    factors,
    reasons: [...new Set(reasons)].slice(0, MOST_REASONS),
    version,
    auc: model.quality.auc,
    unusual: [...new Set(unusual.map(nameOf))],
  };
}
