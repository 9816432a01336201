import { isDecisionCategory, labelMeaning, type VocabularyOptions } from '../../core/domain/vocabulary.js';
import type { NeighbourCounts, OutcomeCounts, Wanted } from '../../core/ports/search.js';
import { firstThatFits, type Segment } from '../briefing.js';
import type { Evidence, Inquiry, Retrieval, Source } from '../source.js';
import { type BaseRate, baseRateLines, MOST_LABELS, type Overall, sumOfCases } from './line.js';

const LEAST_CASES = 5;

export interface GivenBaseRate {
  baseRate?: BaseRate;
}

/** How the closest cases with a known outcome ended, beside how all cases did. */
export const baseRates: Source<GivenBaseRate> = {
  name: 'baseRate',
  wants: ({ query }: Inquiry): Wanted => ({ neighbours: !query.run || query.limit > 0 }),
  async gather({ category }: Inquiry, retrieval: Retrieval): Promise<Evidence<GivenBaseRate>> {
    const { found, counts } = await retrieval;
    if (!found.neighbours || sumOfCases(found.neighbours.ended) < LEAST_CASES) return {};
    const all = found.blindCounts ?? (await counts());
    if (!all) return {};
    const baseRate = baseRateFrom(found.neighbours, category);
    const wordings = baseRateLines(baseRate, overall(all, category), category.adverseOutcomes);
    return {
      section: { share: 1, lines: (tokens: number): Segment[] => firstThatFits(tokens, ...wordings) },
      given: { baseRate },
      learned: { baseRate: structuredClone(baseRate) },
    };
  },
  restore: ({ baseRate }: GivenBaseRate): GivenBaseRate => ({ baseRate }),
};

function baseRateFrom({ ended, declined, open }: NeighbourCounts, category: VocabularyOptions): BaseRate {
  const adverse = ended.filter(({ label }) => labelMeaning(category, label) === 'adverse');
  return {
    cases: sumOfCases(ended),
    outcomes: Object.fromEntries(ended.slice(0, MOST_LABELS).map(({ label, cases }) => [label, cases])),
    ...(isDecisionCategory(category) && { adverse: sumOfCases(adverse) }),
    declined,
    open,
  };
}

/** Where most good endings are presumed, a case too young to mature can only have ended badly, so it is left out. */
function overall(counts: readonly OutcomeCounts[], category: VocabularyOptions): Overall {
  const ended = counts.flatMap((each) => each.ended);
  const good = ended.filter(({ label }) => labelMeaning(category, label) !== 'adverse');
  const skipsYoung = ended.reduce((sum, { presumed }) => sum + presumed, 0) * 2 > sumOfCases(good);
  return {
    ended: ended.map(({ label, cases, young }) => ({ label, cases: skipsYoung ? cases - young : cases })),
    open: counts.reduce((sum, { open }) => sum + open, 0),
  };
}
