import { KIND } from '../../memory/search/block-outcomes.js';
import { caseOf } from '../../memory/search/neighbours.js';
import { kindsIn, type Ranking } from '../../memory/search/rank.js';
import { byScore, type Contender } from '../../memory/search/shortlist.js';
import { RUN } from '../../memory/search/text/features.js';

/** The share of the places that go to resolved cases, where there are enough. */
const RESOLVED_SHARE = 0.75;
/** A case whose facts are this alike is a near twin. */
const TWIN = 0.9;
/** With only words to go by, a resolved case needs this share of the best score to take an open one's place. */
const CLOSE_ENOUGH = 1 / 3;
/** Both endings are shown where both occur among so many of the closest. */
export const CLOSEST = 25;

/**
 * The precedents that teach most, in place of the closest: open cases give way to resolved ones, of both endings.
 * `own` are the subject's earlier cases, the most telling first.
 */
export function teaching(ranking: Ranking, best: Contender[], own: readonly Contender[]): Contender[] {
  const { query, outcomes, lead, allowed } = ranking;
  const { limit } = query;
  const isResolved = ({ position }: Contender): boolean => outcomes.labels[position] !== 0;
  const least = query.facts.length > 0 ? 0 : (best[0]?.score ?? 0) * CLOSE_ENOUGH;
  const resolved = (ranking.resolved?.closest() ?? []).filter(({ score }) => score >= least);
  const ownEnded = own.filter((each) => isResolved(each) && allowed[each.position] === 1).slice(0, 1);
  if (resolved.length + ownEnded.length === 0) return best;

  const chosen: Contender[] = [];
  const take = (wanted: readonly Contender[], enough = (): boolean => false): void => {
    for (const each of wanted) {
      if (chosen.length === limit || enough()) return;
      const isRepeat = (other: Contender): boolean =>
        other.position === each.position || (caseOf(other) === caseOf(each) && isResolved(other) && isResolved(each));
      if (!chosen.some(isRepeat)) chosen.push(best.find(({ position }) => position === each.position) ?? each);
    }
  };
  const twins = twinsIn(ranking, limit + 1);
  take(lead ? [lead] : []);
  take([...twins.slice(0, 1), ...ownEnded]);
  // Where there are more twins than places, they are simply the closest cases.
  if (twins.length <= limit) take(twins);
  take(best.filter((each) => isResolved(each) === false && isTalk(ranking, each)));
  const endingOf = ({ position }: Contender): number => outcomes.endings[position]!;
  const closest = resolved.slice(0, CLOSEST).filter(endingOf);
  for (const ending of new Set(closest.map(endingOf))) {
    if (!chosen.some((each) => endingOf(each) === ending))
      take(closest.filter((each) => endingOf(each) === ending).slice(0, 1));
  }
  take(resolved, () => chosen.filter(isResolved).length >= limit * RESOLVED_SHARE);
  take([...best, ...resolved]);

  const place = (each: Contender): number => (best.includes(each) ? best.indexOf(each) : best.length);
  return chosen.sort((a, b) => place(a) - place(b) || byScore(a, b));
}

/** A note, or a turn of a user's own conversation: it waits for no outcome, so it keeps its place. */
function isTalk(ranking: Ranking, { position, block, row }: Contender): boolean {
  const part = ranking.corpus.parts.findLast(({ base }) => base <= position)!;
  const isPrivate = part.partition < ranking.census.length - 1;
  return kindsIn(ranking, part)[row] === KIND.words && (isPrivate || !block.has(row, RUN));
}

/** The likest resolved cases, by their facts alone, since words such as "Loan application" can outweigh those. */
function twinsIn({ corpus, query, signals, outcomes: { labels }, allowed }: Ranking, most: number): Contender[] {
  const { likeness } = signals;
  const twins: Contender[] = [];
  let floor = TWIN;
  for (const part of query.facts.length > 0 ? corpus.parts.toReversed() : []) {
    for (let position = part.base + part.block.size - 1; position >= part.base; position--) {
      if (likeness[position]! <= floor || labels[position] === 0 || allowed[position] === 0) continue;
      twins.push(signals.contender(part, position - part.base));
      twins.sort((a, b) => likeness[b.position]! - likeness[a.position]!).splice(most);
      if (twins.length === most) floor = likeness[twins[most - 1]!.position]!;
    }
  }
  return twins;
}
