import type { CategoryOptions } from '../../core/domain/category.js';
import { isLive } from '../../core/records/record.js';
import { labelOf } from '../../memory/outcome-event.js';
import type { Reader } from '../../memory/search/rank.js';
import { outcomeLabel } from '../../memory/search/text/features.js';
import { firstThatFits, type Segment } from '../briefing.js';
import type { Evidence, Inquiry, Retrieval, Source } from '../source.js';
import type { BaseRate } from './endings.js';
import { type Endings, endingsReader } from './endings.js';
import { baseRateLines } from './line.js';

const LEAST_CASES = 5;

export interface GivenBaseRate {
  baseRate?: BaseRate;
}

export const baseRates: Source<GivenBaseRate, Endings> = {
  name: 'baseRate',
  reader: ({ query }: Inquiry): Reader<Endings> | undefined =>
    query.run && query.limit === 0 ? undefined : endingsReader,
  async gather({ category }: Inquiry, retrieval: Retrieval<Endings>): Promise<Evidence<GivenBaseRate>> {
    const found = await retrieval;
    const baseRate = baseRateOf(found, category);
    if (!baseRate || !found.reading) return {};
    const wordings = baseRateLines(baseRate, found.reading.scope, category.adverseOutcomes);
    return {
      section: { share: 1, lines: (tokens: number): Segment[] => firstThatFits(tokens, ...wordings) },
      given: { baseRate },
      learned: { baseRate: structuredClone(baseRate) },
    };
  },
  restore: ({ baseRate }: GivenBaseRate): GivenBaseRate => ({ baseRate }),
};

function baseRateOf(
  { reading, records }: Awaited<Retrieval<Endings>>,
  { adverseOutcomes, matures }: CategoryOptions,
): BaseRate | undefined {
  const cases = reading?.endings.reduce((sum, ending) => sum + ending.cases, 0) ?? 0;
  if (!reading || cases < LEAST_CASES) return undefined;
  const { endings, declined, open } = reading;
  const adverse = adverseOutcomes?.map(outcomeLabel);
  const outcomes = endings.flatMap(({ label, cases, example }): [string, number][] => {
    if (matures && label === outcomeLabel(matures.as)) return [[matures.as.trim().toLowerCase(), cases]];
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
