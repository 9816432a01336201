import type { ModelCall } from '../../core/domain/model-call.js';
import { normalizeWord } from '../../core/domain/vocabulary.js';
import { costOf } from '../../routing/prices.js';
import { groupBy } from '../monitoring/statistics.js';
import type { CompareOptions, SideTotals, Usage, Verdict } from './types.js';

/** A model that was `asked` and left no call has an unknown cost, which is not 0. */
export function usageOf(calls: readonly ModelCall[], asked: boolean, prices: CompareOptions['prices'] = {}): Usage {
  if (asked && calls.length === 0) return { calls: 0 };
  const priced = ({ model, tokens, success }: ModelCall): number | undefined => {
    const price = prices[model];
    if (price && tokens) return costOf({ price }, tokens);
    return success || tokens ? undefined : 0;
  };
  return sumOf(calls.map((call) => ({ calls: 1, cost: call.cost ?? priced(call), latencyMs: call.latencyMs })));
}

function sumOf(usages: readonly Usage[]): Usage {
  const sum = (field: keyof Usage): number => usages.reduce((total, each) => total + (each[field] ?? Number.NaN), 0);
  const [cost, latencyMs] = [sum('cost'), sum('latencyMs')];
  return { calls: sum('calls'), ...(cost >= 0 && { cost }), ...(latencyMs >= 0 && { latencyMs }) };
}

export function tally(words: readonly string[]): Record<string, number> {
  return Object.fromEntries([...groupBy([...words].sort(), String)].map(([word, all]) => [word, all.length]));
}

export function totalsOf(verdicts: readonly Verdict[]): SideTotals {
  const { accept = 0, refer = 0 } = tally(verdicts.flatMap(({ meaning }) => meaning ?? []));
  return {
    decisions: tally(verdicts.flatMap(({ decision }) => decision ?? []).map(normalizeWord)),
    decidedBy: {
      rule: 0,
      estimate: 0,
      model: 0,
      person: 0,
      ...tally(verdicts.flatMap((each) => each.decidedBy ?? [])),
    },
    accepted: verdicts.some(({ meaning }) => meaning) ? accept / verdicts.length : undefined,
    referred: refer,
    flags: tally(verdicts.flatMap(({ flags }) => flags)),
    model: sumOf(verdicts.map(({ model }) => model)),
  };
}
