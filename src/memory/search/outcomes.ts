import { maturedUntil } from '../../core/domain/ending.js';
import { labelMeaning, type VocabularyOptions, vocabulary } from '../../core/domain/vocabulary.js';
import type { CandidateQuery, EndedCount, OutcomeCounts } from '../../core/ports/search.js';
import {
  addEnded,
  BlockOutcomes,
  type BlockTally,
  ENDING,
  isVisible,
  KIND,
  ROLE,
  SKETCH_PLACES,
  STATUS,
} from './block-outcomes.js';
import type { Block } from './index/block.js';
import { type Corpus, type CorpusRow, isInWorkingSet, newestFirst, type Part } from './index/corpus.js';
import { BY_PERSON } from './text/features.js';

/** With the vocabulary that they were read by, as JSON. */
const cache = new WeakMap<Block, { settings: string; outcomes: BlockOutcomes }>();
/** How many rows have a case key that starts with each number. It spares most rows a look at the whole key. */
const keyStarts = new Uint8ClampedArray(2 ** 18);

/** The outcomes that a query may see. The arrays are by position in its corpus. */
export class Outcomes {
  /** 1 where a row has an ending or a verdict. */
  readonly resolved: Uint8Array;
  readonly endings: Uint8Array;
  /** `endings` without the rows that would skew a rate. */
  readonly rated: Uint8Array;
  /** The positions of rows that do not mature, since another row of their case has an outcome. */
  readonly overtaken = new Set<number>();
  /** Those, and the rows of the case that the query is blind to. Their labels and maturity do not count. */
  readonly hidden = new Set<number>();
  /** How many rows are resolved, how many of those have ended, and how. */
  readonly totals = { resolved: 0, ended: 0, adverse: 0, presumed: 0 };
  /** The ended rows that fact weights learn from. `state` changes whenever they or their endings do. */
  readonly training = { cases: 0, adverse: 0, state: 0 };

  private readonly vocabulary: VocabularyOptions;
  private readonly settings: string;
  private readonly tallies = new Map<Part, BlockTally>();
  private readonly firstRows = new Map<number, number>();

  constructor(
    private readonly corpus: Corpus,
    private readonly query: CandidateQuery,
  ) {
    this.vocabulary = query.vocabulary ?? {};
    this.settings = JSON.stringify(this.vocabulary);
    this.resolved = corpus.flags();
    this.endings = corpus.flags();
    this.rated = this.endings;
    const { matures } = this.vocabulary;
    const hasOutcomes = matures || corpus.parts.some(({ block }) => block.outcomes.at.length > 0);
    if (!hasOutcomes && !query.wants?.counts) return;

    const cases = groupByCase(corpus, query.blindTo);
    const repeated = [...cases.values()].filter((rows) => rows.length > 1);
    for (const rows of repeated) {
      for (const { position } of rows) this.firstRows.set(position, rows[0]!.position);
      if (matures) this.findOvertaken(rows);
    }
    for (const { position } of cases.get(query.blindTo ?? '') ?? []) this.hidden.add(position);
    const roles = corpus.flags(corpus.counted);
    if (query.expiredBefore !== undefined) corpus.clearBefore(roles, query.expiredBefore);
    for (const position of this.hidden) roles[position]! |= ROLE.hidden;
    // Where no label is named as adverse, one is set against the rest. With two labels it makes no difference which.
    const named = vocabulary(this.vocabulary).labels.adverse;
    const adverseLabels = named.length > 0 ? named : this.endingLabels(roles).sort().slice(0, 1);
    for (const rows of repeated) this.countOnce(rows, roles, adverseLabels);
    for (const part of corpus.parts) {
      const { block, base } = part;
      this.add(part, this.inBlock(block).tally(roles.subarray(base, base + block.size), adverseLabels));
    }
    const { ended, adverse, presumed } = this.totals;
    if (matures) this.rated = this.unbiased(presumed * 2 > ended - (named.length > 0 ? adverse : 0));
  }

  inBlock(block: Block): BlockOutcomes {
    const { settings, corpus, query } = this;
    const cached = cache.get(block);
    if (cached?.settings === settings && cached.outcomes.isValidAt(corpus.until, query.now)) return cached.outcomes;
    const outcomes = new BlockOutcomes(block, this.vocabulary, corpus.until, query.now);
    cache.set(block, { settings, outcomes });
    return outcomes;
  }

  /** A row's label in force, whether or not it is an ending. */
  label({ block, row }: CorpusRow): string | null {
    const { names, labels } = this.inBlock(block);
    return names[labels[row]!] ?? null;
  }

  /** A number that is equal for the rows of one case. */
  caseNumber(position: number): number {
    return this.firstRows.get(position) ?? position;
  }

