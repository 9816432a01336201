import { KIND } from '../../memory/search/block-outcomes.js';
import { caseOf } from '../../memory/search/neighbours.js';
import { kindsIn, type Ranking } from '../../memory/search/rank.js';
import type { Contender } from '../../memory/search/shortlist.js';
import { featureOf, RUN, UNDATED } from '../../memory/search/text/features.js';

/** Of each kind that a reader would look for first: those that ended badly, those that ended, and the latest. */
const PLACES = { adverse: 3, ended: 1, all: 5 };

export interface OwnCases {
  /** The most telling first. */
  shown: Contender[];
  /** In all, or 0 where only part of the scope was searched. */
  cases: number;
  adverse: number;
}

const found = new WeakMap<Ranking, OwnCases>();

export function subjectLabels(subjectId: string | string[] = []): number[] {
  return [subjectId].flat().map((subject) => featureOf('subject', subject));
}

/** The earlier cases of the people whom a case is about, under any policy. A case counts once, whatever its runs. */
export function ownCases(ranking: Ranking, subjects: readonly number[], caseAt = Number.POSITIVE_INFINITY): OwnCases {
  const known = found.get(ranking);
  if (known) return known;
  const { corpus, outcomes, inScope, signals } = ranking;
  const { endings, labels } = outcomes;
  const timeOf = ({ block, row }: Contender): number => block.at[row]!;
  const latest = new Map<number, Contender>();
  for (const part of subjects.length > 0 ? corpus.parts : []) {
    const { block, base } = part;
    for (const row of subjects.flatMap((subject) => [...block.rowsWith(subject)])) {
      if (inScope[base + row] === 0 || (block.at[row]! > caseAt && !block.has(row, UNDATED))) continue;
      if (kindsIn(ranking, part)[row] === KIND.words && labels[base + row] === 0 && !block.has(row, RUN)) continue;
      const each = signals.contender(part, row);
      const other = latest.get(caseOf(each));
      if (!other || (endings[each.position]! - endings[other.position]! || timeOf(each) - timeOf(other)) >= 0)
        latest.set(caseOf(each), each);
    }
  }
  const newest = [...latest.values()].sort(
    (a, b) => timeOf(b) - timeOf(a) || b.block.tick[b.row]! - a.block.tick[a.row]!,
  );
  const adverse = newest.filter(({ position }) => endings[position] === 2);
  const ended = newest.filter(({ position }) => labels[position] !== 0).slice(0, PLACES.ended);
  const shown = [...new Set([...adverse.slice(0, PLACES.adverse), ...ended, ...newest.slice(0, PLACES.all)])];
  const own = {
    shown: shown.slice(0, PLACES.all),
    cases: corpus.isNarrowed ? 0 : newest.length,
    adverse: adverse.length,
  };
  found.set(ranking, own);
  return own;
}
