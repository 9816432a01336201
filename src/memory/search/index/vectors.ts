import type { EntryVector } from '../../../core/records/record.js';
import { featureHash } from '../text/features.js';
import { viewAllocator } from './bits.js';

const HEADER_BYTES = 12;
const LARGEST_BYTE = 127;

/** Vectors compare only within a space: one embedder, and one number of dimensions. */
export function spaceOf(embedderId: string, dimensions: number): number {
  return featureHash('space', `${embedderId}\0${dimensions}`);
}

/** A copy of length 1; all zeros stay zeros. */
export function unitVector(vector: ArrayLike<number>): Float32Array {
  const unit = Float32Array.from(vector);
  let squares = 0;
  for (const value of unit) squares += value * value;
  const length = Math.sqrt(squares) || 1;
  for (let i = 0; i < unit.length; i++) unit[i]! /= length;
  return unit;
}

/** Quantises a vector to one byte for each dimension, for an error in the cosine of about 0.001. */
export function packVector(embedderId: string, vector: ArrayLike<number>): EntryVector {
  const unit = unitVector(vector);
  const scale = Math.fround(unit.reduce((most, value) => Math.max(most, Math.abs(value)), 0) / LARGEST_BYTE);
  const bytes = new Int8Array(unit.length);
  for (let i = 0; i < unit.length; i++) bytes[i] = Math.round(unit[i]! / scale);
  return { space: spaceOf(embedderId, unit.length), scale, bytes: Buffer.from(bytes.buffer).toString('base64') };
}

export function dimensionsOf({ bytes }: EntryVector): number {
  return Buffer.byteLength(bytes, 'base64');
}

/** Sets one bit for each positive value. Vectors that point the same way differ in few of them. */
export function writeSigns(values: ArrayLike<number>, signs: Int32Array, offset: number): void {
  for (let i = 0; i < values.length; i++) signs[offset + (i >> 5)]! |= Number(values[i]! > 0) << i;
}

/** The vectors of a block's rows, all of one space, as views of one buffer. */
export class Vectors {
  readonly space: number;
  readonly dimensions: number;
  /** How many of `signs` a row has. */
  readonly words: number;
  /** 0 in a row that has no vector. */
  readonly scales: Float32Array;
  readonly signs: Int32Array;
  readonly values: Int8Array;

  constructor(readonly buffer: ArrayBuffer) {
    const [space = 0, dimensions = 0, size = 0] = new Uint32Array(buffer, 0, 3);
    const next = viewAllocator(buffer, HEADER_BYTES);
    this.space = space;
    this.dimensions = dimensions;
    this.words = Math.ceil(dimensions / 32);
    this.scales = next(Float32Array, size);
    this.signs = next(Int32Array, size * this.words);
    this.values = next(Int8Array, size * dimensions);
  }

  static bytesPerRow(dimensions: number): number {
    return 4 + Math.ceil(dimensions / 32) * 4 + dimensions;
  }

  static of(rows: readonly (EntryVector | undefined)[]): Vectors | undefined {
    const first = rows.find(Boolean);
    if (!first) return undefined;
    const dimensions = dimensionsOf(first);
    const buffer = new ArrayBuffer(HEADER_BYTES + rows.length * Vectors.bytesPerRow(dimensions));
    new Uint32Array(buffer, 0, 3).set([first.space, dimensions, rows.length]);
    const vectors = new Vectors(buffer);
    const bytes = Buffer.from(buffer, vectors.values.byteOffset);
    rows.forEach((vector, row) => {
      if (!vector) return;
      vectors.scales[row] = vector.scale;
      bytes.write(vector.bytes, row * dimensions, dimensions, 'base64');
      writeSigns(vectors.values.subarray(row * dimensions, (row + 1) * dimensions), vectors.signs, row * vectors.words);
    });
    return vectors;
  }

  at(row: number): EntryVector | undefined {
    const { space, dimensions, values } = this;
    const bytes = Buffer.from(this.buffer, values.byteOffset + row * dimensions, dimensions).toString('base64');
    return this.scales[row] === 0 ? undefined : { space, scale: this.scales[row]!, bytes };
  }

  cosine(row: number, unit: Float32Array): number {
    const { values, dimensions } = this;
    const start = row * dimensions;
    let even = 0;
    let odd = 0;
    let i = 0;
    for (; i + 1 < dimensions; i += 2) {
      even += values[start + i]! * unit[i]!;
      odd += values[start + i + 1]! * unit[i + 1]!;
    }
    if (i < dimensions) even += values[start + i]! * unit[i]!;
    return (even + odd) * this.scales[row]!;
  }
}
