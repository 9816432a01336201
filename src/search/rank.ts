import type { CandidateQuery, Found } from '../core/ports/search.js';
import { Corpus } from './index/corpus.js';
import type { PartitionIndex } from './index/partition-index.js';
import { newestWith } from './labelled.js';
import { outcomesOf } from './outcomes.js';
import { select } from './selection.js';
import type { Contender } from './shortlist.js';
import { FactWeights } from './signals/fact-weights.js';
import { Signals } from './signals/signals.js';
import { Surveyor } from './survey.js';
import { PINNED } from './text/features.js';

/** The shortlist has this many places more than the limit, for what moves up past near-duplicates. */
const SPARE = 12;

/** The one ranker: scores every row of the indexes on each signal, fuses the signals, and picks the best. */
export function rank(indexes: readonly PartitionIndex[], query: CandidateQuery): Found {
  const corpus = new Corpus(indexes, query);
  if (corpus.knownRows === 0) return { candidates: [] };
  const { limit, run, survey } = query;
  const outcomes = outcomesOf(corpus, query);
  const model = query.facts.length > 0 ? FactWeights.of(corpus, outcomes) : undefined;
  const variety = { copies: query.copies, nearCopies: limit + SPARE / 2, settled: outcomes.labels };
  const signals = new Signals(corpus, query, variety, model);
  const [previous] = run ? newestWith(corpus, run.sameCase, 1, (position) => signals.allowed[position] === 1) : [];
  const surveyor = survey && outcomes.cases > 0 ? new Surveyor(corpus, survey, outcomes) : undefined;
  const contenders = limit > 0 || surveyor ? signals.best(limit + SPARE, surveyor) : [];
  const chosen = select(contenders, limit, variety, (newer, older) => signals.restates(newer, older), previous);
  const keyOf = ({ block, row }: Contender): string => block.keyAt(row);
  return {
    candidates: chosen.map((each) => ({ key: keyOf(each), score: each.score, signals: signals.of(each) })),
    ...(surveyor && { survey: surveyor.survey() }),
    ...(previous && { previous: keyOf(previous) }),
    ...(run && { pinned: newestWith(corpus, PINNED, run.pinned, () => true).map(keyOf) }),
    ...(model && { weights: `${outcomes.cases}-${model.state.toString(16)}` }),
  };
}
