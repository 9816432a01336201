import { sum } from 'd3-array';
import type { BaseRate } from '../core/domain/assessment.js';
import { isDecisionCategory, labelMeaning, normalizeWord } from '../core/domain/vocabulary.js';
import type { NeighbourCounts, Wanted } from '../core/ports/search.js';
import { firstThatFits, MOST_LABELS, namedLabels, percent } from './briefing.js';
import { isOneSided, sumOfCases } from './risk/outcome-summary.js';
import type { Evidence, Inquiry, Retrieval, Source } from './source.js';

const LEAST_CASES = 5;

/** Over all the scope's cases: how many ended with each label, and how many were accepted and have none. */
type Overall = Pick<NeighbourCounts, 'ended' | 'open'>;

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

/** The base rate in words, in full and then in short. */
function baseRateLines(rate: BaseRate, scope: Overall, adverseOutcomes: readonly string[] = []): string[] {
  const { cases, outcomes, adverse, declined, open } = rate;
  const byLabel = Object.entries(outcomes).map(([label, count]) => ({ labels: [label], count }));
  const counted = adverse === undefined ? byLabel : [{ labels: adverseOutcomes, count: adverse }];
  const [first, ...others] = counted.sort((a, b) => a.count - b.count);
  if (!first) return [];
  const { labels, count } = first;
  const known = sumOfCases(scope.ended);
  const alike = sumOfCases(scope.ended.filter(({ label }) => labels.map(normalizeWord).includes(label)));

  if ((alike === known && scope.open > 0) || isOneSided(alike, known, scope.open)) {
    const start = `Base rate: ${count} of the ${cases + open} closest cases are known to have ended ${namedLabels(labels)}; overall, ${percent(alike / (known + scope.open))} of ${known + scope.open}.`;
    return [`${start} The rest mostly have no outcome: other endings seem to go unreported.\n`, `${start}\n`];
  }
  const rest = others.map((each) => `, ${each.count} ${namedLabels(each.labels)}`).join('');
  const overall = `overall, ${percent(alike / known)} of ${known}${rest && ` ended ${namedLabels(labels)}`}`;
  const start = `Base rate: ${count} of the ${cases} closest cases with a known outcome ended ${namedLabels(labels)}${rest}; ${overall}.`;
  const unknown = declined + open > 0 ? ` Like cases with no outcome: ${declined} declined, ${open} open.` : '';
  return [`${start}${unknown}\n`, `${start}\n`];
}
