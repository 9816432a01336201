/** The highest mark of each hash so far. A busy terminal's cases would make a `Map` the slowest part of a run. */
export class Seen {
  private keys = new Uint32Array(0);
  private marks = new Uint8Array(0);
  private mask = 0;

  /** Forgets all, and makes room for so many hashes. */
  reset(hashes: number): void {
    const size = 2 ** Math.ceil(Math.log2(hashes * 2 + 2));
    if (size > this.keys.length) [this.keys, this.marks] = [new Uint32Array(size), new Uint8Array(size)];
    else this.marks.fill(0, 0, size);
    this.mask = size - 1;
  }

  /** Returns the mark that it had before, or 0. */
  raise(hash: number, mark: number): number {
    const { keys, marks, mask } = this;
    let slot = (Math.imul(hash, 0x9e3779b1) >>> 8) & mask;
    while (marks[slot] !== 0 && keys[slot] !== hash) slot = (slot + 1) & mask;
    const before = marks[slot]!;
    keys[slot] = hash;
    if (mark > before) marks[slot] = mark;
    return before;
  }
}
