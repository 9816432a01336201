import { LRUCache } from 'lru-cache';
import type { PartitionIndex } from './partition-index.js';

const MOST_BYTES = 16 * 2 ** 20;

/** Where one feature's postings lie, block by block. */
export interface PostingRanges {
  /** For the block at place p, its postings are those from `bounds[2p]` to `bounds[2p + 1]`. */
  bounds: Uint32Array;
  /** Replaced rows included. */
  rows: number;
}

const kept = new WeakMap<PartitionIndex, LRUCache<number, PostingRanges & { closed: number; closedRows: number }>>();

/** A block never changes, so a feature that was asked for before is looked up only in the blocks since. */
export function postingRanges(index: PartitionIndex, feature: number): PostingRanges {
  const cache = kept.get(index) ?? new LRUCache({ maxSize: MOST_BYTES });
  kept.set(index, cache);
  const { blocks, closedBlocks } = index;
  let known = cache.get(feature);
  if (!known || known.bounds.length < 2 * blocks.length) {
    const bounds = new Uint32Array(2 * blocks.length + 64);
    bounds.set(known?.bounds ?? []);
    known = { closed: 0, closedRows: 0, rows: 0, ...known, bounds };
    cache.set(feature, known, { size: bounds.byteLength + 300 });
  }
  known.rows = known.closedRows;
  for (let place = known.closed; place < blocks.length; place++) {
    const block = blocks[place]!;
    const i = block.seek(feature);
    const has = block.features[i] === feature;
    const [from, to] = [has ? block.starts[i]! : 0, has ? block.starts[i + 1]! : 0];
    known.bounds[2 * place] = from;
    known.bounds[2 * place + 1] = to;
    known.rows += to - from;
    if (place < closedBlocks) known.closedRows = known.rows;
  }
  known.closed = closedBlocks;
  return known;
}
