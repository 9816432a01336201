import { maturedUntil } from '../../core/domain/ending.js';
import { isDecisionCategory, labelMeaning, type VocabularyOptions, vocabulary } from '../../core/domain/vocabulary.js';
import type { CandidateQuery, EndedCount, OutcomeCounts } from '../../core/ports/search.js';
import { BlockOutcomes, KIND, STATUS } from './block-outcomes.js';
import type { Block } from './index/block.js';
import type { Corpus, Row } from './index/corpus.js';
import { casesWithSeveralRows, rowsOfCase } from './same-case.js';
import { newestFirst } from './shortlist.js';
import { BY_PERSON } from './text/features.js';

/** The values of `Outcomes.endings`. */
export const ENDING = { none: 0, good: 1, adverse: 2 } as const;

const SKETCH_PLACES = 64;

/** With the vocabulary that they were read by, as JSON. */
const cache = new WeakMap<Block, { settings: string; outcomes: BlockOutcomes }>();

/** The outcomes that a query may see. The arrays are by position in its corpus. */
export class Outcomes {
  /** 1 where a row has an ending or a verdict. */
  readonly resolved: Uint8Array;
  readonly endings: Uint8Array;
  /** `endings` without the rows that would skew a rate. */
  readonly rated: Uint8Array;
  /** The positions of rows that do not mature, since another row of their case has news. */
  readonly overtaken = new Set<number>();
  ended = 0;
  judged = 0;
  /** The ended rows that fact weights learn from. `state` changes whenever they or their endings do. */
  readonly training = { cases: 0, adverse: 0, state: 0 };

  private readonly vocabulary: VocabularyOptions;
  private readonly settings: string;
  private readonly since: number;
  /** The positions of the rows of the case that the query is blind to. */
  private readonly blind = new Set<number>();
  private readonly repeated: Row[][] = [];
  private readonly firstRows = new Map<number, number>();

  constructor(
    private readonly corpus: Corpus,
    private readonly query: CandidateQuery,
  ) {
    this.vocabulary = query.vocabulary ?? {};
    this.settings = JSON.stringify(this.vocabulary);
    this.since = query.expiredBefore ?? Number.NEGATIVE_INFINITY;
    const hasAny = this.vocabulary.matures || corpus.parts.some(({ block }) => block.outcomes.at.length > 0);
    this.resolved = hasAny ? corpus.flags() : corpus.zeros(Uint8Array);
    this.endings = hasAny ? corpus.flags() : this.resolved;
    this.rated = this.endings;
    if (!hasAny) return;

    for (const { position } of query.blindTo ? rowsOfCase(corpus, query.blindTo) : []) this.blind.add(position);
    this.repeated = casesWithSeveralRows(corpus);
    for (const rows of this.repeated) {
      for (const { position } of rows) this.firstRows.set(position, rows[0]!.position);
      if (this.vocabulary.matures) this.findOvertaken(rows);
    }
    const { presumed, firstLabel } = this.markResolved();
    // Where no label is named as adverse, one is set against the rest. With two labels it makes no difference which.
    const named = vocabulary(this.vocabulary).labels.adverse;
    const adverse = this.markAdverse(named.length > 0 ? named : [firstLabel]);
    if (this.vocabulary.matures)
      this.rated = this.unbiased(presumed * 2 > this.ended - (named.length > 0 ? adverse : 0));
  }

  inBlock(block: Block): BlockOutcomes {
    const { settings, corpus, query } = this;
    const cached = cache.get(block);
    if (cached?.settings === settings && cached.outcomes.isValidAt(corpus.until, query.now)) return cached.outcomes;
    const outcomes = new BlockOutcomes(block, this.vocabulary, corpus.until, query.now);
    cache.set(block, { settings, outcomes });
    return outcomes;
  }

  /** The label that stood for a row, whether or not it is an ending. */
  labelOf({ block, row, position }: Row): string | undefined {
    return this.isHidden(position) ? undefined : this.inBlock(block).labels[row];
  }

  /** A number that is equal for the rows of one case. */
  caseOf(position: number): number {
    return this.firstRows.get(position) ?? position;
  }

