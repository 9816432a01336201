import { mean } from 'd3-array';
import type { SparseRow } from './ridge.js';
import { fromBase64, type Traits, toBase64 } from './traits.js';

/** With its weights for one tier, this many terms fit a Firestore document. */
const MOST_TERMS = 40_000;
/** The weight of the size features, where a prompt's word vector has length 1. */
const SIZE_WEIGHT = 0.3;

export interface PackedVocabulary {
  terms: string;
  rarity: string;
  sizes: number[];
  meaning?: { by: string; dimensions: number };
}

function hashes({ terms }: { terms: string }): Uint32Array {
  return new Uint32Array(fromBase64(terms));
}

/** Turns traits into rows: tf-idf terms, then sizes, then the embedding. */
export class Vectorizer {
  readonly width: number;
  private readonly columns: Map<number, number>;
  private readonly rarity: Float32Array;

  constructor(readonly packed: PackedVocabulary) {
    this.columns = new Map(Array.from(hashes(packed), (term, column) => [term, column]));
    this.rarity = new Float32Array(fromBase64(packed.rarity));
    this.width = this.columns.size + packed.sizes.length + (packed.meaning?.dimensions ?? 0);
  }

  /** Of the terms that two prompts or more have. The embedding counts once nearly every prompt has one. */
  static of(prompts: readonly Traits[], embedderId?: string): Vectorizer {
    const counts = new Map<number, number>();
    for (const prompt of prompts) for (const term of hashes(prompt)) counts.set(term, (counts.get(term) ?? 0) + 1);
    const common = [...counts]
      .filter(([, count]) => count > 1)
      .sort((a, b) => b[1] - a[1])
      .slice(0, MOST_TERMS);
    const embedded = prompts.flatMap(({ meaning }) => (meaning && meaning.by === embedderId ? meaning : []));
    const meaning = embedded.length >= 0.9 * prompts.length ? embedded[0] : undefined;
    return new Vectorizer({
      terms: toBase64(Uint32Array.from(common, ([term]) => term)),
      rarity: toBase64(Float32Array.from(common, ([, count]) => 1 + Math.log(prompts.length / count))),
      sizes: prompts[0]?.sizes.map((_, i) => mean(prompts, ({ sizes }) => sizes[i]) ?? 0) ?? [],
      meaning: meaning && { by: meaning.by, dimensions: Buffer.byteLength(meaning.bytes, 'base64') },
    });
  }

  /** False where the weights need an embedding that these traits lack. */
  reads({ meaning }: Traits): boolean {
    const wanted = this.packed.meaning;
    return !wanted || (wanted.by === meaning?.by && wanted.dimensions === Buffer.byteLength(meaning.bytes, 'base64'));
  }

  rowOf(traits: Traits): SparseRow {
    const columns: number[] = [];
    let squares = 0;
    for (const term of hashes(traits)) {
      const column = this.columns.get(term);
      if (column === undefined) continue;
      columns.push(column);
      squares += this.rarity[column]! ** 2;
    }
    const values = columns.map((column) => this.rarity[column]! / Math.sqrt(squares));
    const { scale = 0, bytes = '' } = (this.packed.meaning && this.reads(traits) && traits.meaning) || {};
    const dense = [
      ...traits.sizes.map((size, i) => SIZE_WEIGHT * (size - this.packed.sizes[i]!)),
      ...Array.from(new Int8Array(fromBase64(bytes)), (byte) => byte * scale),
    ];
    return {
      columns: Int32Array.from(columns.concat(dense.map((_, i) => this.columns.size + i))),
      values: Float32Array.from(values.concat(dense)),
    };
  }
}
