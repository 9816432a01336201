import { groupEnding, maturedUntil } from '../../core/domain/ending.js';
import { decisionMeaning, type VocabularyOptions } from '../../core/domain/vocabulary.js';
import { type Block, WITHDRAWN } from './index/block.js';
import { PINNED, RUN, WORDS_ALONE } from './text/features.js';

/** What a row is, apart from how it ended. `unknown` is a case whose decision is undeclared, or a run with none. */
export const KIND = { words: 0, accepted: 1, undecided: 2, declined: 3, unknown: 4 } as const;
const KIND_BY_DECISION = {
  accept: KIND.accepted,
  refer: KIND.undecided,
  adverse: KIND.declined,
  unknown: KIND.unknown,
};

/** `judged` has a verdict and no ending. `presumed` has matured: it ended for want of news. */
export const STATUS = { open: 0, judged: 1, ended: 2, presumed: 3 } as const;

/** The times from `from` to just before `to`. */
type Period = { from: number; to: number };

/** How each row of one block stood at one time. */
export class BlockOutcomes {
  readonly kinds: Uint8Array;
  readonly status: Uint8Array;
  /** The label that stood, whether or not it is an ending. */
  readonly labels: (string | undefined)[];
  private readonly validUntils: Period = { from: Number.NEGATIVE_INFINITY, to: Number.POSITIVE_INFINITY };
  private readonly validCutoffs: Period = { from: Number.NEGATIVE_INFINITY, to: Number.POSITIVE_INFINITY };

  /** It counts the outcomes that were known by `until`, and reckons maturity at `now`. */
  constructor(
    block: Block,
    private readonly vocabulary: VocabularyOptions,
    until: number,
    now: number,
  ) {
    this.kinds = kindsOf(block, vocabulary);
    this.status = new Uint8Array(block.size);
    this.labels = new Array<string | undefined>(block.size).fill(undefined);
    const verdicts = this.readOutcomes(block, until);
    const cutoff = maturedUntil(vocabulary, now);
    for (let row = 0; row < block.size; row++) {
      const [label, verdict] = [this.labels[row], verdicts[row]!];
      const mayMature = label === undefined && this.kinds[row] === KIND.accepted;
      const isOldEnough = mayMature && isReached(this.validCutoffs, block.at[row]!, cutoff);
      const ending = groupEnding(vocabulary, { kind: 'case', label, correct: verdict >= 0 }, isOldEnough);
      if (ending) this.labels[row] = ending.label;
      if (ending) this.status[row] = ending.presumed ? STATUS.presumed : STATUS.ended;
      else if (verdict !== 0) this.status[row] = STATUS.judged;
    }
  }

  /** Whether the rows stand the same at these times. */
  isValidAt(until: number, now: number): boolean {
    const contains = ({ from, to }: Period, time: number): boolean => from <= time && time < to;
    return contains(this.validUntils, until) && contains(this.validCutoffs, maturedUntil(this.vocabulary, now));
  }

  /** Fills `labels`, and returns the verdicts: 1, -1, or 0 for none. */
  private readOutcomes({ outcomes: { at, row, label, correct }, names, size }: Block, until: number): Int8Array {
    const verdicts = new Int8Array(size);
    for (let i = 0; i < at.length; i++) {
      if (!isReached(this.validUntils, at[i]!, until)) continue;
      const place = label[i]!;
      if (correct[i] !== 0 || place === 0 || place === WITHDRAWN.all) verdicts[row[i]!] = correct[i]!;
      if (place !== 0) this.labels[row[i]!] = names[place] ?? undefined;
    }
    return verdicts;
  }
}

/** Whether `time` has reached `moment`. Narrows `valid` to the times that give the same answer. */
function isReached(valid: Period, moment: number, time: number): boolean {
  if (moment <= time) valid.from = Math.max(valid.from, moment);
  else valid.to = Math.min(valid.to, moment);
  return moment <= time;
}

function kindsOf(block: Block, vocabulary: VocabularyOptions): Uint8Array {
  const kinds = new Uint8Array(block.size);
  for (let row = 0; row < block.size; row++)
    if (block.stance[row] !== WORDS_ALONE && !Number.isNaN(block.at[row])) kinds[row] = KIND.accepted;
  for (const row of block.rowsWith(RUN)) if (kinds[row] === KIND.accepted) kinds[row] = KIND.unknown;
  const byName = block.names.map((name) => KIND_BY_DECISION[decisionMeaning(vocabulary, name ?? '')]);
  for (let row = 0; row < block.size; row++) if (block.decision[row] !== 0) kinds[row] = byName[block.decision[row]!]!;
  for (const row of block.rowsWith(PINNED)) kinds[row] = KIND.words;
  return kinds;
}
