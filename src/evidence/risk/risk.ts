import type { Risk } from '../../core/domain/assessment.js';
import { factKey } from '../../core/input/facts.js';
import { quotation } from '../../core/input/quotation.js';
import type { Wanted } from '../../core/ports/search.js';
import type { Category } from '../../core/runtime.js';
import { firstThatFits, namedLabels, percent } from '../briefing.js';
import { readLinks } from '../links/history.js';
import type { Evidence, Inquiry, Retrieval, Source } from '../source.js';
import { wantsEstimate } from './choice.js';
import { type Estimate, estimate, TELLING, TWINS } from './estimate.js';
import { modelInputs } from './inputs.js';
import { allLeftOut } from './left-out.js';
import { findGaps } from './model/unusual-values.js';

const MOST_GAPS = 5;
const MOST_EACH_WAY = 3;
const LONGEST_VALUE = 40;
const FACT_TOKENS = 150;
const FEW_PEOPLE =
  'the past cases are of under five people, who could not be erased from it. Give each case the subjectId of the person whom it is about, or set risk: false.';

/** The chance that a case ends badly, by a model that is fitted to the scope's outcomes. */
export const risks: Source = {
  wants: (inquiry: Inquiry): Wanted | undefined => (wantsEstimate(inquiry) ? { counts: true } : undefined),

  async gather(inquiry: Inquiry, retrieval: Retrieval): Promise<Evidence> {
    if (!wantsEstimate(inquiry)) return {};
    const { runtime, query, category, report } = inquiry;
    const now = query.at ?? query.until ?? runtime.now();
    // Without its links, a case would be scored as if they were all new. The links source reports the failure.
    const [{ fit }, linked] = await Promise.all([retrieval, readLinks(inquiry).catch(() => undefined)]);
    const refuse = (why: string): Evidence => {
      const missing = `There is no risk estimate, because ${why}`;
      report({ part: 'risk', reason: missing });
      return { missing };
    };
    if (fit?.hasFewPeople) return refuse(FEW_PEOPLE);
    if (!fit?.model || !query.facts || !linked) return {};
    const inputs = modelInputs(query.facts, category, linked, now);
    for (const { fact } of fit.leftOut) inputs.delete(factKey(fact));
    const gaps = findGaps(fit.model, inputs).slice(0, MOST_GAPS).join('; ');
    if (gaps)
      return refuse(
        `the case lacks most of what it relies on: ${gaps}. Send the facts with the names and units of the history.`,
      );
    const { risk: scored, supported } = estimate(fit, fit.model, query.facts, inputs, category);
    const risk = { ...scored, leftOut: allLeftOut(fit, query.protectedFacts) };
    const lines = firstThatFits(riskLines({ risk, supported }, category));
    return { section: { share: 0.3, lines }, given: { risk }, learned: { risk: structuredClone(risk) } };
  },
};

/** The estimate in words, in full and then in short. A model makes reasons of these, so no factor is named that may be chance. */
function riskLines({ risk, supported }: Estimate, category: Category): string[] {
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
  const explained = (most: number): string => way('Odds raised by', 1, most) + way('Odds lowered by', -1, most);
  return [start + explained(MOST_EACH_WAY) + warning, start + explained(1) + warning, start + warning, start];
}
