import type { Costs } from '../../core/domain/decision.js';
import { normalizeWord } from '../../core/domain/vocabulary.js';
import { LIMITS } from '../../core/input/limits.js';
import { LEAST_GROUP } from '../monitoring/fairness.js';
import { groupBy } from '../monitoring/statistics.js';
import { scoreOf } from './score.js';
import { totalsOf } from './totals.js';
import type { ComparedCase, Comparison, Verdict } from './types.js';

/** A case with what the report needs of it, which is read afresh when a comparison is resumed. */
export interface Paired {
  compared: ComparedCase;
  request: string;
  /** Present where it has an outcome. */
  costs?: Costs;
  groups: Record<string, string | undefined>;
  /** The ends of sentences that start with "In so many cases". */
  caveats: string[];
}

const sense = ({ meaning, decision = '' }: Verdict): string => meaning ?? normalizeWord(decision);
const accepts = ({ meaning }: Verdict): boolean => meaning === 'accept';

export function reportOf(
  pairs: readonly Paired[],
  monitored: readonly string[],
): Omit<Comparison, 'failed' | 'notTried'> {
  const changes = pairs
    .filter(({ compared }) => sense(compared.recorded) !== sense(compared.candidate))
    .map(({ compared, request }) => ({ ...compared, request }));
  const ways = changes.map(({ recorded, candidate }) => ({ from: sense(recorded), to: sense(candidate) }));
  const judged = pairs.flatMap(({ compared: { outcome, recorded, candidate }, costs }) =>
    outcome && costs ? { bad: outcome.bad, costs, recorded: !accepts(recorded), candidate: !accepts(candidate) } : [],
  );
  const caveats = pairs.flatMap((pair) => pair.caveats);
  return {
    cases: pairs.length,
    changed: changes.length,
    directions: [...groupBy(ways, JSON.stringify).values()]
      .flatMap(([way, ...others]) => (way ? { ...way, cases: others.length + 1 } : []))
      .sort((a, b) => b.cases - a.cases),
    ...scoreOf(judged),
    unknown: changes.filter(({ candidate, outcome }) => accepts(candidate) && !outcome).length,
    recorded: totalsOf(pairs.map(({ compared }) => compared.recorded)),
    candidate: totalsOf(pairs.map(({ compared }) => compared.candidate)),
    groups: monitored.map((fact) => acceptanceBy(fact, pairs)),
    changes,
    caveats: [...groupBy(caveats, String)].map(([words, { length }]) => `In ${length} of the cases, ${words}`),
  };
}

function acceptanceBy(fact: string, pairs: readonly Paired[]): Comparison['groups'][number] {
  const all = [...groupBy(pairs, ({ groups }) => groups[fact])].flatMap(([group, own]) => {
    const share = (side: 'recorded' | 'candidate'): number =>
      own.filter(({ compared }) => accepts(compared[side])).length / own.length;
    return group ? { group, cases: own.length, recorded: share('recorded'), candidate: share('candidate') } : [];
  });
  const groups = all
    .filter(({ cases }) => cases >= LEAST_GROUP)
    .sort((a, b) => b.cases - a.cases)
    .slice(0, LIMITS.groups);
  return { fact, groups, hidden: all.length - groups.length };
}
