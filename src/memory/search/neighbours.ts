import type { NeighbourCounts } from '../../core/ports/search.js';
import { KIND } from './block-outcomes.js';
import type { Corpus, Part } from './index/corpus.js';
import { ENDING, type Outcomes } from './outcomes.js';
import { byScore, type Contender } from './shortlist.js';

/** The closest cases among the rows that are not 0 in `among`. A case counts once, whatever its runs. */
export class Neighbours {
  /** No row with a lower score can count any more. */
  floor = Number.MIN_VALUE;
  private kept: Contender[] = [];
  /** By position, of the rows that were seen. */
  private readonly scores: Float32Array;

  constructor(
    private readonly corpus: Corpus,
    private readonly outcomes: Outcomes,
    private readonly size: number,
    private readonly among: Uint8Array,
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
      if (this.among[position] === 0) continue;
      if (this.kept.push({ position, block, row, score }) >= this.size * 2) this.closest();
    }
  }

  /** Closest first, of the rows seen so far. */
  closest(): Contender[] {
    const { size } = this;
    const cases = new Set<number>();
    this.kept = this.kept
      .sort(byScore)
      .filter((each) => cases.size < size && cases.size < cases.add(this.outcomes.caseOf(each.position)).size);
    if (this.kept.length === size) this.floor = this.kept[size - 1]!.score;
    return this.kept;
  }

  /** How they ended, and how many other cases are as close and have not. */
  summary(): NeighbourCounts {
    const { outcomes, scores } = this;
    const closest = this.closest();
    const labels = closest.map((each) => outcomes.labelOf(each) ?? '');
    const ended = [...new Set(labels)].map((label) => ({
      label,
      cases: labels.filter((each) => each === label).length,
    }));
    const counted = new Set(closest.map(({ position }) => outcomes.caseOf(position)));
    const others = { declined: 0, open: 0 };
    // Newest first, so that a case counts by its last decision.
    for (const { base, block } of this.corpus.parts.toReversed()) {
      const { kinds } = outcomes.inBlock(block);
      for (let row = block.size - 1; row >= 0; row--) {
        const position = base + row;
        if (scores[position]! < this.floor || outcomes.endings[position] !== ENDING.none) continue;
        if (kinds[row] === KIND.words || counted.has(outcomes.caseOf(position))) continue;
        counted.add(outcomes.caseOf(position));
        others[kinds[row] === KIND.declined ? 'declined' : 'open']++;
      }
    }
    return { ended: ended.sort((a, b) => b.cases - a.cases), ...others };
  }
}
