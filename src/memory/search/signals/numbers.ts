import type { CandidateQuery } from '../../../core/ports/search.js';
import type { Corpus } from '../index/corpus.js';
import { ANY_NUMBER } from '../text/features.js';

/** A number under another word, or none, is weaker evidence than one under the same word. */
const OTHER_NAME = 0.5;
/** Nearness halves when one number is about 28% larger than the other. */
const FALL = 4;

/** How near in size the numbers in each memory's text are to those in the request, from 0 to 1. */
export function numberSignal(corpus: Corpus, numbers: CandidateQuery['numbers']): Float32Array {
  if (numbers.length === 0) return corpus.zeros(Float32Array);
  const scores = corpus.column();
  const best = corpus.column();
  const unnamed = corpus.postings(ANY_NUMBER);
  for (const { feature, value } of numbers) {
    best.fill(0);
    for (const [postings, weight] of [[corpus.postings(feature), 1] as const, [unnamed, OTHER_NAME] as const]) {
      const share = weight / numbers.length;
      for (const { base, block, from, to } of postings) {
        const { rows, values } = block;
        for (let i = from; i < to; i++) {
          const position = base + rows[i]!;
          const gain = share / (1 + FALL * Math.abs(values[i]! - value)) - best[position]!;
          if (gain <= 0) continue;
          best[position]! += gain;
          scores[position]! += gain;
        }
      }
    }
  }
  return scores;
}
