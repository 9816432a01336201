import type { CandidateQuery, Found, Unseen } from '../../core/ports/search.js';
import { selectBlocks, unseenIn } from './best-blocks.js';
import { asPrecedents, passingRows, underPolicy } from './filters.js';
import { Corpus } from './index/corpus.js';
import type { PartitionIndex } from './index/partition-index.js';
import { listWanted, newestWith } from './labelled.js';
import { Neighbours } from './neighbours.js';
import { Outcomes } from './outcomes.js';
import { CLOSEST, choosePrecedents } from './precedents.js';
import { select } from './selection.js';
import { keyOf, type Variety } from './shortlist.js';
import { FactWeights } from './signals/fact-weights.js';
import { Signals } from './signals/signals.js';
import { turnBefore } from './signals/threads.js';
import { BY_RULE, DECIDED } from './text/features.js';

/** The shortlist has this many places more than the limit, for what moves up past near-duplicates. */
const SPARE = 12;

/**
 * The one ranker: scores the rows on each signal, fuses the signals, and picks the best. `leftOut` tells of the rows that
 * working sets lack, so that words keep their true rarity.
 */
export function rank(indexes: readonly PartitionIndex[], query: CandidateQuery, leftOut: Unseen[] = []): Found {
  const { wants = {}, pool = 0 } = query;
  const searched = indexes.map((index) => selectBlocks(index, query, Math.max(query.limit, pool)));
  const unseen = indexes.flatMap((index, i) => (searched[i] ? unseenIn(index, searched[i], query) : []));
  const corpus = new Corpus(indexes, query, searched);
  const outcomes = new Outcomes(corpus, query);
  const teaches = Boolean(wants.precedents) && query.limit > 0 && outcomes.ended + outcomes.judged > 0;
  const isPool = pool > 0 && !teaches;
  const limit = isPool ? Math.max(query.limit, pool) : query.limit;

  const weights = query.facts.length > 0 ? FactWeights.of(corpus, outcomes, query) : undefined;
  const inScope = passingRows(corpus, outcomes, query);
  const ofPolicy = query.policy === undefined ? inScope : underPolicy(corpus, inScope, query.policy);
  const allowed = wants.precedents ? asPrecedents(corpus, ofPolicy, outcomes) : ofPolicy;
  const filtered = query.required.length > 0 || query.outcome !== undefined;
  const { sharedFrom } = corpus;
  const variety: Variety = {
    copies: query.copies,
    nearCopies: limit + SPARE / 2,
    settled: outcomes.resolved,
    sharedFrom,
  };
  const withUnseen = { ...query, unseen: [...leftOut, ...unseen] };
  const signals = new Signals(corpus, withUnseen, { inScope, allowed, filtered }, variety, weights);

  // A base rate is drawn from every policy, and precedents from the run's own.
  const rated =
    wants.neighbours && outcomes.ended > 0 ? new Neighbours(corpus, outcomes, CLOSEST, outcomes.rated) : undefined;
  const resolved = teaches
    ? new Neighbours(corpus, outcomes, Math.max(CLOSEST, limit), both(corpus, allowed, outcomes.resolved))
    : undefined;
  const neighbours = [rated, resolved].filter((each) => each !== undefined);
  const contenders = limit > 0 || rated ? signals.best(limit > 0 ? limit + SPARE : 1, neighbours) : [];
  const [sameCase] = (query.leads ?? []).flatMap((label) => newestWith(corpus, label, 1, inScope));
  const lead = sameCase && !sameCase.block.has(sameCase.row, BY_RULE) ? { ...sameCase, score: 0 } : undefined;
  const best = select(contenders, limit, variety, (newer, older) => signals.restates(newer, older), lead);
  const ranking = { corpus, query, outcomes, signals, allowed, lead };
  const chosen = resolved ? choosePrecedents(ranking, best, resolved.closest()) : best;

  const sampled = searched.some(Boolean) || indexes.some(({ bounds }) => bounds);
  const found: Found = {
    candidates: chosen.map((each) => ({
      key: keyOf(each),
      score: each.score,
      signals: signals.of(each),
      ...(isPool && { follows: turnBefore(corpus, each) }),
    })),
    isPool,
    sampled,
    lead: sameCase && keyOf(sameCase),
    lists: listWanted(corpus, inScope, wants),
    neighbours: rated?.summary(),
    ...(!sampled && (wants.counts || rated) && countsIn(corpus, outcomes, query)),
    hasDecisions: wants.decisions && corpus.postings(DECIDED).length > 0,
    weights: weights?.plain,
  };
  const isOvertaken = (key: string): boolean => outcomes.overtaken.has(corpus.positionOf(key));
  return outcomes.overtaken.size > 0 ? { ...found, overtaken: keysIn(found).filter(isOvertaken) } : found;
}

/** Every record that a result names. */
export function keysIn({ candidates, lead, lists = {} }: Found): string[] {
  const ranked = candidates.flatMap(({ key, follows }) => (follows ? [key, follows] : key));
  return [...new Set([ranked, lead ?? [], ...Object.values(lists)].flat())];
}

function countsIn(corpus: Corpus, outcomes: Outcomes, query: CandidateQuery): Pick<Found, 'counts' | 'blindCounts'> {
  if (query.blindTo === undefined) return { counts: outcomes.counts() };
  return { counts: new Outcomes(corpus, { ...query, blindTo: undefined }).counts(), blindCounts: outcomes.counts() };
}

function both(corpus: Corpus, a: Uint8Array, b: Uint8Array): Uint8Array {
  const flags = corpus.flags();
  for (let position = 0; position < flags.length; position++) flags[position] = a[position]! & b[position]!;
  return flags;
}
