import { LABEL_TOKENS, quotation } from '../../core/input/quotation.js';
import type { Survey } from '../../core/ports/search.js';
import { isLive, type StoredRecord } from '../../core/records/record.js';
import { labelOf } from '../../memory/outcome-event.js';
import { outcomeLabel } from '../../search/text/features.js';

/** How many of the closest cases a base rate is drawn from. */
export const BASE_RATE_CASES = 25;
const LEAST_CASES = 5;
/** Labels past this many are counted and not named. */
export const MOST_LABELS = 4;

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

export function baseRateOf(
  { endings, declined, open }: Survey,
  adverseOutcomes: readonly string[] | undefined,
  examples: ReadonlyMap<string, StoredRecord | undefined>,
): BaseRate | undefined {
  const cases = endings.reduce((sum, ending) => sum + ending.cases, 0);
  if (cases < LEAST_CASES) return undefined;

  const adverse = adverseOutcomes?.map(outcomeLabel);

  const outcomes = endings.flatMap(({ label, cases, example }): [string, number][] => {
    const record = examples.get(example);
    const event = isLive(record) ? record.events?.find((each) => each.label === label) : undefined;
    return event ? [[labelOf(event), cases]] : [];
  });
  return {
    cases,
    outcomes: Object.fromEntries(outcomes),
    ...(adverse && {
      adverse: endings.reduce((sum, { label, cases }) => sum + (adverse.includes(label) ? cases : 0), 0),
    }),
    declined,
    open,
  };
}

export function baseRateLine(
  { cases, outcomes, adverse, declined, open }: BaseRate,
  adverseOutcomes: readonly string[] = [],
): string {
  const quoted = (label: string): string => quotation(label, LABEL_TOKENS);
  const counted: [string, number][] =
    adverse === undefined
      ? Object.entries(outcomes).map(([label, count]) => [quoted(label), count])
      : [[adverseOutcomes.slice(0, MOST_LABELS).map(quoted).join(' or '), adverse]];
  const [first, ...others] = counted.sort(([, a], [, b]) => a - b);
  if (!first) return '';
  const rest = others.map(([label, count]) => `, ${count} ${label}`).join('');
  const unknown =
    declined + open > 0 ? ` Of like cases with no outcome, ${declined} were declined and ${open} are open.` : '';
  return `Base rate: ${first[1]} of the ${cases} closest cases with a known outcome ended ${first[0]}${rest}.${unknown}\n`;
}
