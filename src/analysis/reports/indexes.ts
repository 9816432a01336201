import { type Found, NO_SEARCH, type Reading } from '../../core/ports/search.js';
import type { Runtime } from '../../core/runtime.js';
import type { Block } from '../../memory/search/index/block.js';
import type { PartitionIndex } from '../../memory/search/index/partition-index.js';

export interface Hit {
  block: Block;
  row: number;
}

/** What `read` makes of the whole indexes of some partitions. Nothing in an outage, when only a part could be read. */
export async function readIndexes<T>(
  { store, now }: Runtime,
  partitions: string[],
  read: (indexes: readonly PartitionIndex[]) => T,
): Promise<T | undefined> {
  const ranker = (indexes: readonly PartitionIndex[]): Found => {
    const all: Reading & { value: T } = { keys: [], overAll: true, value: read(indexes) };
    return { candidates: [], readings: { all } };
  };
  const found = await store.candidates({ ...NO_SEARCH, partitions, now: now(), whole: true, ranker });
  return (found.readings?.all as { value: T } | undefined)?.value;
}

/** Each block of an index, with which of its rows are neither replaced nor erased. */
export function currentRows(index: PartitionIndex): { block: Block; has(row: number): boolean }[] {
  let end = 0;
  return index.blocks.map((block) => {
    const offset = end;
    end += block.size;
    return { block, has: (row: number): boolean => index.replaced[offset + row] === 0 && !Number.isNaN(block.at[row]) };
  });
}

export function newestFirst<T extends Hit>(hits: T[]): T[] {
  return hits.sort((a, b) => b.block.at[b.row]! - a.block.at[a.row]! || b.block.tick[b.row]! - a.block.tick[a.row]!);
}
