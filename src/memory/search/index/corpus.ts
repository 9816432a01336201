import type { CandidateQuery } from '../../../core/ports/search.js';
import type { Block } from './block.js';
import type { PartitionIndex } from './partition-index.js';

/** A block, whose first row is at position `base` of the corpus. */
export interface Part {
  base: number;
  block: Block;
  /** True if every row is known. */
  whole: boolean;
  /** Which of the query's partitions it is from, that partition's index, and where the block begins in it. */
  partition: number;
  index: PartitionIndex;
  offset: number;
}

export interface CorpusRow {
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

export function newestFirst(a: CorpusRow, b: CorpusRow): number {
  return b.block.at[b.row]! - a.block.at[a.row]! || b.block.tick[b.row]! - a.block.tick[a.row]!;
}

/** False for a block of old rows that a store looked up for this query alone. */
export function isInWorkingSet({ index, offset }: Part): boolean {
  return offset < index.base.size;
}

export function rowKey({ block, row }: CorpusRow): string {
  return block.keyAt(row);
}

/**
 * The partitions of one query, seen as one run of positions. Every statistic is taken over the rows known at
 * `query.until`, so an answer depends on those rows alone: not on the store, on later writes or on erased ones.
 */
export class Corpus {
  readonly parts: Part[] = [];
  readonly size: number = 0;
  /** The first position of the last partition, which is the shared one. */
  readonly sharedFrom: number = 0;
  /** 1 where a row is current and was known in time. */
  readonly known: Uint8Array;
  /** `known`, and the memories that another has replaced: they leave recall, and their outcomes still count. */
  readonly counted: Uint8Array;
  readonly until: number;
  knownRows = 0;
  knownLength = 0;
  private arraysTaken = 0;
  /** By feature: the positions of rows that have it only by a collision. */
  private readonly falseMatches = new Map<number, Set<number>>();

  /** `only` has, for an index that is not searched whole, the blocks that are. */
  constructor(
    indexes: readonly PartitionIndex[],
    query: CandidateQuery,
    only: readonly (ReadonlySet<Block> | undefined)[],
  ) {
    this.until = query.until ?? Number.MAX_VALUE;
    for (const [partition, index] of indexes.entries()) {
      this.sharedFrom = this.size;
      let offset = 0;
      for (const block of index.blocks) {
        if (only[partition]?.has(block) ?? true) {
          this.parts.push({ block, base: this.size, whole: false, partition, index, offset });
          this.size += block.size;
        }
        offset += block.size;
      }
    }
    this.known = this.flags();
    this.counted = this.flags();
    const except = query.except === undefined ? -1 : this.positionOf(query.except);
    for (const part of this.parts) this.admit(part, except, query.until ?? query.now);
    for (const { key, feature } of query.falseMatches ?? [])
      this.falseMatches.set(feature, (this.falseMatches.get(feature) ?? new Set<number>()).add(this.positionOf(key)));
  }

  /** The position of a record's current row, or -1. */
  positionOf(key: string): number {
    for (const { index, block, base, offset } of this.parts) {
      const row = index.positionOf(key) - offset;
      if (row >= 0 && row < block.size) return base + row;
    }
    return -1;
  }

  /** A zeroed number for each position, valid until the next corpus is made. */
  column(): Float32Array {
    return new Float32Array(this.takeBuffer(), 0, this.size).fill(0);
  }

  /** A byte for each position, valid as long: zeroed, or a copy of `source`. */
  flags(source?: Uint8Array): Uint8Array {
    const flags = new Uint8Array(this.takeBuffer(), 0, this.size).fill(0);
    if (source) flags.set(source);
    return flags;
  }

  /** Sets the flags of older rows to 0. */
  clearBefore(flags: Uint8Array, since: number): void {
    for (const { block, base } of this.parts)
      for (let row = 0; row < block.size; row++) if (block.at[row]! < since) flags[base + row] = 0;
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

  /** The rows that have a label and are 1 in `among`, oldest first. */
  rowsWith(label: number, among = this.known): CorpusRow[] {
    const rows: CorpusRow[] = [];
    for (const { base, block, from, to } of this.postings(label))
      for (const row of block.rows.subarray(from, to))
        if (among[base + row] === 1) rows.push({ position: base + row, block, row });
    return rows.sort((a, b) => newestFirst(b, a));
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

  private takeBuffer(): ArrayBuffer {
    const slot = this.arraysTaken++;
    if ((scratch[slot]?.byteLength ?? -1) < this.size * 4) scratch[slot] = new ArrayBuffer(this.size * 5);
    return scratch[slot]!;
  }

  /** Fills `known` and `counted` for one part. */
  private admit(part: Part, except: number, time: number): void {
    const { block, base, index, offset } = part;
    const known = this.known.subarray(base, base + block.size).fill(1);
    let [rows, length] = [block.size, block.totals.length];
    const dismiss = (row: number): void => {
      if (known[row] !== 1) return;
      known[row] = 0;
      rows--;
      length -= block.length[row]!;
    };
    // Negated, since the time of a row that removes its key is NaN.
    if (!(block.totals.latest <= this.until))
      for (let row = 0; row < block.size; row++) if (!(block.at[row]! <= this.until)) dismiss(row);
    // A Buffer finds a byte many times as fast as a loop does.
    const replaced = Buffer.from(index.replaced.buffer, offset, block.size);
    for (let row = replaced.indexOf(1); row !== -1; row = replaced.indexOf(1, row + 1)) dismiss(row);
    dismiss(except - base);
    this.counted.set(known, base);
    for (const [row, at] of block.endings) if (at <= time) dismiss(row);
    part.whole = rows === block.size;
    this.knownRows += rows;
    this.knownLength += length;
  }
}
