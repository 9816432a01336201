/**
 * The latest position of each 128-bit key. A `Map` of strings would cost a new process more time and memory than the
 * whole rest of a large index.
 */
export class KeyTable {
  /** A position plus one; 0 is an empty slot. */
  private slots = new Int32Array(16);
  private keys = new Uint32Array(32);
  private size = 0;

  /** Gives the keys the next positions, and calls `replaced` with each position that one of them had before. */
  append(keys: Uint32Array, replaced: (position: number) => void): void {
    const from = this.size;
    const to = from + keys.length / 4;
    this.reserve(to);
    this.keys.set(keys, from * 4);
    this.size = to;
    for (let position = from; position < to; position++) {
      const slot = this.findSlot(this.keys, position * 4);
      if (this.slots[slot] !== 0) replaced(this.slots[slot]! - 1);
      this.slots[slot] = position + 1;
    }
  }

  /** Makes room for so many positions in all. */
  reserve(positions: number): void {
    if (positions * 2 > this.slots.length) this.grow(positions);
  }

  /** -1 for a key that was never added. */
  positionOf(key: string): number {
    const words = new Uint32Array(4);
    Buffer.from(words.buffer).write(key, 'hex');
    return this.slots[this.findSlot(words, 0)]! - 1;
  }

  private findSlot(words: Uint32Array, at: number): number {
    const { slots, keys } = this;
    const mask = slots.length - 1;
    for (let slot = words[at]! & mask; ; slot = (slot + 1) & mask) {
      const k = (slots[slot]! - 1) * 4;
      if (k < 0) return slot;
      const same = keys[k] === words[at] && keys[k + 1] === words[at + 1];
      if (same && keys[k + 2] === words[at + 2] && keys[k + 3] === words[at + 3]) return slot;
    }
  }

  private grow(positions: number): void {
    const { slots, keys } = this;
    this.slots = new Int32Array(2 ** Math.ceil(Math.log2(positions * 2)));
    this.keys = new Uint32Array(this.slots.length * 2);
    this.keys.set(keys);
    for (const taken of slots) if (taken !== 0) this.slots[this.findSlot(keys, (taken - 1) * 4)] = taken;
  }
}