  /** By partition. A case counts once: by an adverse row, or else by one that ended, or else by a person's or its latest. */
  counts(): OutcomeCounts[] {
    const { corpus, endings, since } = this;
    const counted = corpus.flags();
    counted.set(corpus.counted);
    const tick = ({ block, row }: Row): number => block.tick[row]!;
    for (const rows of this.repeated) {
      const best = rows.toSorted(
        (a, b) => endings[b.position]! - endings[a.position]! || byPerson(b) - byPerson(a) || tick(b) - tick(a),
      );
      for (const { position } of best.slice(1)) counted[position] = 0;
    }
    const cutoff = this.vocabulary.matures ? maturedUntil(this.vocabulary, this.query.now) : Number.POSITIVE_INFINITY;
    return this.query.partitions.map((_, partition) => {
      const [ended, news] = [new Map<string, EndedCount>(), new Set<string>()];
      const sketch = new Array<number>(SKETCH_PLACES).fill(0);
      let open = 0;
      for (const { block, base } of corpus.parts.filter((part) => part.partition === partition)) {
        const { kinds, status, labels } = this.inBlock(block);
        for (let row = 0; row < block.size; row++) {
          if (counted[base + row] === 0 || block.at[row]! < since) continue;
          const label = labels[row];
          if (label === undefined || status[row]! < STATUS.ended) {
            if (label !== undefined) news.add(label);
            if (kinds[row] === KIND.accepted || kinds[row] === KIND.unknown) open++;
          }
          if (label === undefined || endings[base + row] === ENDING.none) continue;
          if (!ended.has(label)) ended.set(label, { label, cases: 0, young: 0, presumed: 0 });
          const count = ended.get(label)!;
          count.cases++;
          count.young += Number(block.at[row]! > cutoff);
          count.presumed += Number(status[row] === STATUS.presumed);
          const hash = rowHash(block, row, endings[base + row]!);
          sketch[(hash >>> 16) % SKETCH_PLACES]! += hash < 0 ? -1 : 1;
        }
      }
      const isUndeclared = (label: string): boolean =>
        isDecisionCategory(this.vocabulary) && labelMeaning(this.vocabulary, label) === 'unknown';
      return { ended: [...ended.values()], open, undeclared: [...news].filter(isUndeclared), sketch };
    });
  }

  /** True for a row whose label or maturity does not count. */
  isHidden(position: number): boolean {
    return this.blind.size + this.overtaken.size > 0 && (this.blind.has(position) || this.overtaken.has(position));
  }

  /** No news is not good news where another row of the case has another label, a person's decision or a later refusal. */
  private findOvertaken(rows: readonly Row[]): void {
    const labels = new Set(rows.flatMap(({ block, row }) => this.inBlock(block).labels[row] ?? []));
    const refusedAt = rows.reduce(
      (latest, { block, row }) =>
        this.inBlock(block).kinds[row]! > KIND.accepted ? Math.max(latest, block.tick[row]!) : latest,
      0,
    );
    const [final] = rows.filter(byPerson).sort(newestFirst);
    for (const { block, row, position } of rows) {
      const isPresumed = this.inBlock(block).status[row] === STATUS.presumed;
      const isOverruled = final ? position !== final.position : block.tick[row]! < refusedAt;
      if (isPresumed && (labels.size > 1 || isOverruled)) this.overtaken.add(position);
    }
  }

  /** Marks every ending as good. Returns how many are presumed, and the first of their labels in alphabetical order. */
  private markResolved(): { presumed: number; firstLabel: string } {
    const { corpus, resolved, endings, since } = this;
    let [presumed, firstLabel] = [0, ''];
    for (const { block, base } of corpus.parts) {
      const { status, labels } = this.inBlock(block);
      for (let row = 0; row < block.size; row++) {
        const position = base + row;
        if (status[row] === STATUS.open || corpus.counted[position] === 0) continue;
        if (block.at[row]! < since || this.isHidden(position)) continue;
        resolved[position] = 1;
        if (status[row] === STATUS.judged) this.judged++;
        else {
          endings[position] = ENDING.good;
          this.ended++;
          presumed += Number(status[row] === STATUS.presumed);
          if (firstLabel === '' || (labels[row] !== firstLabel && labels[row]! < firstLabel)) firstLabel = labels[row]!;
        }
      }
    }
    return { presumed, firstLabel };
  }

  /** Returns how many rows ended with one of the labels. */
  private markAdverse(bad: readonly string[]): number {
    const { endings, training } = this;
    let adverse = 0;
    for (const { block, base, isExtra } of this.corpus.parts) {
      const { labels } = this.inBlock(block);
      for (let row = 0; row < block.size; row++) {
        if (endings[base + row] === ENDING.none) continue;
        const isAdverse = bad.includes(labels[row]!);
        if (isAdverse) endings[base + row] = ENDING.adverse;
        adverse += Number(isAdverse);
        if (isExtra) continue;
        training.cases++;
        training.adverse += Number(isAdverse);
        training.state = (training.state + rowHash(block, row, endings[base + row]!)) >>> 0;
      }
    }
    return adverse;
  }

  /**
   * Good news is often presumed, and bad news is always written. So the rate leaves out the rows that a working set
   * holds only for their outcome and, where most good endings are presumed, those too young to have matured.
   */
  private unbiased(skipsYoung: boolean): Uint8Array {
    const rated = this.corpus.flags();
    const cutoff = skipsYoung ? maturedUntil(this.vocabulary, this.query.now) : Number.POSITIVE_INFINITY;
    for (const { block, base, index } of this.corpus.parts) {
      for (let row = 0; row < block.size; row++) {
        const ending = this.endings[base + row]!;
        if (ending !== ENDING.none && block.at[row]! <= cutoff && index.isSampled(block, row))
          rated[base + row] = ending;
      }
    }
    return rated;
  }
}

function byPerson({ block, row }: Row): number {
  return Number(block.has(row, BY_PERSON));
}

/** Changes with a row's facts and with its ending. */
function rowHash(block: Block, row: number, ending: number): number {
  return Math.imul(block.keys[row * 4]! ^ block.fingerprints[row * 4]!, 2 * ending + 1);
}
