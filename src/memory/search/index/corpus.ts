import type { CandidateQuery } from '../../../core/ports/search.js';
import type { Block } from './block.js';
import type { PartitionIndex } from './partition-index.js';

/** A block, whose first row is at position `base` of the corpus. */
export interface Part {
  base: number;
  block: Block;
  /** True if every row is known. */
  whole: boolean;
  /** Which of the query's partitions it is from, and that partition's index. */
  partition: number;
  index: PartitionIndex;
  /** True for a block of old rows that a store looked up for this query alone. */
  isExtra: boolean;
}

export interface Row {
  position: number;
  block: Block;
  row: number;
}

/** The postings of one feature in one block. A posting's position in the corpus is `base + rows[i]`. */
export interface Postings extends Pick<Part, 'base' | 'block' | 'whole'> {
  from: number;
  to: number;
}

// A search is synchronous, so all searches can share their working arrays.
const scratch: ArrayBuffer[] = [];
let neverWritten = new ArrayBuffer(0);

/**
 * The partitions of one query, seen as one run of positions. Every statistic is taken over the rows known at
 * `query.until`, so an answer depends on those rows alone: not on the store, on later writes or on erased ones.
 */
export class Corpus {
  readonly size: number;
  readonly parts: Part[] = [];
  /** 1 where a row is current and was known in time. */
  readonly known: Uint8Array;
  /** `known`, and the memories that another has replaced: they leave recall, and their outcomes still count. */
  readonly counted: Uint8Array;
  readonly until: number;
  /** The first position of the last partition, which is the shared one. */
  readonly sharedFrom: number;
  /** Stands for these partitions, as a key under which to keep what is learned from them. */
  readonly home: object;
  knownRows = 0;
  knownLength = 0;
  private taken = 0;

  /** By feature: the positions of rows that have it only by a collision. */
  private readonly falseMatches = new Map<number, Set<number>>();
  /** Where each part begins in its own index. */
  private readonly offsets: number[] = [];

  /** `only` has, for an index that is not searched whole, the blocks that are. */
  constructor(
    indexes: readonly PartitionIndex[],
    query: Pick<CandidateQuery, 'until' | 'except' | 'falseMatches' | 'now'>,
    only: readonly (ReadonlySet<Block> | undefined)[] = [],
  ) {
    const sizeOf = (blocks: ReadonlySet<Block>): number => [...blocks].reduce((sum, { size }) => sum + size, 0);
    const sizes = indexes.map((index, i) => (only[i] ? sizeOf(only[i]) : index.size));
    this.size = sizes.reduce((sum, size) => sum + size, 0);
    this.sharedFrom = this.size - (sizes.at(-1) ?? 0);
    this.until = query.until ?? Number.MAX_VALUE;
    this.home = indexes.find((index) => index.blocks.some(({ outcomes }) => outcomes.at.length > 0))?.base ?? this;
    this.known = this.flags();
    this.counted = this.flags();
    let base = 0;
    for (const [partition, index] of indexes.entries()) {
      const except = query.except === undefined ? -1 : index.positionOf(query.except);
      let end = 0;
      for (const block of index.blocks) {
        const offset = end;
        end += block.size;
        if (only[partition]?.has(block) === false) continue;
        const before = this.knownRows;
        this.admit(block, base);
        // A Buffer finds a byte many times as fast as a loop does.
        const replaced = index.replacedRows > 0 && Buffer.from(index.replaced.buffer, offset, block.size);
        for (let row = replaced ? replaced.indexOf(1) : -1; replaced && row !== -1; row = replaced.indexOf(1, row + 1))
          this.dismiss(block, base, row);
        if (except >= offset && except < end) this.dismiss(block, base, except - offset);
        this.counted.set(this.known.subarray(base, base + block.size), base);
        this.dismissEnded(block, base, query.until ?? query.now);
        const whole = this.knownRows - before === block.size;
        this.parts.push({ block, base, whole, partition, index, isExtra: offset >= index.base.size });
        this.offsets.push(offset);
        base += block.size;
      }
    }
    for (const { key, feature } of query.falseMatches ?? [])
      this.falseMatches.set(feature, (this.falseMatches.get(feature) ?? new Set<number>()).add(this.positionOf(key)));
  }

  /** The position of a record's current row, or -1. */
  positionOf(key: string): number {
    for (const [i, { index, block, base }] of this.parts.entries()) {
      const row = index.positionOf(key) - this.offsets[i]!;
      if (row >= 0 && row < block.size) return base + row;
    }
    return -1;
  }

  /** A zeroed number for each position, valid until the next corpus is made. */
  column(): Float32Array {
    return new Float32Array(this.take(), 0, this.size).fill(0);
  }

  /** For a signal that no row has. It costs nothing, and must not be written to. */
  zeros<T>(type: new (buffer: ArrayBuffer, offset: number, length: number) => T): T {
    if (neverWritten.byteLength < this.size * 4) neverWritten = new ArrayBuffer(this.size * 5);
    return new type(neverWritten, 0, this.size);
  }

  integers(): Uint32Array {
    return new Uint32Array(this.take(), 0, this.size).fill(0);
  }

  flags(): Uint8Array {
    return new Uint8Array(this.take(), 0, this.size).fill(0);
  }

  postings(feature: number): Postings[] {
    const found: Postings[] = [];
    const skipped = this.falseMatches.get(feature);
    for (const { block, base, whole } of this.parts) {
      const i = block.seek(feature);
      if (i === block.features.length || block.features[i] !== feature) continue;
      let from = block.starts[i]!;
      const to = block.starts[i + 1]!;
      for (let posting = from; skipped && posting < to; posting++) {
        if (!skipped.has(base + block.rows[posting]!)) continue;
        if (posting > from) found.push({ base, block, whole, from, to: posting });
        from = posting + 1;
      }
      if (from < to) found.push({ base, block, whole, from, to });
    }
    return found;
  }

  /** How many of the postings belong to known rows. */
  frequency(postings: readonly Postings[]): number {
    const { known } = this;
    let count = 0;
    for (const { base, block, whole, from, to } of postings) {
      const { rows } = block;
      if (whole) count += to - from;
      else for (let i = from; i < to; i++) count += known[base + rows[i]!]!;
    }
    return count;
  }

  private take(): ArrayBuffer {
    const slot = this.taken++;
    if ((scratch[slot]?.byteLength ?? -1) < this.size * 4) scratch[slot] = new ArrayBuffer(this.size * 5);
    return scratch[slot]!;
  }

  private admit(block: Block, base: number): void {
    const { known, until } = this;
    const { at, length, size, totals } = block;
    if (totals.latest <= until) {
      known.fill(1, base, base + size);
      this.knownRows += size;
      this.knownLength += totals.length;
      return;
    }
    for (let row = 0; row < size; row++) {
      if (!(at[row]! <= until)) continue;
      known[base + row] = 1;
      this.knownRows++;
      this.knownLength += length[row]!;
    }
  }

  /** Takes out the memories that another had replaced by then. */
  private dismissEnded(block: Block, base: number, time: number): void {
    for (const [row, at] of block.endings) if (at <= time) this.dismiss(block, base, row);
  }

  private dismiss(block: Block, base: number, row: number): void {
    if (this.known[base + row] === 0) return;
    this.known[base + row] = 0;
    this.knownRows--;
    this.knownLength -= block.length[row]!;
  }
}
