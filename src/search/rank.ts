import type { CandidateQuery, Found, Reading } from '../core/ports/search.js';
import { allowedBy, underPolicy } from './filters.js';
import { Corpus } from './index/corpus.js';
import type { PartitionIndex } from './index/partition-index.js';
import { newestWith } from './labelled.js';
import { Neighbours } from './neighbours.js';
import { type OutcomeRules, type Outcomes, outcomesOf } from './outcomes.js';
import { select } from './selection.js';
import { keyOf } from './shortlist.js';
import { FactWeights } from './signals/fact-weights.js';
import { Signals } from './signals/signals.js';

/** The shortlist has this many places more than the limit, for what moves up past near-duplicates. */
const SPARE = 12;

/** A pass over the rows, as a reader sees it. It is valid only until the next search. */
export interface Ranking {
  corpus: Corpus;
  outcomes: Outcomes;
  lead?: string;
  weights?: FactWeights;
  /** Present where a reader asked for them and some case has ended. */
  neighbours?: Neighbours;
}

/** Reads something off the ranker's pass, so that a run scores each row once. */
export interface Reader<R extends Reading = Reading> {
  /** Labels whose newest rows it needs. */
  labels?: number[];
  /** How many of the closest ended cases it needs. */
  neighbours?: number;
  read(ranking: Ranking): R | undefined;
}

/** What a caller adds to the plain ranking. */
export interface Focus extends OutcomeRules {
  /** The label of a policy. Runs under any other are no candidates. */
  policy?: number;
  /** The newest candidate with this label comes first. */
  lead?: number;
  readers?: Record<string, Reader>;
}

export function rank(indexes: readonly PartitionIndex[], query: CandidateQuery): Found {
  return query.ranker ? query.ranker(indexes, query) : rankWith({}, indexes, query);
}

/** The part of a query that carries a focus through a store. */
export function focused(focus: Focus): Pick<CandidateQuery, 'labels' | 'ranker'> {
  const labels = Object.values(focus.readers ?? {}).flatMap((reader) => reader.labels ?? []);
  return { labels: focus.lead === undefined ? labels : [focus.lead, ...labels], ranker: rankWith.bind(null, focus) };
}

/** The one ranker: scores every row of the indexes on each signal, fuses the signals, and picks the best. */
function rankWith(focus: Focus, indexes: readonly PartitionIndex[], query: CandidateQuery): Found {
  const corpus = new Corpus(indexes, query);
  if (corpus.knownRows === 0) return { candidates: [] };
  const { limit } = query;
  const readers = Object.entries(focus.readers ?? {});
  const outcomes = outcomesOf(corpus, focus);
  const weights = query.facts.length > 0 ? FactWeights.of(corpus, outcomes) : undefined;
  const inScope = allowedBy(corpus, query);
  const allowed = focus.policy === undefined ? inScope : underPolicy(corpus, inScope, focus.policy);
  const variety = { copies: query.copies, nearCopies: limit + SPARE / 2, settled: outcomes.labels };
  const signals = new Signals(corpus, query, { inScope, allowed }, variety, weights);
  const [first] = focus.lead === undefined ? [] : newestWith(corpus, focus.lead, 1, allowed);
  const closest = Math.max(0, ...readers.map(([, reader]) => reader.neighbours ?? 0));
  const neighbours = closest > 0 && outcomes.cases > 0 ? new Neighbours(corpus, closest, outcomes) : undefined;
  const contenders = limit > 0 || neighbours ? signals.best(limit + SPARE, neighbours) : [];
  const chosen = select(contenders, limit, variety, (newer, older) => signals.restates(newer, older), first);
  const ranking = { corpus, outcomes, lead: first && keyOf(first), weights, neighbours };
  return {
    candidates: chosen.map((each) => ({ key: keyOf(each), score: each.score, signals: signals.of(each) })),
    lead: ranking.lead,
    readings: Object.fromEntries(readers.map(([name, reader]) => [name, reader.read(ranking)])),
  };
}
