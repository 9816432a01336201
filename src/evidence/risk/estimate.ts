import { sum } from 'd3-array';
import type { Risk } from '../../core/domain/assessment.js';
import { riskOptionsOf } from '../../core/domain/category.js';
import type { Facts, FactValue } from '../../core/domain/memory.js';
import { factKey } from '../../core/input/facts.js';
import type { Category } from '../../core/runtime.js';
import { getFact } from '../links/values.js';
import type { Fit } from './fit.js';
import { isAmount, isBlank } from './model/bins.js';
import { type Inputs, logistic, type Model, type Term } from './model/model.js';
import { score } from './model/score.js';
import { isUnusual } from './model/unusual-values.js';

const MOST_REASONS = 4;
/** A fact that raises the odds by less than about 5% is no reason. */
export const TELLING = 0.05;
const SAYS_LOW = /\b(?:low|insufficient|few|little|short|small)\b/i;
const SAYS_HIGH = /\b(?:high|excessive|many|much|long|large)\b/i;
/** The name of the factor for the outcomes of a case's near twins (nearest neighbours). */
export const TWINS = '(near twins)';

export interface Estimate {
  risk: Omit<Risk, 'leftOut'>;
  /** The factors that are statistically significant. */
  supported: Risk['factors'];
}

export function estimate(fit: Fit, model: Model, facts: Facts, inputs: Inputs, category: Category): Estimate {
  const scored = score(model, inputs);
  const nameOf = ({ key, name, link }: Term): string => link ?? inputs.get(key)?.name ?? name;
  // A list and a link have several terms. `worst` is the one that counts most against the case.
  const sums = new Map<string, { effect: number; supported: number; worst: number }>();
  for (const [i, term] of model.terms.entries()) {
    const fact = sums.get(nameOf(term)) ?? { effect: 0, supported: 0, worst: i };
    fact.effect += scored.effects[i]!;
    fact.supported += scored.supported[i]!;
    if (scored.supported[i]! > scored.supported[fact.worst]!) fact.worst = i;
    sums.set(nameOf(term), fact);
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
    return isOwnFact && factor.effect >= TELLING ? [wordReason(factor, term, scored.bins[worst]!, category)] : [];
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

/** A factor in words. `bin` is the case's in `term`, the one that counts most against it. */
function wordReason({ fact, value }: Risk['factors'][number], term: Term, bin: number, category: Category): string {
  if (bin === 0) return `${fact} ${isBlank(value as FactValue) ? 'was not given' : 'could not be read'}`;
  const { reasons, directions } = riskOptionsOf(category);
  const wording = getFact(reasons, fact);
  if (typeof wording === 'string' && isTrue(wording, getFact(directions, fact), term, bin)) return wording;
  return `${fact} is ${[value].flat().join(', ') || 'empty'}`;
}

/** A number's wording speaks of one end, so it is true only of the half of all cases at that end, and of no special code. */
function isTrue(wording: string, direction: unknown, term: Term, bin: number): boolean {
  if (!term.edges) return true;
  if (!isAmount(term, bin)) return false;
  const cases = term.cases.map((count, each) => (isAmount(term, each) ? count : 0));
  const sideOf = (each: number): number => Math.sign(sum(cases.slice(0, each)) - sum(cases.slice(each + 1)));
  if (direction) return sideOf(bin) === (direction === 'up' ? 1 : -1);
  const isYesOrNo = term.edges.length === 1 && term.range?.[0] === 0 && term.range[1] === 1;
  const said = isYesOrNo ? 0 : Number(SAYS_HIGH.test(wording)) - Number(SAYS_LOW.test(wording));
  const riskier = Math.sign(sum(cases.map((count, each) => count * sideOf(each) * term.effects[each]!)));
  return sideOf(bin) === (said || riskier);
}
