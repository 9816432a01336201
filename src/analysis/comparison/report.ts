import { group, rollups } from 'd3-array';
import type { Costs } from '../../core/domain/decision.js';
import { normalizeWord } from '../../core/domain/vocabulary.js';
import { LIMITS } from '../../core/input/limits.js';
import { LEAST_GROUP } from '../monitoring/fairness.js';
import { type Judged, scoreOf } from './score.js';
import type { ComparedCase, Comparison, SideTotals, Verdict } from './types.js';
import { totalUsage } from './verdicts.js';

/** What a comparison and a backtest both have of a case. `costs` is present where `outcome` is. */
export interface Sides<V extends Verdict = Verdict> extends Pick<ComparedCase, 'outcome'> {
  recorded: V;
  candidate: V;
  costs?: Costs;
}

/** What both report. */
export type Difference = Pick<
  Comparison,
  'cases' | 'changed' | 'cost' | 'unknown' | 'scored' | 'bad' | 'better' | 'worse'
>;

/** A case with what a comparison's report needs of it, which is read afresh when one is resumed. */
export interface Paired extends ComparedCase, Sides {
  request: string;
  groups: Record<string, string | undefined>;
  /** The ends of sentences that start with "In so many cases". */
  caveats: string[];
}

const sense = ({ meaning, decision = '' }: Verdict): string => meaning ?? normalizeWord(decision);
const isChanged = ({ recorded, candidate }: Sides): boolean => sense(recorded) !== sense(candidate);
/** Only a backtest sets `declined`, since it may count a referral as accepted. */
const accepts = ({ meaning, declined = meaning !== 'accept' }: Verdict & { declined?: boolean }): boolean => !declined;

export function judgedCases(pairs: readonly Sides[]): Judged[] {
  return pairs.flatMap(({ outcome, costs, recorded, candidate }) =>
    outcome && costs ? { bad: outcome.bad, costs, recorded: !accepts(recorded), candidate: !accepts(candidate) } : [],
  );
}

export function difference(pairs: readonly Sides[]): Difference {
  const unknown = pairs.filter(
    ({ outcome, recorded, candidate }) => !outcome && accepts(candidate) && !accepts(recorded),
  );
  const changed = pairs.filter(isChanged).length;
  return { cases: pairs.length, changed, unknown: unknown.length, ...scoreOf(judgedCases(pairs)) };
}

function tally(words: readonly (string | undefined)[]): Record<string, number> {
  const sorted = words.filter((word) => word !== undefined).sort();
  return Object.fromEntries(rollups(sorted, ({ length }) => length, String));
}

export function sideTotals(verdicts: readonly Verdict[]): SideTotals {
  return {
    decisions: tally(verdicts.map(({ decision }) => decision && normalizeWord(decision))),
    decidedBy: { rule: 0, estimate: 0, model: 0, person: 0, ...tally(verdicts.map(({ decidedBy }) => decidedBy)) },
    accepted: verdicts.some(({ meaning }) => meaning) ? verdicts.filter(accepts).length / verdicts.length : undefined,
    referred: verdicts.filter(({ meaning }) => meaning === 'refer').length,
    flags: tally(verdicts.flatMap(({ flags }) => flags)),
    model: totalUsage(verdicts.map(({ model }) => model)),
  };
}

export function buildComparison(
  pairs: readonly Paired[],
  monitored: string[],
): Omit<Comparison, 'failed' | 'notTried'> {
  const changes = pairs.filter(isChanged).map(({ costs: _costs, groups: _groups, caveats: _caveats, ...each }) => each);
  const ways = changes.map(({ recorded, candidate }) => ({ from: sense(recorded), to: sense(candidate) }));
  const caveats = pairs.flatMap((pair) => pair.caveats);
  return {
    ...difference(pairs),
    directions: [...group(ways, (way) => JSON.stringify(way)).values()]
      .flatMap(([way, ...others]) => (way ? { ...way, cases: others.length + 1 } : []))
      .sort((a, b) => b.cases - a.cases),
    recorded: sideTotals(pairs.map(({ recorded }) => recorded)),
    candidate: sideTotals(pairs.map(({ candidate }) => candidate)),
    groups: monitored.map((fact) => acceptanceBy(fact, pairs)),
    changes,
    caveats: [...group(caveats, String)].map(([words, { length }]) => `In ${length} of the cases, ${words}`),
  };
}

function acceptanceBy(fact: string, pairs: readonly Paired[]): Comparison['groups'][number] {
  const all = [...group(pairs, ({ groups }) => groups[fact])].flatMap(([name, own]) => {
    const share = (side: 'recorded' | 'candidate'): number =>
      own.filter((pair) => accepts(pair[side])).length / own.length;
    return name ? { group: name, cases: own.length, recorded: share('recorded'), candidate: share('candidate') } : [];
  });
  const groups = all
    .filter(({ cases }) => cases >= LEAST_GROUP)
    .sort((a, b) => b.cases - a.cases)
    .slice(0, LIMITS.groups);
  return { fact, groups, hidden: all.length - groups.length };
}
