import type { Corpus, Part } from './index/corpus.js';
import type { Outcomes } from './outcomes.js';
import { byScore, type Contender } from './shortlist.js';

/** The closest cases that have ended, under any policy. A case counts once, whatever its runs. */
export class Neighbours {
  /** No row with a lower score can count any more. */
  floor = Number.MIN_VALUE;
  private kept: Contender[] = [];
  /** By position, of the rows that were seen. */
  private readonly scores: Float32Array;

  constructor(
    private readonly corpus: Corpus,
    private readonly size: number,
    private readonly outcomes: Outcomes,
  ) {
    this.scores = corpus.column();
  }

  /** Takes the rows of a part that reach `floor`, and any others, as a `Scorer` writes them. */
  see({ block, base }: Part, count: number, rows: Uint16Array, scores: Float32Array): void {
    for (let i = count - 1; i >= 0; i--) {
      const score = scores[i]!;
      if (score < this.floor) continue;
      const row = rows[i]!;
      const position = base + row;
      this.scores[position] = score;
      if (this.outcomes.endings[position] === 0) continue;
      if (this.kept.push({ position, block, row, score }) >= this.size * 2) this.closest();
    }
  }

  /** Closest first, of the rows seen so far. */
  closest(): Contender[] {
    const { size } = this;
    const cases = new Set<number>();
    this.kept = this.kept
      .sort(byScore)
      .filter((each) => cases.size < size && cases.size < cases.add(caseOf(each)).size);
    if (this.kept.length === size) this.floor = this.kept[size - 1]!.score;
    return this.kept;
  }

  /** For each list of labels, how many cases with one of them are as close and have not ended. None counts twice. */
  unended(...lists: number[][]): number[] {
    const counted = new Set(this.closest().map(caseOf));
    const { corpus, scores, floor } = this;
    const { endings } = this.outcomes;
    return lists.map((labels) => {
      const before = counted.size;
      for (const { base, block, from, to } of labels.flatMap((label) => corpus.postings(label))) {
        const { rows } = block;
        for (let i = from; i < to; i++) {
          const row = rows[i]!;
          if (scores[base + row]! >= floor && endings[base + row] === 0)
            counted.add(caseOf({ position: base + row, block, row }));
        }
      }
      return counted.size - before;
    });
  }
}

function caseOf({ position, block, row }: Omit<Contender, 'score'>): number {
  return block.caseId[row] || -1 - position;
}
