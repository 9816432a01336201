import type { CandidateQuery } from '../../../core/ports/search.js';
import { bitsSet } from '../index/bits.js';
import type { Corpus } from '../index/corpus.js';
import { type Vectors, writeSigns } from '../index/vectors.js';

type QueryEmbedding = NonNullable<CandidateQuery['meaning']>;

/** So many rows, picked by the signs of their vectors, get an exact cosine. */
const EXACTLY_SCORED = 400;

/**
 * The cosine of the allowed rows that are nearest to the request, rescaled so that the embedder's baseline is 0.
 * `also` are positions that other signals favour: they are scored too, so that a keyword hit is judged on all signals.
 */
export function meaningSignal(
  corpus: Corpus,
  { space, vector, baseline }: QueryEmbedding,
  allowed: Uint8Array,
  also: readonly number[],
  limit: number,
): Float32Array {
  const scores = corpus.column();
  const parts = corpus.parts.flatMap(({ block: { vectors }, base }) =>
    vectors?.space === space && vectors.dimensions === vector.length ? { vectors, base } : [],
  );
  const unit = Float32Array.from(vector);
  const signs = new Int32Array(Math.ceil(vector.length / 32));
  writeSigns(vector, signs, 0);
  // How many signs agree, plus one; 0 where a row is not compared.
  const agreement = corpus.column();
  const counts = new Uint32Array(vector.length + 2);
  for (const { vectors, base } of parts) compareSigns(vectors, base, signs, allowed, agreement, counts);
  let least = vector.length + 1;
  let places = Math.max(EXACTLY_SCORED, limit * 4);
  for (; least > 1 && counts[least]! < places; least--) places -= counts[least]!;
  for (const position of also) if (agreement[position] !== 0) agreement[position] = vector.length + 2;
  for (const { vectors, base } of parts.toReversed()) {
    for (let row = vectors.scales.length - 1; row >= 0; row--) {
      const agreed = agreement[base + row]!;
      if (agreed < least || (agreed === least && places-- <= 0)) continue;
      scores[base + row] = Math.min(1, Math.max(0, (vectors.cosine(row, unit) - baseline) / (1 - baseline)));
    }
  }
  return scores;
}

function compareSigns(
  { signs, scales, words, dimensions }: Vectors,
  base: number,
  wanted: Int32Array,
  allowed: Uint8Array,
  agreement: Float32Array,
  counts: Uint32Array,
): void {
  for (let row = 0; row < scales.length; row++) {
    if (allowed[base + row] === 0 || scales[row] === 0) continue;
    let agreed = dimensions + 1;
    for (let i = 0, at = row * words; i < words; i++, at++) agreed -= bitsSet(signs[at]! ^ wanted[i]!);
    agreement[base + row] = agreed;
    counts[agreed]!++;
  }
}
