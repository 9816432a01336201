import { BLOCK_ROWS, Block, type IndexRow } from './block.js';
import { KeyTable } from './key-table.js';

/** Which rows of a partition a working set is sure to hold, however they ended. */
export interface Bounds {
  /** The most rows that it was chosen to hold. */
  size: number;
  /** Every row with a later time. */
  after: number;
  /** This share of all rows, from the lowest key up. */
  share: number;
  /** About how many rows it lacks. */
  leftOut: number;
}

/**
 * The searchable rows of one partition. A store feeds it in the order of its writes: first the blocks that it has
 * kept, then rows as they come. A later row of a key replaces the earlier one.
 */
export class PartitionIndex {
  readonly blocks: Block[] = [];
  /** 1 at each position whose row a later one has replaced. */
  replaced = new Uint8Array(8);
  size = 0;
  /** Present where it is a working set, and lacks some rows of its partition. */
  bounds?: Bounds;
  /** The index that a store keeps, of which this may be a view. Caches are keyed by it. */
  readonly base: PartitionIndex = this;
  private replacedRows = 0;
  private readonly keys = new KeyTable();
  /** The rows of the last small blocks, which are rebuilt as larger ones while they pile up. */
  private readonly open: (readonly IndexRow[])[] = [];

  constructor(kept: readonly Block[] = []) {
    this.adopt(kept);
  }

  add(rows: readonly IndexRow[]): void {
    if (rows.length === 0) return;
    let merged = rows;
    while ((this.open.at(-1)?.length ?? Number.POSITIVE_INFINITY) <= merged.length) {
      merged = [...this.open.pop()!, ...merged];
      this.blocks.pop();
    }
    const blocks = Block.of(merged);
    // The rows of the blocks that were merged have their positions already.
    let placed = merged.length - rows.length;
    for (const block of blocks) {
      this.place(block.keys.subarray(placed * 4));
      placed = Math.max(0, placed - block.size);
    }
    this.blocks.push(...blocks);
    if (blocks.length === 1 && merged.length < BLOCK_ROWS) this.open.push(merged);
    else this.open.length = 0;
  }

  /** Adds blocks that a store has kept, in their order and before any row. `rows` is how many it will hold in all. */
  adopt(kept: readonly Block[], rows = 0): void {
    this.keys.reserve(rows);
    for (const block of kept) this.place(block.keys);
    this.blocks.push(...kept);
  }

  /** A view for one search, which also has those of the rows that the index lacks. It is valid until the index changes. */
  with(rows: readonly IndexRow[], bounds: Bounds): PartitionIndex {
    const added = rows.filter(({ key }) => this.positionOf(key) < 0);
    const positions = new Map(added.map(({ key }, i) => [key, this.size + i]));
    const replaced = new Uint8Array(this.size + added.length);
    replaced.set(this.replaced.subarray(0, this.size));
    return Object.create(this, {
      bounds: { value: bounds },
      blocks: { value: [...this.blocks, ...Block.of(added)] },
      size: { value: replaced.length },
      replaced: { value: replaced },
      closedBlocks: { value: this.closedBlocks },
      positionOf: { value: (key: string): number => positions.get(key) ?? this.positionOf(key) },
    });
  }

  /** False for a row that a working set may hold only because it has an outcome, and that would skew a rate. */
  isSampled({ at, keys }: Block, row: number): boolean {
    if (!this.bounds || at[row]! > this.bounds.after) return true;
    // A key's first four bytes, in the order in which they are written.
    const word = keys[row * 4]!;
    const start = (word << 24) | ((word & 0xff00) << 8) | ((word >>> 8) & 0xff00) | (word >>> 24);
    return start >>> 0 < this.bounds.share * 2 ** 32;
  }

  get currentRows(): number {
    return this.size - this.replacedRows;
  }

  /** So many of the first blocks will never be merged again. */
  get closedBlocks(): number {
    return this.blocks.length - this.open.length;
  }

  positionOf(key: string): number {
    return this.keys.positionOf(key);
  }

  /** True once most rows are replaced ones, when the store should build the index afresh. */
  get wasteful(): boolean {
    return this.replacedRows > BLOCK_ROWS && this.replacedRows * 2 > this.size;
  }

  /** About how much memory the index takes, for a store's cache of indexes. */
  get bytes(): number {
    const open = this.open.reduce((sum, rows) => sum + rows.length, 0);
    return this.blocks.reduce((sum, block) => sum + block.byteLength + 1500, 1000 + this.size * 40 + open * 800);
  }

  private place(keys: Uint32Array): void {
    this.size += keys.length / 4;
    if (this.size > this.replaced.length) {
      const grown = new Uint8Array(this.size * 2);
      grown.set(this.replaced);
      this.replaced = grown;
    }
    this.keys.append(keys, (position) => {
      this.replaced[position] = 1;
      this.replacedRows++;
    });
  }
}
