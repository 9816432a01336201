import type { CandidateQuery } from '../../core/ports/search.js';
import { BLOCK_ROWS } from '../../memory/search/index/block.js';
import { PartitionIndex } from '../../memory/search/index/partition-index.js';
import { FIRST_CATEGORY } from '../../memory/search/text/features.js';
import { CACHE_BYTES, IndexCache } from '../index-cache.js';
import { isTextQuery, loadWorkingSet, WORKING_SET } from '../working-set.js';
import {
  blocksAfter,
  blockTotals,
  hasMoreRows,
  partitionGeneration,
  rebuildStaleBlocks,
  rowsAfter,
} from './block-table.js';
import type { Connection, Using } from './connection.js';
import { countEntries, lookUp } from './entry-table.js';
import { isLocked } from './failure.js';
import { dueTurn } from './local-file.js';

const BLOCKS_AT_ONCE = 16;

interface IndexAtSeq {
  index: PartitionIndex;
  /** The last write that the index has. */
  seq: number;
  generation?: number;
}

/** Brings a partition's index up to date from the file, when it is asked for. */
export class LocalIndexes extends IndexCache<IndexAtSeq> {
  constructor(private readonly using: Using) {
    super();
  }

  /** Text is searched in all of a partition's blocks, which ranks it exactly. Cases are searched in a working set. */
  async indexOf(partition: string, query: CandidateQuery): Promise<IndexAtSeq> {
    const [all, held] = [`${partition} all`, this.held.get(partition)?.index];
    const wantsAll =
      isTextQuery(query) &&
      (this.held.has(all) || (!(held && !held.bounds) && (await this.using((file) => isLargeText(file, partition)))));
    const name = wantsAll ? all : partition;
    return this.inTurn(name, () => this.read(name, partition, wantsAll));
  }

  private async read(name: string, partition: string, isAll: boolean): Promise<IndexAtSeq> {
    const known = this.held.get(name);
    const fits = isAll || (known?.index.currentRows ?? 0) <= WORKING_SET.rows;
    // Far behind, the blocks that others have made are the quicker way.
    let followed = known && fits && (await this.using((file) => follow(file, partition, known, 1)));
    while (!followed) {
      const loaded = await this.load(partition, isAll);
      followed = await this.using((file) => follow(file, partition, loaded, Infinity));
    }
    // Indexing many rows and ranking them would together hold the event loop for too long.
    if (followed !== known) await dueTurn();
    if (!followed.index.wasteful) return followed === known ? known : this.hold(name, followed);
    this.held.delete(name);
    await this.using((file) => {
      try {
        file.transaction(() => rebuildStaleBlocks(file, partition));
      } catch (error) {
        // A read waits for no writer. The next one tries again.
        if (!isLocked(error)) throw error;
      }
    });
    return followed;
  }

  /** What is in blocks: all of it, or a working set. */
  private async load(partition: string, isAll: boolean): Promise<IndexAtSeq> {
    const { using } = this;
    const generation = await using((file) => partitionGeneration(file, partition));
    const totals = await using((file) => blockTotals(file, partition));
    if (!isAll && (await using((file) => hasMoreRows(file, partition, WORKING_SET.rows)))) {
      // The newest rows have no entries yet. Taken for small, the index would outgrow its size and reload on every call.
      const total = Math.max(await countEntries(using, partition), WORKING_SET.rows + 1);
      const index = await loadWorkingSet(WORKING_SET.rows, total, (lookup) => lookUp(using, partition, lookup));
      return { index, seq: totals.seq, generation };
    }
    const index = new PartitionIndex();
    for (let seq = 0; ; ) {
      const slice = await using((file) => blocksAfter(file, partition, seq, BLOCKS_AT_ONCE));
      index.adopt(slice.blocks, totals.rows);
      seq = slice.seq;
      if (slice.blocks.length < BLOCKS_AT_ONCE) return { index, seq, generation };
    }
  }
}

/**
 * Adds the later writes to an index. Undefined where they fill more than `pages`, or a record has left the partition.
 */
function follow(file: Connection, partition: string, known: IndexAtSeq, pages: number): IndexAtSeq | undefined {
  for (let [followed, page] = [known, 0]; page < pages; page++) {
    const rows = rowsAfter(file, partition, followed.seq);
    if (partitionGeneration(file, partition) !== known.generation) break;
    known.index.add(rows);
    if (rows.length > 0) followed = { ...known, seq: rows.at(-1)?.seq ?? 0 };
    if (rows.length < BLOCK_ROWS) return followed;
  }
  return undefined;
}

/** A partition of cases whose blocks outgrow the cache is not loaded for one request without facts. */
function isLargeText(file: Connection, partition: string): boolean {
  if (!hasMoreRows(file, partition, WORKING_SET.rows)) return false;
  const { bytes, seq } = blockTotals(file, partition);
  if (bytes <= CACHE_BYTES / 2) return true;
  const [newest] = blocksAfter(file, partition, seq - 1, 1).blocks;
  return !newest || newest.rows.length - (newest.starts[newest.seek(FIRST_CATEGORY)] ?? 0) < newest.size;
}
