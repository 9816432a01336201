import type { CandidateQuery, Found, Reading, Unseen, Wanted } from '../../core/ports/search.js';
import { bestBlocks, unseenIn } from './best-blocks.js';
import type { OutcomeRules } from './block-outcomes.js';
import { type Counted, censusOf, prepareCensus } from './census.js';
import { allowedBy, underPolicy, withLabel } from './filters.js';
import type { Block } from './index/block.js';
import type { Part } from './index/corpus.js';
import { Corpus } from './index/corpus.js';
import type { PartitionIndex } from './index/partition-index.js';
import { newestWith } from './labelled.js';
import { narrowed, RANKED_WHOLE, TEXT_RANKED_WHOLE } from './narrowing.js';
import { Neighbours } from './neighbours.js';
import { type Outcomes, outcomesOf } from './outcomes.js';
import { select } from './selection.js';
import type { Contender, Variety } from './shortlist.js';
import { keyOf } from './shortlist.js';
import { FactWeights } from './signals/fact-weights.js';
import { Signals } from './signals/signals.js';
import { turnBefore } from './signals/threads.js';
import { DECIDED } from './text/features.js';

/** The shortlist has this many places more than the limit, for what moves up past near-duplicates. */
const SPARE = 12;

/** A pass over the rows, as a reader sees it. It is valid only until the next search. */
export interface Ranking {
  corpus: Corpus;
  query: CandidateQuery;
  indexes: readonly PartitionIndex[];
  /** Each block of each partition. */
  census: Counted[][];
  outcomes: Outcomes;
  signals: Signals;
  /** 1 where a row passes the filters, and where it may also be a candidate. */
  inScope: Uint8Array;
  allowed: Uint8Array;
  lead?: Contender;
  weights?: FactWeights;
  /** Present where a reader asked for them and some case has ended. */
  neighbours?: Neighbours;
  /** The same of the rows that may be candidates, with those that have only a verdict. */
  resolved?: Neighbours;
}

/** Reads something off the ranker's pass, so that a run scores each row once. */
export interface Reader<R extends Reading = Reading> {
  /** Labels whose newest rows it needs. */
  labels?: number[];
  /** How many of the closest ended cases it needs. */
  neighbours?: number;
  /** True where it needs the latest ended cases, close or not. */
  ended?: boolean;
  /** Does its first work on a large index in slices. */
  prepare?(indexes: readonly PartitionIndex[], censusIn: (index: PartitionIndex) => Counted[]): Promise<void>;
  /** Has the last word on the candidates. It gets `resolved`. */
  choose?(ranking: Ranking, best: Contender[]): Contender[];
  read(ranking: Ranking): R | undefined;
}

/** What a caller adds to the plain ranking. */
export interface Focus extends OutcomeRules {
  /** The hash of a case whose outcomes are left out. */
  blindTo?: number;
  /** The label that a candidate must have ended with. */
  outcome?: number;
  /** The label of a policy. Runs under any other are no candidates. */
  policy?: number;
  /** The newest candidate with this label comes first. */
  lead?: number;
  /** How many candidates a reranker wants. Where a reader chooses among outcomes, it gets none. */
  pool?: number;
  /** The features of facts that must get no weight. */
  ignored?: readonly number[];
  readers?: Record<string, Reader>;
}

/** Says that an index holds only part of its partition. */
export interface Sample {
  /** The rows that it leaves out, so that words keep their true rarity. */
  unseen?: Unseen;
  /** False for a row that is held only because it has an outcome. Where cases mature, such rows would skew a rate. */
  isRated?(block: Block, row: number): boolean;
}

export function rank(
  indexes: readonly PartitionIndex[],
  asked: CandidateQuery,
  samples: readonly (Sample | undefined)[] = [],
): Found {
  const query = { ...asked, unseen: [...(asked.unseen ?? []), ...samples.flatMap((each) => each?.unseen ?? [])] };
  return query.ranker ? query.ranker(indexes, query) : rankWith({}, indexes, query);
}

/** The part of a query that carries a focus through a store. */
export function focused(
  focus: Focus,
  now: number,
  hasFacts: boolean,
  wants: Wanted,
): Pick<CandidateQuery, 'labels' | 'ended' | 'prepare' | 'ranker'> {
  const readers = Object.values(focus.readers ?? {});
  const labels = readers.flatMap((reader) => reader.labels ?? []);
  const { outcome, matures } = focus;
  const matured = matures && (outcome ?? matures.label) === matures.label ? now - matures.afterMs : undefined;
  const wantsEnded =
    outcome !== undefined || wants.counts || readers.some(({ neighbours, ended }) => ended || (hasFacts && neighbours));
  return {
    ...(wantsEnded && { ended: { label: outcome, matured } }),
    labels: [...(focus.lead === undefined ? [] : [focus.lead]), ...labels, ...(wants.decisions ? [DECIDED] : [])],
    async prepare(indexes: readonly PartitionIndex[], { until = Number.MAX_VALUE }: CandidateQuery): Promise<void> {
      for (const index of indexes) await prepareCensus(index, focus, until, now);
      for (const { prepare } of readers) await prepare?.(indexes, (index) => censusOf(index, focus, until, now));
    },
    ranker: rankWith.bind(null, focus),
  };
}

