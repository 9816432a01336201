import type { Corpus } from './index/corpus.js';

import { byScore, type Contender } from './shortlist.js';

/** The newest `most` rows with a label, of those that are 1 in `among`. */
export function newestWith(corpus: Corpus, label: number, most: number, among = corpus.known): Contender[] {
  const newest: Contender[] = [];
  for (const { base, block, from, to } of corpus.postings(label).reverse()) {
    for (let i = to - 1; i >= from; i--) {
      const row = block.rows[i]!;
      if (among[base + row] === 0) continue;
      const contender = { position: base + row, block, row, score: 0 };
      if (newest.length === most && byScore(contender, newest[most - 1]!) >= 0) continue;
      newest.push(contender);
      newest.sort(byScore).length = Math.min(newest.length, most);
    }
  }
  return newest;
}
