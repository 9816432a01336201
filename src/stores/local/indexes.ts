import { BLOCK_ROWS } from '../../memory/search/index/block.js';
import { PartitionIndex } from '../../memory/search/index/partition-index.js';
import { IndexCache } from '../index-cache.js';
import { blocksAfter, rebuildStaleBlocks, rowsAfter, rowsInBlocks } from './block-table.js';
import type { Connection } from './connection.js';
import { isLocked } from './failure.js';

const BLOCKS_AT_ONCE = 16;

interface Followed {
  index: PartitionIndex;
  /** The last write that the index has. */
  seq: number;
  generation: number;
}

/** Brings a partition's index up to date from the file, when it is asked for. */
export class Indexes {
  private readonly cache = new IndexCache<Followed>();

  private readonly loading = new Map<string, Followed>();

  constructor(private readonly connection: Connection) {}

  /** Nothing while a large index is still being loaded, a slice at each call, so that the event loop can turn between. */
  indexOf(partition: string): Followed | undefined {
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
    this.cache.held.delete(partition);
    const loaded = this.load(partition);
    return loaded && this.hold(partition, loaded);
  }

  private load(partition: string): Followed | undefined {
    const { connection } = this;
    const { generation } = rowsAfter(connection, partition, 0, 0);
    // Where a record has left the partition since the first slice, the load starts again.
    const begun = this.loading.get(partition);
    const { index, seq: from } = begun?.generation === generation ? begun : { index: new PartitionIndex(), seq: 0 };
    let { blocks, seq } = blocksAfter(connection, partition, from, BLOCKS_AT_ONCE);
    const hasMore = blocks.length === BLOCKS_AT_ONCE;
    index.adopt(blocks, hasMore && from === 0 ? rowsInBlocks(connection, partition) + BLOCK_ROWS : 0);
    this.loading.delete(partition);
    if (hasMore) {
      this.loading.set(partition, { index, seq, generation });
      return undefined;
    }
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
