import type { CandidateQuery, Survey } from '../core/ports/search.js';
import type { Corpus, Part } from './index/corpus.js';
import type { Outcomes } from './outcomes.js';
import { byScore, type Contender } from './shortlist.js';
import { DECIDED } from './text/features.js';

/** How the closest cases ended, and how many that are as close have no ending. A case counts once, whatever its runs. */
export class Surveyor {
  /** No row with a lower score can count any more. */
  floor = Number.MIN_VALUE;
  private closest: Contender[] = [];
  /** By position, of the rows that were seen. */
  private readonly scores: Float32Array;

  constructor(
    private readonly corpus: Corpus,
    private readonly asked: NonNullable<CandidateQuery['survey']>,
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
      if (this.closest.push({ position, block, row, score }) >= this.asked.size * 2) this.trim();
    }
  }

  /** Ask once every part has been seen. */
  survey(): Survey {
    this.trim();
    const endings = new Map<number, Survey['endings'][number]>();
    for (const { position, block, row } of this.closest) {
      const label = this.outcomes.labels[position]!;
      const ending = endings.get(label) ?? { label, cases: 0, example: block.keyAt(row) };
      endings.set(label, { ...ending, cases: ending.cases + 1 });
    }
    const counted = new Set(this.closest.map(caseOf));
    return {
      endings: [...endings.values()].sort((a, b) => b.cases - a.cases),
      declined: this.countUnended(this.asked.declining, counted),
      open: this.countUnended([DECIDED], counted),
    };
  }

  private trim(): void {
    const { size } = this.asked;
    const cases = new Set<number>();
    this.closest = this.closest
      .sort(byScore)
      .filter((each) => cases.size < size && cases.size < cases.add(caseOf(each)).size);
    if (this.closest.length === size) this.floor = this.closest[size - 1]!.score;
  }

  /** Adds the close cases with one of the features and no ending, and returns how many of them are new. */
  private countUnended(features: readonly number[], counted: Set<number>): number {
    const { corpus, scores, floor } = this;
    const { endings } = this.outcomes;
    const before = counted.size;
    for (const { base, block, from, to } of features.flatMap((feature) => corpus.postings(feature))) {
      const { rows } = block;
      for (let i = from; i < to; i++) {
        const row = rows[i]!;
        if (scores[base + row]! >= floor && endings[base + row] === 0)
          counted.add(caseOf({ position: base + row, block, row }));
      }
    }
    return counted.size - before;
  }
}

function caseOf({ position, block, row }: Omit<Contender, 'score'>): number {
  return block.caseId[row] || -1 - position;
}
