import { bitsSet } from '../index/bits.js';

export const SKETCH_WORDS = 4;
/** A longer text is sampled by its lowest hashes, which two like texts mostly share. */
const SAMPLED = 24;
const NEAR = 0.75;

/** A set of words as 128 bits, so that near-duplicates can be told without reading either memory. */
export function sketchOf(features: readonly number[]): number[] {
  const sketch = new Array<number>(SKETCH_WORDS).fill(0);
  const sample = features.length > SAMPLED ? Uint32Array.from(new Set(features)).sort().subarray(0, SAMPLED) : features;
  for (const feature of sample) {
    const bit = Math.imul(feature, 0x9e3779b1) >>> 25;
    sketch[bit >> 5]! |= 1 << bit;
  }
  return sketch;
}

/** Whether two rows have most of their words in common. */
export function sketchesNear(a: Int32Array, rowA: number, b: Int32Array, rowB: number): boolean {
  let differing = 0;
  for (let i = 0; i < SKETCH_WORDS; i++) differing |= a[rowA * SKETCH_WORDS + i]! ^ b[rowB * SKETCH_WORDS + i]!;
  // Most pairs differ in more bits than even two full sketches may.
  if (bitsSet(differing) > SAMPLED / NEAR - SAMPLED) return false;
  let shared = 0;
  let either = 0;
  for (let i = 0; i < SKETCH_WORDS; i++) {
    const x = a[rowA * SKETCH_WORDS + i]!;
    const y = b[rowB * SKETCH_WORDS + i]!;
    shared += bitsSet(x & y);
    either += bitsSet(x | y);
  }
  return shared >= either * NEAR;
}
