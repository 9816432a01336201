import type { CandidateQuery } from '../../core/ports/search.js';
import type { Counted } from './census.js';
import { sumOf } from './census.js';
import { BLOCK_ROWS, type Block } from './index/block.js';
import type { PartitionIndex } from './index/partition-index.js';
import { whereaboutsOf } from './index/whereabouts.js';
import { DECIDED, PINNED } from './text/features.js';

/** A partition with up to this many current rows is ranked whole. */
export const RANKED_WHOLE = 16_384;
/** The same where a request has only words. */
export const TEXT_RANKED_WHOLE = 40_000;
/** How many rows the newest blocks bring, and the newest with outcomes. */
const ROWS = { newest: 2000, ended: 6000 };
/** How many blocks the latter may take where outcomes are few, and how many are brought by rare values. */
const BLOCKS = { ended: 10, rare: 4 };
/** A value in more rows than this singles none out. */
const RARE = 100;
const FOR_A_LABEL = { newest: 5, pinned: 12, adverse: 3 };

/**
 * The blocks of a large partition in which a case's precedents are looked for: the newest, the newest with outcomes,
 * those with a wanted label, and those with the rows that share most of the case's rare values, as a near twin does. For
 * a text, `best` has the blocks of its best matches instead of those last.
 */
export function narrowed(
  index: PartitionIndex,
  census: Counted[],
  query: CandidateQuery,
  bad: readonly number[],
  best?: readonly Block[],
): Set<Block> {
  const { until = Number.MAX_VALUE, labels = [], sameFacts } = query;
  const byAge = (blocks: readonly Counted[]): Counted[] =>
    blocks.filter(({ rows }) => rows > 0).sort((a, b) => b.latest - a.latest || b.offset - a.offset);
  const newest = byAge(census);
  const isKnown = ({ block, offset }: Counted, row: number): boolean =>
    index.replaced[offset + row] === 0 && block.at[row]! <= until;
  const chosen = new Set<Block>(best);
  const take = (
    enough: number,
    rowsIn: (each: Counted) => number,
    mostBlocks = newest.length,
    among = newest,
  ): void => {
    let [rows, blocks] = [0, 0];
    for (const each of among) {
      if (rows >= enough || blocks >= mostBlocks) return;
      const own = rowsIn(each);
      if (own === 0) continue;
      chosen.add(each.block);
      [rows, blocks] = [rows + own, blocks + each.block.size / BLOCK_ROWS];
    }
  };
  take(ROWS.newest, ({ rows }) => rows, BLOCKS.ended);
  const all = sumOf([census]);
  if (all.ended.size + all.judged > 0)
    take(
      ROWS.ended,
      ({ ended, judged }) => [...ended.values()].reduce((sum, { cases }) => sum + cases, judged),
      BLOCKS.ended,
    );
  for (const label of sameFacts === undefined ? labels : [sameFacts, ...labels]) {
    const count = (each: Counted, wanted: (row: number) => boolean): number =>
      each.block.rowsWith(label).reduce((sum, row) => sum + Number(isKnown(each, row) && wanted(row)), 0);
    const among = byAge(blocksWith(index, census, label));
    take(FOR_A_LABEL[label === PINNED ? 'pinned' : 'newest'], (each) => count(each, () => true), among.length, among);
    if (label !== PINNED && label !== DECIDED && bad.length > 0)
      take(
        FOR_A_LABEL.adverse,
        (each) => count(each, (row) => bad.includes(each.outcomes.labels[row]!)),
        among.length,
        among,
      );
  }

  if (best) return chosen;
  const shared = new Map<number, { block: Block; score: number }>();
  const words = query.words.filter(({ telling }) => telling !== 'no').map(({ feature }) => feature);
  for (const feature of [...query.facts.map(({ feature, exactly = feature }) => exactly), ...words]) {
    const found = rareRows(index, census, feature);
    for (const [each, row] of found) {
      if (!isKnown(each, row)) continue;
      const entry = shared.get(each.offset + row) ?? {
        block: each.block,
        score: Number(each.outcomes.labels[row] !== 0),
      };
      entry.score += Math.log(index.size / found.length);
      shared.set(each.offset + row, entry);
    }
  }
  for (const { block } of [...shared.values()].sort((a, b) => b.score - a.score).slice(0, BLOCKS.rare))
    chosen.add(block);
  return chosen;
}

function blocksWith(index: PartitionIndex, census: readonly Counted[], feature: number): Counted[] {
  const { bounds, rows } = whereaboutsOf(index, feature);
  return rows === 0 ? [] : census.filter((_, place) => bounds[2 * place + 1]! > 0);
}

/** None where the feature is common. */
function rareRows(index: PartitionIndex, census: readonly Counted[], feature: number): [Counted, number][] {
  if (whereaboutsOf(index, feature).rows > RARE) return [];
  return blocksWith(index, census, feature)
    .reverse()
    .flatMap((each) => Array.from(each.block.rowsWith(feature), (row): [Counted, number] => [each, row]));
}
