import type { CandidateQuery } from '../../core/ports/search.js';
import { KIND } from './block-outcomes.js';
import type { Corpus } from './index/corpus.js';
import { ENDING, type Outcomes } from './outcomes.js';
import { byScore, type Contender, newestFirst } from './shortlist.js';
import type { Signals } from './signals/signals.js';
import { RUN, UNDATED } from './text/features.js';

/** The share of the places that go to resolved cases, where there are enough. */
const RESOLVED_SHARE = 0.75;
/** A case whose facts are this alike is a near twin. */
export const TWIN = 0.9;
/** With only words to go by, a resolved case needs this share of the best score to take an open one's place. */
const CLOSE_ENOUGH = 1 / 3;
/** Both endings are shown where both occur among so many of the closest. A base rate is drawn from as many. */
export const CLOSEST = 25;

/** The scored rows of one search. */
interface Ranking {
  corpus: Corpus;
  query: CandidateQuery;
  outcomes: Outcomes;
  signals: Signals;
  /** 1 where a row may be a candidate. */
  allowed: Uint8Array;
  /** The latest run of the same case. */
  lead?: Contender;
}

/** The cases that teach most, in place of the `best` matches: open cases give way to resolved ones, of both endings. */
export function choosePrecedents(ranking: Ranking, best: Contender[], closestResolved: Contender[]): Contender[] {
  const { query, outcomes, lead } = ranking;
  const { limit } = query;
  const isResolved = ({ position }: Contender): boolean => outcomes.resolved[position] !== 0;
  const least = query.facts.length > 0 ? 0 : (best[0]?.score ?? 0) * CLOSE_ENOUGH;
  const resolved = closestResolved.filter(({ score }) => score >= least);
  const subjectsOwn = resolvedOfSubject(ranking).slice(0, 1);
  if (resolved.length + subjectsOwn.length === 0) return best;

  const chosen: Contender[] = [];
  const take = (wanted: readonly Contender[], enough = (): boolean => false): void => {
    for (const each of wanted) {
      if (chosen.length === limit || enough()) return;
      const isRepeat = (other: Contender): boolean =>
        other.position === each.position ||
        (outcomes.caseOf(other.position) === outcomes.caseOf(each.position) && isResolved(other) && isResolved(each));
      if (!chosen.some(isRepeat)) chosen.push(best.find(({ position }) => position === each.position) ?? each);
    }
  };
  const twins = resolvedTwins(ranking, limit + 1);
  take(lead ? [lead] : []);
  take([...twins.slice(0, 1), ...subjectsOwn]);
  // Where there are more twins than places, they are simply the closest cases.
  if (twins.length <= limit) take(twins);
  take(best.filter((each) => !isResolved(each) && awaitsNoOutcome(ranking, each)));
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

/** The resolved earlier cases of the people whom the case is about: adverse ones first, and then the latest. */
function resolvedOfSubject({ corpus, query, outcomes, signals, allowed }: Ranking): Contender[] {
  const { subjects = [], caseAt = Number.POSITIVE_INFINITY } = query;
  const own = subjects
    .flatMap((subject) => corpus.postings(subject))
    .flatMap((postings) =>
      [...postings.block.rows.subarray(postings.from, postings.to)]
        .filter((row) => (outcomes.resolved[postings.base + row]! & allowed[postings.base + row]!) === 1)
        .filter((row) => postings.block.at[row]! <= caseAt || postings.block.has(row, UNDATED))
        .map((row) => signals.contender(postings, row)),
    );
  const isAdverse = ({ position }: Contender): number => Number(outcomes.endings[position] === ENDING.adverse);
  return own.sort((a, b) => isAdverse(b) - isAdverse(a) || newestFirst(a, b));
}

/** A note, or a turn of a user's own conversation. Such a row keeps its place. */
function awaitsNoOutcome({ corpus, outcomes }: Ranking, { position, block, row }: Contender): boolean {
  return outcomes.inBlock(block).kinds[row] === KIND.words && (position < corpus.sharedFrom || !block.has(row, RUN));
}

/** The likest resolved cases, by their facts alone, since words such as "Loan application" can outweigh those. */
function resolvedTwins(
  { corpus, query, signals, outcomes: { resolved }, allowed }: Ranking,
  most: number,
): Contender[] {
  const { likeness } = signals;
  const twins: Contender[] = [];
  let floor = TWIN;
  for (const part of query.facts.length > 0 ? corpus.parts.toReversed() : []) {
    for (let position = part.base + part.block.size - 1; position >= part.base; position--) {
      if (likeness[position]! <= floor || resolved[position] === 0 || allowed[position] === 0) continue;
      twins.push(signals.contender(part, position - part.base));
      twins.sort((a, b) => likeness[b.position]! - likeness[a.position]!).splice(most);
      if (twins.length === most) floor = likeness[twins[most - 1]!.position]!;
    }
  }
  return twins;
}
