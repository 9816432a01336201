import { adverseDecisionsOf } from '../../core/domain/category.js';
import { LABEL_TOKENS, quotation } from '../../core/input/quotation.js';
import { isLive } from '../../core/records/record.js';
import { labelOf } from '../../memory/outcome-event.js';
import type { Reader } from '../../search/rank.js';
import { decisionLabel, outcomeLabel } from '../../search/text/features.js';
import { type Segment, unquoted } from '../briefing.js';
import type { Evidence, Inquiry, Retrieval, Source } from '../source.js';
import { type Endings, endingsReader, MOST_LABELS } from './endings.js';

const LEAST_CASES = 5;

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

export interface GivenBaseRate {
  baseRate?: BaseRate;
}

export const baseRates: Source<GivenBaseRate, Endings> = {
  name: 'baseRate',
  reader: ({ query, category }: Inquiry): Reader<Endings> | undefined =>
    query.run && query.limit === 0 ? undefined : endingsReader(adverseDecisionsOf(category).map(decisionLabel)),
  async gather({ category }: Inquiry, retrieval: Retrieval<Endings>): Promise<Evidence<GivenBaseRate>> {
    const baseRate = baseRateOf(await retrieval, category.adverseOutcomes);
    if (!baseRate) return {};
    const line = baseRateLine(baseRate, category.adverseOutcomes);
    return {
      section: { share: 1, lines: (): Segment[] => (line ? [unquoted(line)] : []) },
      given: { baseRate },
      learned: { baseRate: structuredClone(baseRate) },
    };
  },
  restore: ({ baseRate }: GivenBaseRate): GivenBaseRate => ({ baseRate }),
};

function baseRateOf(
  { reading, records }: Awaited<Retrieval<Endings>>,
  adverseOutcomes?: string[],
): BaseRate | undefined {
  const cases = reading?.endings.reduce((sum, ending) => sum + ending.cases, 0) ?? 0;
  if (!reading || cases < LEAST_CASES) return undefined;
  const { endings, declined, open } = reading;
  const adverse = adverseOutcomes?.map(outcomeLabel);
  const outcomes = endings.flatMap(({ label, cases, example }): [string, number][] => {
    const record = records.get(example);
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

function baseRateLine(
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
