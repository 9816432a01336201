import type { CandidateQuery, NeighbourCounts } from '../../core/ports/search.js';
import { ENDING, KIND } from './block-outcomes.js';
import { type Corpus, newestFirst } from './index/corpus.js';
import type { Outcomes } from './outcomes.js';
import { byScore, type Contender, placeIn, scan } from './shortlist.js';
import type { Signals } from './signals/signals.js';
import { RUN, UNDATED } from './text/features.js';

/** The share of the places that go to resolved cases, where there are enough. */
const RESOLVED_SHARE = 0.75;
/** A case whose facts are this alike is a near twin. */
export const TWIN = 0.9;
/** With only words to go by, a resolved case needs this share of the best score to displace an open one. */
const CLOSE_ENOUGH = 1 / 3;
/** Both endings are shown where both occur among so many of the closest. A base rate is drawn from as many. */
const CLOSEST = 25;

/** The scored rows of one search. */
interface Ranking {
  corpus: Corpus;
  query: CandidateQuery;
  outcomes: Outcomes;
  signals: Signals;
  /** 1 where a row may be a candidate. */
  allowed: Uint8Array;
}

/** The `size` closest cases among the rows that are not 0 in `among`. A case counts once, whatever its runs. */
function closestCases({ corpus, signals, outcomes }: Ranking, among: Uint8Array, size: number): Contender[] {
  const kept: Contender[] = [];
  const byCase = new Map<number, Contender>();
  scan(corpus, signals.scores, among, (contender) => {
    const number = outcomes.caseNumber(contender.position);
    const rival = byCase.get(number);
    if (rival && byScore(rival, contender) <= 0) return undefined;
    if (rival && kept.includes(rival)) kept.splice(kept.indexOf(rival), 1);
    byCase.set(number, contender);
    kept.splice(placeIn(kept, contender), 0, contender);
    if (kept.length > size) kept.pop();
    return kept[size - 1]?.score;
  });
  return kept;
}

/** For a base rate: how the closest cases of any policy ended, and how many others are as close and have not. */
export function countNeighbours(ranking: Ranking): NeighbourCounts {
  const { corpus, signals, outcomes } = ranking;
  const closest = closestCases(ranking, outcomes.rated, CLOSEST);
  const labels = closest.map((each) => outcomes.label(each) ?? '');
  const ended = [...new Set(labels)].map((label) => ({ label, cases: labels.filter((each) => each === label).length }));
  const counted = new Set(closest.map(({ position }) => outcomes.caseNumber(position)));
  const floor = closest[CLOSEST - 1]?.score ?? Number.MIN_VALUE;
  const others = { declined: 0, open: 0 };
  // Newest first, so that a case counts by its last decision.
  scan(corpus, signals.scores, corpus.known, ({ position, block, row, score }) => {
    if (score < floor || outcomes.endings[position] !== ENDING.none) return floor;
    const [kind, number] = [outcomes.inBlock(block).kinds[row], outcomes.caseNumber(position)];
    if (kind === KIND.words || counted.has(number)) return floor;
    counted.add(number);
    others[kind === KIND.adverse ? 'declined' : 'open']++;
    return floor;
  });
  return { ended: ended.sort((a, b) => b.cases - a.cases), ...others };
}

/**
 * The cases that teach most, in place of the `best` matches: open cases give way to resolved ones, of both endings.
 * `lead` is the latest run of the same case.
 */
export function choosePrecedents(ranking: Ranking, best: Contender[], lead?: Contender): Contender[] {
  const { corpus, query, outcomes, allowed } = ranking;
  const { limit } = query;
  const among = intersect(corpus.flags(allowed), outcomes.resolved);
  const isResolved = ({ position }: Contender): boolean => outcomes.resolved[position] !== 0;
  const least = query.facts.length > 0 ? 0 : (best[0]?.score ?? 0) * CLOSE_ENOUGH;
  const resolved = closestCases(ranking, among, Math.max(CLOSEST, limit)).filter(({ score }) => score >= least);
  const subjectsOwn = casesOfSubjects(ranking, among).slice(0, 1);
  if (resolved.length + subjectsOwn.length === 0) return best;

  const chosen: Contender[] = [];
  const [taken, resolvedCases] = [new Set<number>(), new Set<number>()];
  const places = new Map(best.map(({ position }, place) => [position, place]));
  const place = ({ position }: Contender): number => places.get(position) ?? best.length;
  const take = (wanted: readonly Contender[], enough = (): boolean => false): void => {
    for (const each of wanted) {
      if (chosen.length === limit || enough()) return;
      const number = outcomes.caseNumber(each.position);
      if (taken.has(each.position) || (isResolved(each) && resolvedCases.has(number))) continue;
      taken.add(each.position);
      if (isResolved(each)) resolvedCases.add(number);
      chosen.push(best[place(each)] ?? each);
    }
  };
  const twins = query.facts.length > 0 ? nearTwins(ranking, among, limit + 1) : [];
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
  take(resolved, () => resolvedCases.size >= limit * RESOLVED_SHARE);
  take([...best, ...resolved]);
  return chosen.sort((a, b) => place(a) - place(b) || byScore(a, b));
}

function intersect(flags: Uint8Array, others: Uint8Array): Uint8Array {
  for (let position = 0; position < flags.length; position++) flags[position]! &= others[position]!;
  return flags;
}

/** The earlier cases of the people whom the case is about: adverse ones first, and then the latest. */
function casesOfSubjects({ corpus, query, outcomes, signals }: Ranking, among: Uint8Array): Contender[] {
  const { subjects = [], caseAt = Number.POSITIVE_INFINITY } = query;
  const isAdverse = ({ position }: Contender): number => Number(outcomes.endings[position] === ENDING.adverse);
  return subjects
    .flatMap((subject) => corpus.rowsWith(subject, among))
    .filter(({ block, row }) => block.at[row]! <= caseAt || block.has(row, UNDATED))
    .map((row) => signals.contender(row))
    .sort((a, b) => isAdverse(b) - isAdverse(a) || newestFirst(a, b));
}

/** A note, or a turn of a user's own conversation. Such a row keeps its place. */
function awaitsNoOutcome({ corpus, outcomes }: Ranking, { position, block, row }: Contender): boolean {
  return outcomes.inBlock(block).kinds[row] === KIND.words && (position < corpus.sharedFrom || !block.has(row, RUN));
}

/** The most similar cases, by their facts alone, since words such as "Loan application" can outweigh those. */
function nearTwins({ corpus, signals }: Ranking, among: Uint8Array, most: number): Contender[] {
  const twins: Contender[] = [];
  scan(corpus, signals.facts.likeness, among, (each) => {
    if (each.score > (twins[most - 1]?.score ?? TWIN)) twins.push(each);
    twins.sort((a, b) => b.score - a.score).splice(most);
    return twins[most - 1]?.score ?? TWIN;
  });
  return twins.map((twin) => signals.contender(twin));
}
