import { BLOCK_ROWS } from '../../search/index/block.js';
import { PartitionIndex } from '../../search/index/partition-index.js';
import { IndexCache } from '../index-cache.js';
import { loadBlocks, rebuildStaleBlocks, rowsAfter } from './block-table.js';
import type { Connection } from './connection.js';
import { isLocked } from './failure.js';

interface Followed {
  index: PartitionIndex;
  /** The last write that the index has. */
  seq: number;
  generation: number;
}

/** Brings a partition's index up to date from the file, when it is asked for. */
export class Indexes {
  private readonly cache = new IndexCache<Followed>();

  constructor(private readonly connection: Connection) {}

  indexOf(partition: string): Followed {
    const known = this.cache.held.get(partition);
    if (known) {
      const { generation, rows } = rowsAfter(this.connection, partition, known.seq);
      if (generation === known.generation && rows.length === 0) return known;
      // Far behind, the blocks that others have made are the quicker way.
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

  private hold(partition: string, followed: Followed): Followed {
    if (!followed.index.wasteful) return this.cache.hold(partition, followed);
    this.cache.held.delete(partition);
    try {
      this.connection.transaction(() => rebuildStaleBlocks(this.connection, partition));
    } catch (error) {
      // A read waits for no writer. The next one tries again.
      if (!isLocked(error)) throw error;
    }
    return followed;
  }
}
