import { LRUCache } from 'lru-cache';
import { BLOCK_ROWS } from '../../search/index/block.js';
import { PartitionIndex } from '../../search/index/partition-index.js';
import { loadBlocks, rebuildStaleBlocks, rowsAfter } from './block-table.js';
import type { Connection } from './connection.js';

const MOST_BYTES = 512 * 2 ** 20;
const MOST_PARTITIONS = 4096;

interface Followed {
  index: PartitionIndex;
  /** The last write that the index has. */
  seq: number;
  generation: number;
}

/** The indexes of the partitions that this process has searched lately, each brought up to date when it is asked for. */
export class IndexCache {
  private readonly followed = new LRUCache<string, Followed>({ max: MOST_PARTITIONS, maxSize: MOST_BYTES });

  constructor(private readonly connection: Connection) {}

  indexOf(partition: string): PartitionIndex {
    const known = this.followed.get(partition);
    if (known) {
      const { generation, rows } = rowsAfter(this.connection, partition, known.seq);
      if (generation === known.generation && rows.length === 0) return known.index;
      // Far behind, the blocks that others have sealed are the quicker way.
      if (generation === known.generation && rows.length < BLOCK_ROWS) {
        known.index.add(rows);
        return this.hold(partition, { ...known, seq: rows.at(-1)?.seq ?? known.seq });
      }
    }
    return this.hold(partition, this.load(partition));
  }

  private load(partition: string): Followed {
    // Read first: a change of generation during the load then costs another load, and never a stale index.
    const { generation } = rowsAfter(this.connection, partition, 0, 0);
    let { blocks, seq } = loadBlocks(this.connection, partition);
    const index = new PartitionIndex(blocks);
    for (;;) {
      const { rows } = rowsAfter(this.connection, partition, seq);
      index.add(rows);
      seq = rows.at(-1)?.seq ?? seq;
      if (rows.length < BLOCK_ROWS) return { index, seq, generation };
    }
  }

  private hold(partition: string, followed: Followed): PartitionIndex {
    if (followed.index.wasteful) {
      this.followed.delete(partition);
      this.connection.transaction(() => rebuildStaleBlocks(this.connection, partition));
    } else {
      // A partition past the whole budget still stays, or every recall would load it again.
      this.followed.set(partition, followed, { size: Math.min(followed.index.bytes, MOST_BYTES * 0.9) | 0 });
    }
    return followed.index;
  }
}
