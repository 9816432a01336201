import { KIND } from './block-outcomes.js';
import type { Corpus, Part } from './index/corpus.js';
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
      .filter((each) => cases.size < size && cases.size < cases.add(caseOf(each)).size);
    if (this.kept.length === size) this.floor = this.kept[size - 1]!.score;
    return this.kept;
  }

  /** How many cases are as close and are not among them, by their `KIND`. None counts twice. */
  others(kindsIn: (part: Part) => Uint8Array): number[] {
    const counted = new Set(this.closest().map(caseOf));
    const { scores, floor, among } = this;
    const counts = Object.values(KIND).map(() => 0);
    // Newest first, so that a case counts by its last decision.
    for (const part of this.corpus.parts.toReversed()) {
      const [{ base, block }, kinds] = [part, kindsIn(part)];
      for (let row = block.size - 1; row >= 0; row--) {
        if (scores[base + row]! < floor || among[base + row] !== 0 || kinds[row] === KIND.words) continue;
        const id = block.caseId[row]!;
        if (id === 0 || counted.size < counted.add(id).size) counts[kinds[row]!]!++;
      }
    }
    return counts;
  }
}

export function caseOf({ position, block, row }: Omit<Contender, 'score'>): number {
  return block.caseId[row] || -1 - position;
}
