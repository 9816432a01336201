import { groupEnding, maturedUntil } from '../../core/domain/ending.js';
import { decisionMeaning, normalizeWord, type VocabularyOptions } from '../../core/domain/vocabulary.js';
import type { EndedCount, OutcomeCounts } from '../../core/ports/search.js';
import { type Block, WITHDRAWN } from './index/block.js';
import { PINNED, RUN, WORDS_ALONE } from './text/features.js';

/** What a row is, apart from how it ended: words alone, or a case by its decision. A run with none is `unknown`. */
export const KIND = { words: 0, accept: 1, refer: 2, adverse: 3, unknown: 4 } as const;

/** `judged` has a verdict and no ending. `presumed` has matured with no recorded outcome. */
export const STATUS = { open: 0, judged: 1, ended: 2, presumed: 3 } as const;

export const ENDING = { none: 0, good: 1, adverse: 2 } as const;

/** Bits of a row's part in a query. Its outcome may be `hidden`, and a `repeat` leaves its case to another row. */
export const ROLE = { present: 1, hidden: 2, repeat: 4 } as const;

export function isVisible(role: number): boolean {
  return (role & (ROLE.present | ROLE.hidden)) === ROLE.present;
}

export const SKETCH_PLACES = 64;

/** What one block adds to a query's outcomes. Every label that is no ending is listed as `undeclared`. */
export interface BlockTally extends Required<OutcomeCounts> {
  /** By row: 1 where it has an ending or a verdict, and that ending. */
  resolved: Uint8Array;
  endings: Uint8Array;
  /** Of visible rows. `state` changes whenever the ended ones or their endings do. */
  totals: Record<'resolved' | 'ended' | 'adverse' | 'presumed' | 'state', number>;
}

/** The times from `from` to just before `to`. */
type TimeInterval = { from: number; to: number };

/** The outcome of each row of one block, as of one time. */
export class BlockOutcomes {
  readonly kinds: Uint8Array;
  readonly status: Uint8Array;
  /** The label in force, whether or not it is an ending, as an index into `names`. 0 is for none. */
  readonly labels: Uint16Array;
  readonly names: readonly (string | null)[];
  /** 1 where a row has ended, and is too young to have matured. */
  private readonly young: Uint8Array;
  private last?: { roles: Buffer; adverseLabels: string; tally: BlockTally };
  private readonly validUntils: TimeInterval = { from: Number.NEGATIVE_INFINITY, to: Number.POSITIVE_INFINITY };
  private readonly validCutoffs: TimeInterval = { from: Number.NEGATIVE_INFINITY, to: Number.POSITIVE_INFINITY };

  /** It counts the outcomes that were known by `until`, and measures maturity at `now`. */
  constructor(
    private readonly block: Block,
    private readonly vocabulary: VocabularyOptions,
    until: number,
    now: number,
  ) {
    this.kinds = rowKinds(block, vocabulary);
    this.status = new Uint8Array(block.size);
    this.labels = new Uint16Array(block.size);
    this.young = new Uint8Array(block.size);
    this.names = vocabulary.matures ? [...block.names, normalizeWord(vocabulary.matures.as)] : block.names;
    const verdicts = this.readOutcomes(block, until);
    const cutoff = maturedUntil(vocabulary, now);
    for (let row = 0; row < block.size; row++) {
      const [label, verdict] = [this.names[this.labels[row]!] ?? undefined, verdicts[row]!];
      const mayMature = label === undefined && this.kinds[row] === KIND.accept;
      const isOldEnough = mayMature && isReached(this.validCutoffs, block.at[row]!, cutoff);
      const ending = groupEnding(vocabulary, { kind: 'case', label, correct: verdict >= 0 }, isOldEnough);
      if (ending?.presumed) this.labels[row] = block.names.length;
      if (ending && vocabulary.matures && !isReached(this.validCutoffs, block.at[row]!, cutoff)) this.young[row] = 1;
      if (ending) this.status[row] = ending.presumed ? STATUS.presumed : STATUS.ended;
      else if (verdict !== 0) this.status[row] = STATUS.judged;
    }
  }

  /** Whether the rows' outcomes are the same at these times. */
  isValidAt(until: number, now: number): boolean {
    const contains = ({ from, to }: TimeInterval, time: number): boolean => from <= time && time < to;
    return contains(this.validUntils, until) && contains(this.validCutoffs, maturedUntil(this.vocabulary, now));
  }

