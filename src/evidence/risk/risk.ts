import type { Risk } from '../../core/domain/assessment.js';
import type { Wanted } from '../../core/ports/search.js';
import { firstThatFits, type Segment } from '../briefing.js';
import { readLinks } from '../links/links.js';
import type { Evidence, Inquiry, Retrieval, Source } from '../source.js';
import { wantsEstimate } from './choice.js';
import { estimate } from './estimate.js';
import { inputsOf } from './inputs.js';
import { leftOutOf, without } from './left-out.js';
import { riskLines } from './lines.js';
import { mismatchIn } from './mismatch.js';

const FEW_PEOPLE =
  'There is no risk estimate, because the past cases are of under five people, who could not be erased from it. Give each case the subjectId of the person whom it is about, or set risk: false.';

export interface GivenRisk {
  /** Absent while there is too little to learn from. */
  risk?: Risk;
}

/** The chance that a case ends badly, by a model that is fitted to the scope's outcomes. */
export const risks: Source<GivenRisk> = {
  name: 'risk',

  wants: (inquiry: Inquiry): Wanted | undefined => (wantsEstimate(inquiry) ? { counts: true } : undefined),

  async gather(inquiry: Inquiry, retrieval: Retrieval): Promise<Evidence<GivenRisk>> {
    if (!wantsEstimate(inquiry)) return {};
    const { query, category, report } = inquiry;
    // Without its links, a case would be scored as if they were all new. That source tells of the failure.
    const [{ fit }, history] = await Promise.all([retrieval, readLinks(inquiry).catch(() => undefined)]);
    const refuse = (reason: string): Evidence<GivenRisk> => {
      report({ part: 'risk', reason });
      return { issues: [{ code: 'evidence_missing', message: reason }] };
    };
    if (fit?.hasFewPeople) return refuse(FEW_PEOPLE);
    if (!fit?.model || !query.facts || !history) return {};
    const inputs = without(inputsOf(query.facts, category, history.linked, history.now), fit.leftOut);
    const mismatch = mismatchIn(fit.model, inputs);
    if (mismatch) return refuse(mismatch);
    const { risk: scored, supported } = estimate(fit, fit.model, query.facts, inputs, category);
    const risk = { ...scored, leftOut: leftOutOf(fit, query.protectedFacts) };
    const wordings = riskLines({ risk, supported }, category);
    return {
      section: { share: 0.3, lines: (tokens: number): Segment[] => firstThatFits(tokens, ...wordings) },
      given: { risk },
      learned: { risk: structuredClone(risk) },
    };
  },

  restore: ({ risk }: GivenRisk): GivenRisk => (risk ? { risk: { ...risk, leftOut: risk.leftOut ?? [] } } : {}),
};