  /** By partition. */
  counts(): OutcomeCounts[] {
    const isUndeclared = (label: string): boolean => labelMeaning(this.vocabulary, label) === 'unknown';
    return this.query.partitions.map((_, partition) => {
      const tallies = [...this.tallies].flatMap(([part, tally]) => (part.partition === partition ? tally : []));
      const ended: EndedCount[] = [];
      for (const count of tallies.flatMap((tally) => tally.ended)) addEnded(ended, count);
      const sketch = new Array<number>(SKETCH_PLACES).fill(0);
      for (const tally of tallies) for (let i = 0; i < SKETCH_PLACES; i++) sketch[i]! += tally.sketch[i]!;
      return {
        ended,
        open: tallies.reduce((sum, { open }) => sum + open, 0),
        undeclared: [...new Set(tallies.flatMap((tally) => tally.undeclared))].filter(isUndeclared),
        sketch,
      };
    });
  }

  /** A row does not mature where another row of the case has another label, a person's decision or a later refusal. */
  private findOvertaken(rows: readonly CorpusRow[]): void {
    const labels = new Set(rows.flatMap((row) => this.label(row) ?? []));
    const refusals = rows.filter(({ block, row }) => this.inBlock(block).kinds[row]! > KIND.accept);
    const refusedAt = refusals.reduce((latest, { block, row }) => Math.max(latest, block.tick[row]!), 0);
    const [final] = rows.filter(byPerson).sort(newestFirst);
    for (const { block, row, position } of rows) {
      const isOverruled = final ? position !== final.position : block.tick[row]! < refusedAt;
      if (this.inBlock(block).status[row] !== STATUS.presumed || !(labels.size > 1 || isOverruled)) continue;
      this.overtaken.add(position);
      this.hidden.add(position);
    }
  }

  /** The labels with which visible rows have ended. */
  private endingLabels(roles: Uint8Array): string[] {
    return this.corpus.parts.flatMap(({ block, base }) => {
      const { status, labels, names } = this.inBlock(block);
      const isUsed = new Uint8Array(names.length);
      for (let row = 0; row < block.size; row++)
        if (status[row]! >= STATUS.ended && isVisible(roles[base + row]!)) isUsed[labels[row]!] = 1;
      return names.filter((_, place): _ is string => isUsed[place] === 1);
    });
  }

  /** A case counts once: by an adverse row, or else by one that ended, or else by a person's or its latest. */
  private countOnce(rows: readonly CorpusRow[], roles: Uint8Array, adverseLabels: readonly string[]): void {
    const ending = ({ block, row, position }: CorpusRow): number =>
      isVisible(roles[position]!) ? this.inBlock(block).ending(row, adverseLabels) : ENDING.none;
    const tick = ({ block, row }: CorpusRow): number => block.tick[row]!;
    const best = rows.toSorted((a, b) => ending(b) - ending(a) || byPerson(b) - byPerson(a) || tick(b) - tick(a));
    for (const { position } of best.slice(1)) roles[position]! |= ROLE.repeat;
  }

  private add(part: Part, tally: BlockTally): void {
    this.resolved.set(tally.resolved, part.base);
    this.endings.set(tally.endings, part.base);
    this.tallies.set(part, tally);
    for (const field of ['resolved', 'ended', 'adverse', 'presumed'] as const)
      this.totals[field] += tally.totals[field];
    if (!isInWorkingSet(part)) return;
    this.training.cases += tally.totals.ended;
    this.training.adverse += tally.totals.adverse;
    this.training.state = (this.training.state + tally.totals.state) >>> 0;
  }

  /**
   * Good endings are often presumed, and bad ones always recorded. So the rate leaves out the rows that a working set
   * holds only for their outcome and, where most good endings are presumed, those too young to have matured.
   */
  private unbiased(skipsYoung: boolean): Uint8Array {
    const rated = this.corpus.flags(this.endings);
    const cutoff = skipsYoung ? maturedUntil(this.vocabulary, this.query.now) : Number.POSITIVE_INFINITY;
    for (const { block, base, index } of this.corpus.parts) {
      for (let row = 0; row < block.size; row++)
        if (block.at[row]! > cutoff || !index.isSampled(block, row)) rated[base + row] = ENDING.none;
    }
    return rated;
  }
}

/** The counted rows by case key: of every case that has several, of the `wanted` one, and by chance of a few others. */
function groupByCase({ parts, counted }: Corpus, wanted?: string): Map<string, CorpusRow[]> {
  const mask = keyStarts.length - 1;
  const keyed = parts.filter(({ block }) => block.hasCaseKeys);
  if (keyed.length === 0) return new Map();
  keyStarts.fill(0);
  if (wanted) keyStarts[Buffer.from(wanted, 'hex').readUInt32LE() & mask] = 2;
  for (const { block } of keyed)
    for (let row = 0; row < block.size; row++) keyStarts[block.caseKeys[row * 4]! & mask]!++;
  const cases = new Map<string, CorpusRow[]>();
  for (const { block, base } of keyed) {
    for (let row = 0; row < block.size; row++) {
      if (keyStarts[block.caseKeys[row * 4]! & mask]! < 2 || counted[base + row] === 0) continue;
      const key = block.caseKeyAt(row);
      if (key) (cases.get(key) ?? cases.set(key, []).get(key)!).push({ block, row, position: base + row });
    }
  }
  return cases;
}

function byPerson({ block, row }: CorpusRow): number {
  return Number(block.has(row, BY_PERSON));
}
