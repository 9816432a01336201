import type { Risk } from '../../core/domain/assessment.js';
import { quotation } from '../../core/input/quotation.js';
import type { Category } from '../../core/runtime.js';
import { namedLabels, percent } from '../base-rate/line.js';
import { type Estimate, TWINS } from './estimate.js';
import { TELLING } from './reasons.js';

const MOST_EACH_WAY = 3;
const LONGEST_VALUE = 40;
const FACT_TOKENS = 150;

/** The estimate in words, in full and then in short. A model makes reasons of these, so no factor is named that may be chance. */
export function riskLines({ risk, supported }: Estimate, category: Category): string[] {
  const { probability, overall, cases, auc, factors, unusual } = risk;
  const labels = namedLabels(category.adverseOutcomes ?? []);
  if (factors.length === 0 && auc === 0.5)
    return [
      `Risk estimate: the facts of ${cases} past cases do not predict ${labels}. The overall rate is ${percent(overall)}.\n`,
    ];
  const chance = percent(Math.min(0.99, Math.max(0.0001, probability)));
  const start = `Risk estimate: ${chance} ${labels}, against ${percent(overall)} overall (AUC ${auc.toFixed(2)} on unseen cases).\n`;
  const named = ({ fact, value, effect }: Risk['factors'][number]): string => {
    const odds = ` x${Number(Math.exp(effect).toPrecision(2))}`;
    if (fact === TWINS) return `near twins${odds}`;
    if (category.links?.includes(fact)) return `the history of ${quotation(fact, FACT_TOKENS)}${odds}`;
    const text = [value ?? 'unknown'].flat().join(', ');
    const shown = text.length > LONGEST_VALUE ? `${text.slice(0, LONGEST_VALUE)}…` : text;
    return `${quotation(`${fact}=${shown}`, FACT_TOKENS)}${odds}`;
  };
  const way = (heading: string, sign: number, most: number): string => {
    const some = supported.filter(({ effect }) => sign * effect >= 2 * TELLING).slice(0, most);
    return some.length > 0 ? `${heading}: ${some.map(named).join(', ')}.\n` : '';
  };
  const names = unusual.slice(0, MOST_EACH_WAY).map((fact) => quotation(fact, FACT_TOKENS));
  const warning = names.length > 0 ? `Trust it less: this case is unlike the history in ${names.join(', ')}.\n` : '';
  return [
    ...[MOST_EACH_WAY, 1].map(
      (most) => start + way('Odds raised by', 1, most) + way('Odds lowered by', -1, most) + warning,
    ),
    start + warning,
    start,
  ];
}