/** The blocks of a large index that are ranked. Nothing where all are: a filter, a date or a meaning may point anywhere. */
function searchedIn(
  index: PartitionIndex,
  census: Counted[],
  query: CandidateQuery,
  focus: Focus,
): Set<Block> | undefined {
  const rows = index.size - index.replacedRows;
  const [bad, isRead] = [focus.adverse ?? [], Object.keys(focus.readers ?? {}).length > 0];
  if (query.required.length > 0 || focus.outcome !== undefined) return undefined;
  if (query.facts.length > 0)
    return rows > RANKED_WHOLE && isRead && (focus.adverse || query.whole)
      ? narrowed(index, census, query, bad)
      : undefined;
  if (rows <= TEXT_RANKED_WHOLE || query.meaning || query.periods.length > 0 || query.until !== undefined)
    return undefined;
  const best = bestBlocks(index, query, Math.max(query.limit, focus.pool ?? 0));
  return isRead ? narrowed(index, census, query, bad, best) : new Set(best);
}

/** The one ranker: scores the rows on each signal, fuses the signals, and picks the best. */
function rankWith(focus: Focus, indexes: readonly PartitionIndex[], query: CandidateQuery): Found {
  const readers = Object.entries(focus.readers ?? {});
  const census = indexes.map((index) => censusOf(index, focus, query.until ?? Number.MAX_VALUE, query.now));
  const only = indexes.map((index, i) => searchedIn(index, census[i]!, query, focus));
  const unseen = indexes.flatMap((index, i) =>
    only[i] && query.facts.length === 0 ? unseenIn(index, only[i], query) : [],
  );
  const corpus = new Corpus(indexes, query, only);
  if (corpus.knownRows === 0 && !query.whole) return { candidates: [] };
  const outcomes = outcomesOf(corpus, census, focus);
  const choose = query.limit > 0 ? readers.find(([, reader]) => reader.choose)?.[1].choose : undefined;
  const isPool = focus.pool !== undefined && !(choose && outcomes.cases + outcomes.judged > 0);
  const limit = isPool ? Math.max(query.limit, focus.pool ?? 0) : query.limit;
  const weights =
    query.facts.length > 0 ? FactWeights.of(corpus, outcomes, focus.blindTo !== undefined, focus.ignored) : undefined;
  const passing = allowedBy(corpus, query);
  const inScope =
    focus.outcome === undefined ? passing : withLabel(corpus, census, passing, outcomes.labels, focus.outcome);
  const allowed = focus.policy === undefined ? inScope : underPolicy(corpus, inScope, focus.policy);
  const filtered = query.required.length > 0 || focus.outcome !== undefined;
  const sharedFrom = corpus.parts.find(({ partition }) => partition === indexes.length - 1)?.base ?? corpus.size;
  const variety: Variety = {
    copies: query.copies,
    nearCopies: limit + SPARE / 2,
    settled: outcomes.labels,
    sharedFrom,
  };
  const signals = new Signals(
    corpus,
    { ...query, unseen: [...(query.unseen ?? []), ...unseen] },
    { inScope, allowed, filtered },
    variety,
    weights,
  );
  const [lead] = focus.lead === undefined ? [] : newestWith(corpus, focus.lead, 1, allowed);

  const closest = Math.max(0, ...readers.map(([, reader]) => reader.neighbours ?? 0));
  const neighbours = closest > 0 && outcomes.cases > 0 ? new Neighbours(corpus, closest, outcomes.rated) : undefined;
  let resolved = neighbours;
  if (
    choose &&
    outcomes.cases + outcomes.judged > 0 &&
    (outcomes.judged > 0 || outcomes.rated !== outcomes.endings || allowed !== inScope || limit > closest)
  )
    resolved = new Neighbours(corpus, Math.max(closest, limit), settledAmong(corpus, allowed, outcomes.labels));
  const watching = [...new Set([neighbours, resolved])].filter((each) => each !== undefined);

  const contenders = limit > 0 || neighbours ? signals.best(limit > 0 ? limit + SPARE : 1, watching) : [];
  const best = select(contenders, limit, variety, (newer, older) => signals.restates(newer, older), lead);
  const ranking = {
    corpus,
    query,
    indexes,
    census,
    outcomes,
    signals,
    inScope,
    allowed,
    lead,
    weights,
    neighbours,
    resolved,
  };
  const chosen = choose?.(ranking, best) ?? best;
  return {
    candidates: chosen.map((each) => ({
      key: keyOf(each),
      score: each.score,
      signals: signals.of(each),
      ...(isPool && { follows: turnBefore(corpus, each) }),
    })),
    isPool,
    lead: lead && keyOf(lead),
    endedCases: outcomes.endedCases,
    weights: weights?.plain,
    hasDecisions: query.wants?.decisions && corpus.postings(DECIDED).length > 0,
    readings: Object.fromEntries(readers.map(([name, reader]) => [name, reader.read(ranking)])),
  };
}

function settledAmong(corpus: Corpus, allowed: Uint8Array, labels: Uint32Array): Uint8Array {
  const settled = corpus.flags();
  for (let position = 0; position < settled.length; position++)
    if (labels[position] !== 0) settled[position] = allowed[position]!;
  return settled;
}

/** What the rows of a part are, by `KIND`. */
export function kindsIn({ census }: Pick<Ranking, 'census'>, { partition, place }: Part): Uint8Array {
  return census[partition]![place]!.outcomes.kinds;
}
