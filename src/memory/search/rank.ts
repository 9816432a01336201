import type { CandidateQuery, Found, Unseen, Wanted } from '../../core/ports/search.js';
import { selectBlocks, unsearchedTotals } from './best-blocks.js';
import { allowedRows, passingRows } from './filters.js';
import { Corpus, rowKey } from './index/corpus.js';
import type { PartitionIndex } from './index/partition-index.js';
import { Outcomes } from './outcomes.js';
import { choosePrecedents, countNeighbours } from './precedents.js';
import { type Contender, select, shortlist, type Variety } from './shortlist.js';
import { FactWeights } from './signals/fact-weights.js';
import { Signals } from './signals/signals.js';
import { turnBefore } from './signals/threads.js';
import { BY_RULE, CHANGE, DECIDED, EXTRACTED, PINNED, STATEMENT } from './text/features.js';

/** The shortlist has this many places more than the limit, for what moves up past near-duplicates. */
const SPARE = 12;
const MOST_LISTED = { pinned: 12, extracted: 12, statements: 8, changes: 8 };

/**
 * The one ranker: scores the rows on each signal, fuses the signals, and picks the best. `leftOut` describes the rows
 * that working sets lack, so that words keep their true rarity.
 */
export function rank(indexes: readonly PartitionIndex[], query: CandidateQuery, leftOut: Unseen[] = []): Found {
  const { wants = {}, pool = 0, copies } = query;
  const searched = indexes.map((index) => selectBlocks(index, query, Math.max(query.limit, pool)));
  const unseen = leftOut.concat(
    indexes.flatMap((index, i) => (searched[i] ? unsearchedTotals(index, searched[i], query) : [])),
  );
  const corpus = new Corpus(indexes, query, searched);
  const outcomes = new Outcomes(corpus, query);
  const teaches = Boolean(wants.precedents) && query.limit > 0 && outcomes.totals.resolved > 0;
  const isPool = pool > 0 && !teaches;
  const limit = isPool ? Math.max(query.limit, pool) : query.limit;

  const weights = query.facts.length > 0 ? FactWeights.of(corpus, outcomes, query) : undefined;
  const inScope = passingRows(corpus, outcomes, query);
  const allowed = allowedRows(corpus, inScope, outcomes, query);
  const { sharedFrom } = corpus;
  const variety: Variety = { copies, nearCopies: limit + SPARE / 2, settled: outcomes.resolved, sharedFrom };
  const best = (scores: Float32Array, size: number): Contender[] => shortlist(corpus, scores, allowed, size, variety);
  const signals = new Signals(corpus, query, { inScope, unseen, weights, best });

  const [sameCase] = (query.leads ?? []).flatMap((label) => corpus.rowsWith(label, inScope).slice(-1));
  const lead = sameCase && !sameCase.block.has(sameCase.row, BY_RULE) ? { ...sameCase, score: 0 } : undefined;
  const contenders = limit > 0 ? best(signals.scores, limit + SPARE) : [];
  const matches = select(contenders, limit, variety, (newer, older) => signals.restates(newer, older), lead);
  const ranking = { corpus, query, outcomes, signals, allowed };
  const chosen = teaches ? choosePrecedents(ranking, matches, lead) : matches;
  const neighbours = wants.neighbours && outcomes.totals.ended > 0 ? countNeighbours(ranking) : undefined;

  const sampled = searched.some(Boolean) || indexes.some(({ bounds }) => bounds);
  const found: Found = {
    candidates: chosen.map((each) => ({
      key: rowKey(each),
      score: each.score,
      signals: signals.of(each),
      ...(isPool && { follows: turnBefore(corpus, each) }),
    })),
    isPool,
    sampled,
    lead: sameCase && rowKey(sameCase),
    lists: listWanted(corpus, inScope, wants),
    neighbours,
    ...(!sampled && (wants.counts || neighbours) && countCases(corpus, outcomes, query)),
    hasDecisions: wants.decisions && corpus.postings(DECIDED).length > 0,
    weights: weights?.plain,
  };
  const isOvertaken = (key: string): boolean => outcomes.overtaken.has(corpus.positionOf(key));
  return outcomes.overtaken.size > 0 ? { ...found, overtaken: foundKeys(found).filter(isOvertaken) } : found;
}

/** Every record that a result names. */
export function foundKeys({ candidates, lead, lists = {} }: Found): string[] {
  const ranked = candidates.flatMap(({ key, follows }) => (follows ? [key, follows] : key));
  return [...new Set([ranked, lead ?? [], ...Object.values(lists)].flat())];
}

function countCases(corpus: Corpus, outcomes: Outcomes, query: CandidateQuery): Pick<Found, 'counts' | 'blindCounts'> {
  if (query.blindTo === undefined) return { counts: outcomes.counts() };
  return { counts: new Outcomes(corpus, { ...query, blindTo: undefined }).counts(), blindCounts: outcomes.counts() };
}

/** The memories that a context shows whatever the request, newest first. */
function listWanted(corpus: Corpus, inScope: Uint8Array, wants: Wanted): Found['lists'] {
  const own = inScope.subarray(0, corpus.sharedFrom);
  const newest = (label: number, most: number, among: Uint8Array): string[] =>
    corpus.rowsWith(label, among).slice(-most).reverse().map(rowKey);
  const history = wants.history ? wholeHistory(corpus, own, wants.history) : [];
  const lists: Found['lists'] = history.length > 0 ? { history } : {};
  if (wants.pinned) lists.pinned = newest(PINNED, MOST_LISTED.pinned, corpus.known);
  if (wants.extracted) lists.extracted = newest(EXTRACTED, MOST_LISTED.extracted, own);
  if (wants.statements && !lists.history)
    lists.statements = [...newest(STATEMENT, MOST_LISTED.statements, own), ...newest(CHANGE, MOST_LISTED.changes, own)];
  return lists;
}

/** The keys of all the user's `own` rows apart from extracted facts, or none where they are more than `most`. */
function wholeHistory(corpus: Corpus, own: Uint8Array, most: number): string[] {
  const keys: string[] = [];
  for (const { block, base } of corpus.parts.filter(({ base }) => base < own.length)) {
    for (let row = 0; row < block.size; row++)
      if (own[base + row] === 1 && !block.has(row, EXTRACTED) && keys.push(block.keyAt(row)) > most) return [];
  }
  return keys;
}
