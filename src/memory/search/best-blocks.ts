import type { CandidateQuery, Unseen } from '../../core/ports/search.js';
import { bestMatches, isWithin, totalLength } from './best-matches.js';
import type { Block } from './index/block.js';
import type { PartitionIndex } from './index/partition-index.js';
import { postingRanges } from './index/posting-ranges.js';
import { isFarFrom, nearnessTo } from './text/dates.js';
import { PINNED } from './text/features.js';

/** An index with up to this many rows is ranked whole. */
const RANKED_WHOLE = 40_000;
/** How many of the newest blocks with a wanted label are ranked. */
const LABELLED_BLOCKS = { pinned: 12, other: 5 };

/**
 * The blocks that are worth ranking for a request of words alone, in a large index: those with its best matches, and
 * the newest with each wanted label. Undefined where all are: a filter or a meaning may point anywhere.
 */
export function selectBlocks(index: PartitionIndex, query: CandidateQuery, limit: number): Set<Block> | undefined {
  const { facts, required, meaning, until, outcome, labels = [] } = query;
  if (index.currentRows <= RANKED_WHOLE || meaning || until !== undefined || outcome !== undefined) return undefined;
  if (facts.length + required.length > 0) return undefined;
  const labelled = labels.flatMap((label) => {
    const { bounds } = postingRanges(index, label);
    const most = LABELLED_BLOCKS[label === PINNED ? 'pinned' : 'other'];
    return index.blocks.filter((_, place) => bounds[2 * place + 1]! > 0).slice(-most);
  });
  const best = bestMatches(index, query, limit, []);
  const areDated = best.length >= limit && best.every(({ at }) => isWithin(query.periods, at));
  const dated = areDated ? [] : datedBlocks(index, query, limit);
  return new Set([...best.map(({ block }) => block), ...dated, ...labelled]);
}

/** The best matches from the dates that a request names, and the newest rows from then, which need no word of it. */
function datedBlocks(index: PartitionIndex, query: CandidateQuery, limit: number): Block[] {
  const { periods } = query;
  if (periods.length === 0) return [];
  const near = index.blocks.filter(({ totals }) => !isFarFrom(periods, totals));
  const newest = near.filter(({ at }) => at.some((time) => nearnessTo(periods, time) === 1)).slice(-2);
  return [...bestMatches(index, query, limit, periods).map(({ block }) => block), ...newest];
}

/** What the blocks that are not searched hold of the request's words, so that each word keeps its true rarity. */
export function unsearchedTotals(
  index: PartitionIndex,
  searched: ReadonlySet<Block>,
  { words }: CandidateQuery,
): Unseen {
  const places = [...searched].map((block) => index.blocks.lastIndexOf(block));
  const left = (feature: number): [number, number] => {
    const { bounds, rows } = postingRanges(index, feature);
    return [feature, places.reduce((sum, place) => sum - bounds[2 * place + 1]! + bounds[2 * place]!, rows)];
  };
  return {
    rows: [...searched].reduce((sum, { size }) => sum - size, index.size),
    length: totalLength(index.blocks) - totalLength(searched),
    frequencies: new Map(words.map(({ feature }) => left(feature))),
  };
}