  ending(row: number, adverseLabels: readonly string[]): number {
    if (this.status[row]! < STATUS.ended) return ENDING.none;
    return adverseLabels.includes(this.names[this.labels[row]!]!) ? ENDING.adverse : ENDING.good;
  }

  /** Cached while the rows keep their `roles`, as those of most blocks do from one query to the next. */
  tally(roles: Uint8Array, adverseLabels: readonly string[]): BlockTally {
    const labels = JSON.stringify(adverseLabels);
    if (this.last?.adverseLabels !== labels || !this.last.roles.equals(roles))
      this.last = { roles: Buffer.from(roles), adverseLabels: labels, tally: this.count(roles, adverseLabels) };
    return this.last.tally;
  }

  private count(roles: Uint8Array, adverseLabels: readonly string[]): BlockTally {
    const { block, status, kinds, names, labels } = this;
    const [resolved, endings] = [new Uint8Array(block.size), new Uint8Array(block.size)];
    const totals = { resolved: 0, ended: 0, adverse: 0, presumed: 0, state: 0 };
    const [ended, news] = [[] as EndedCount[], new Set<string>()];
    const sketch = new Array<number>(SKETCH_PLACES).fill(0);
    let open = 0;
    for (let row = 0; row < block.size; row++) {
      const [label, isCounted] = [names[labels[row]!], (roles[row]! & (ROLE.present | ROLE.repeat)) === ROLE.present];
      if (isCounted && status[row]! < STATUS.ended) {
        if (label) news.add(label);
        if (kinds[row] === KIND.accept || kinds[row] === KIND.unknown) open++;
      }
      if (status[row] === STATUS.open || !isVisible(roles[row]!)) continue;
      resolved[row] = 1;
      totals.resolved++;
      endings[row] = this.ending(row, adverseLabels);
      if (endings[row] === ENDING.none) continue;
      const presumed = Number(status[row] === STATUS.presumed);
      // It changes with the row's facts and with its ending.
      const hash = Math.imul(block.keys[row * 4]! ^ block.fingerprints[row * 4]!, 2 * endings[row]! + 1);
      totals.ended++;
      totals.adverse += Number(endings[row] === ENDING.adverse);
      totals.presumed += presumed;
      totals.state += hash;
      if (!isCounted) continue;
      addEnded(ended, { label: label!, cases: 1, young: this.young[row]!, presumed });
      sketch[(hash >>> 16) % SKETCH_PLACES]! += hash < 0 ? -1 : 1;
    }
    return { resolved, endings, totals, ended, open, undeclared: [...news], sketch };
  }

  /** Fills `labels`, and returns the verdicts: 1, -1, or 0 for none. */
  private readOutcomes({ outcomes: { at, row, label, correct }, size }: Block, until: number): Int8Array {
    const verdicts = new Int8Array(size);
    for (let i = 0; i < at.length; i++) {
      if (!isReached(this.validUntils, at[i]!, until)) continue;
      const place = label[i]!;
      if (correct[i] !== 0 || place === 0 || place === WITHDRAWN.all) verdicts[row[i]!] = correct[i]!;
      if (place !== 0) this.labels[row[i]!] = Math.max(0, place);
    }
    return verdicts;
  }
}

/** Adds cases to the count of their label. */
export function addEnded(counts: EndedCount[], more: EndedCount): void {
  const count = counts.find(({ label }) => label === more.label);
  if (!count) counts.push({ ...more });
  else for (const field of ['cases', 'young', 'presumed'] as const) count[field] += more[field];
}

/** Whether `time` has reached `moment`. Narrows `valid` to the times that give the same answer. */
function isReached(valid: TimeInterval, moment: number, time: number): boolean {
  if (moment <= time) valid.from = Math.max(valid.from, moment);
  else valid.to = Math.min(valid.to, moment);
  return moment <= time;
}

function rowKinds(block: Block, vocabulary: VocabularyOptions): Uint8Array {
  const kinds = new Uint8Array(block.size);
  for (let row = 0; row < block.size; row++)
    if (block.stance[row] !== WORDS_ALONE && !Number.isNaN(block.at[row])) kinds[row] = KIND.accept;
  for (const row of block.rowsWith(RUN)) if (kinds[row] === KIND.accept) kinds[row] = KIND.unknown;
  const byName = block.names.map((name) => KIND[decisionMeaning(vocabulary, name ?? '')]);
  for (let row = 0; row < block.size; row++) if (block.decision[row] !== 0) kinds[row] = byName[block.decision[row]!]!;
  for (const row of block.rowsWith(PINNED)) kinds[row] = KIND.words;
  return kinds;
}
