import type { Block } from './block.js';
import type { PartitionIndex } from './partition-index.js';

/** A block in which rows have come to count (1) or have ceased to (-1). */
export interface Moved {
  block: Block;
  signs: Int8Array;
}

/** Follows which rows of an index are current and known in time, as the index grows and the time moves either way. */
export class CountedRows {
  private counted = new Uint8Array(0);
  private size = 0;
  private replacements = 0;
  private until = Number.NEGATIVE_INFINITY;

  constructor(private readonly index: PartitionIndex) {}

  has(position: number): boolean {
    return this.counted[position] === 1;
  }

  moveTo(until: number): Moved[] {
    const { index } = this;
    if (index.size === this.size && until === this.until) return [];
    if (this.counted.length < index.size) {
      const grown = new Uint8Array(index.size * 2);
      grown.set(this.counted);
      this.counted = grown;
    }
    const replaced = index.replacements.slice(this.replacements).sort((a, b) => b - a);
    const [from, to] = [Math.min(until, this.until), Math.max(until, this.until)];
    const moved: Moved[] = [];
    let base = 0;
    for (const block of index.blocks) {
      const end = base + block.size;
      let changed = end > this.size || (from < to && !(block.totals.latest <= from || block.totals.earliest > to));
      for (; (replaced.at(-1) ?? end) < end; replaced.pop()) changed = true;
      const signs = changed && this.recount(block, base, until);
      if (signs) moved.push({ block, signs });
      base = end;
    }
    [this.size, this.replacements, this.until] = [index.size, index.replacements.length, until];
    return moved;
  }

  private recount({ at, size }: Block, base: number, until: number): Int8Array | undefined {
    const { counted, index } = this;
    let signs: Int8Array | undefined;
    for (let row = 0; row < size; row++) {
      const counts = Number(index.replaced[base + row] === 0 && at[row]! <= until);
      if (counts === counted[base + row]) continue;
      signs ??= new Int8Array(size);
      signs[row] = counts * 2 - 1;
      counted[base + row] = counts;
    }
    return signs;
  }
}
