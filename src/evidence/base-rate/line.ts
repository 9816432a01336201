import { sum } from 'd3-array';
import { normalizeWord } from '../../core/domain/vocabulary.js';
import { LABEL_TOKENS, quotation } from '../../core/input/quotation.js';
import type { NeighbourCounts } from '../../core/ports/search.js';

/** Labels past this many are counted and not named. */
export const MOST_LABELS = 4;
const ONE_SIDED = 0.8;

/** How the closest cases with a known outcome ended. */
export interface BaseRate {
  cases: number;
  /** By label, in lower case. */
  outcomes: Record<string, number>;
  /** How many ended in one of the category's `adverseOutcomes`; absent where it names none. */
  adverse?: number;
  /** Cases that are as close and have no outcome, so that the rate says nothing of them. */
  declined: number;
  open: number;
}

/** Of all the scope's cases: how many ended with each label, and how many went through and have none. */
type Overall = Pick<NeighbourCounts, 'ended' | 'open'>;

export function sumOfCases(counts: readonly { cases: number }[]): number {
  return sum(counts, ({ cases }) => cases);
}

export function percent(share: number): string {
  return `${Number((100 * share).toPrecision(2))}%`;
}

/** Where one ending is nearly all that is reported, and most cases have none, its share of the reported says nothing. */
export function isOneSided(alike: number, known: number, open: number): boolean {
  return alike >= ONE_SIDED * known && open > known;
}

export function namedLabels(labels: readonly string[]): string {
  return labels
    .slice(0, MOST_LABELS)
    .map((label) => quotation(label, LABEL_TOKENS))
    .join(' or ');
}

/** The base rate in words, in full and then in short. */
export function baseRateLines(rate: BaseRate, scope: Overall, adverseOutcomes: readonly string[] = []): string[] {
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
  const unknown =
    declined + open > 0 ? ` Of like cases with no outcome, ${declined} were declined and ${open} are open.` : '';
  return [`${start}${unknown}\n`, `${start}\n`];
}
