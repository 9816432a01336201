import { sum } from 'd3-array';
import { isDecisionCategory, labelMeaning } from '../../core/domain/vocabulary.js';
import type { Wanted } from '../../core/ports/search.js';
import { firstThatFits } from '../briefing.js';
import type { Evidence, Inquiry, Retrieval, Source } from '../source.js';
import { baseRateLines, MOST_LABELS, sumOfCases } from './line.js';

const LEAST_CASES = 5;

/** How the closest cases with a known outcome ended, beside how all cases did. */
export const baseRates: Source = {
  wants: ({ query }: Inquiry): Wanted => ({ neighbours: !query.run || query.limit > 0 }),

  async gather({ category }: Inquiry, retrieval: Retrieval): Promise<Evidence> {
    const { found, counts } = await retrieval;
    if (!found.neighbours || sumOfCases(found.neighbours.ended) < LEAST_CASES) return {};
    const partitions = found.blindCounts ?? (await counts());
    if (!partitions) return {};
    const isAdverse = ({ label }: { label: string }): boolean => labelMeaning(category, label) === 'adverse';
    const { ended, declined, open } = found.neighbours;
    const baseRate = {
      cases: sumOfCases(ended),
      outcomes: Object.fromEntries(ended.slice(0, MOST_LABELS).map(({ label, cases }) => [label, cases])),
      ...(isDecisionCategory(category) && { adverse: sumOfCases(ended.filter(isAdverse)) }),
      declined,
      open,
    };
    const all = partitions.flatMap((each) => each.ended);
    // Where most good endings are presumed, a case too young to mature can only have ended badly, so it is left out.
    const skipsYoung = 2 * sum(all, ({ presumed }) => presumed) > sumOfCases(all.filter((each) => !isAdverse(each)));
    const overall = {
      ended: all.map(({ label, cases, young }) => ({ label, cases: skipsYoung ? cases - young : cases })),
      open: sum(partitions, (each) => each.open),
    };
    const lines = firstThatFits(baseRateLines(baseRate, overall, category.adverseOutcomes));
    return { section: { share: 1, lines }, given: { baseRate }, learned: { baseRate: structuredClone(baseRate) } };
  },
};
