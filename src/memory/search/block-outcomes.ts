import type { Block } from './index/block.js';
import { ALL_WITHDRAWN, DECIDED, LABEL_WITHDRAWN, PINNED, RUN, WORDS_ALONE } from './text/features.js';

/** The label of an outcome that says whether the decision was right, and not what happened. */
export const UNLABELLED = 1;

/** What a row is, apart from how it ended. `unknown` is a case whose decision is undeclared, or a run with none. */
export const KIND = { words: 0, accepted: 1, undecided: 2, declined: 3, unknown: 4 } as const;

/** A category's vocabulary, as the hashes that the index has. */
export interface OutcomeRules {
  /** The labels that are bad news. */
  adverse?: number[];
  /** The only labels that end a case. When absent, any label does that is not `open`. */
  endings?: number[];
  open?: number[];
  decisions?: Record<'accept' | 'refer' | 'adverse', number[]>;
  /** Older cases have expired. */
  expiresAfterMs?: number;
  matures?: { afterMs: number; label: number };
}

/** How the rows of one block stood at one time, whether or not a later row has replaced them. */
export class BlockOutcomes {
  /** The label that each row had ended with, or 0. */
  readonly labels: Uint32Array;
  /** By row: a label that stood and is no ending, since it is open or undeclared. Such a case does not mature. */
  readonly news = new Map<number, number>();
  /** The rows whose news is undeclared. */
  readonly undeclared: number[] = [];
  /** When that became known. */
  readonly since: Float64Array;
  /** 1 where it stands only for want of news. */
  readonly presumed: Uint8Array;
  /** 1 where a case has a label, and is too young to have matured without one. */
  readonly young: Uint8Array;
  readonly kinds: Uint8Array;
  /** The verdict that was given: 1, -1 or 0. */
  readonly verdicts: Int8Array;
  /** It stood so for any `until`, and any `now`, from the first of a pair to just before the second. */
  readonly lasts: Record<'until' | 'now', [number, number]> = {
    until: [Number.NEGATIVE_INFINITY, Number.POSITIVE_INFINITY],
    now: [Number.NEGATIVE_INFINITY, Number.POSITIVE_INFINITY],
  };

  constructor(block: Block, { endings, open = [], decisions, matures }: OutcomeRules, until: number, now: number) {
    this.labels = new Uint32Array(block.size);
    this.since = new Float64Array(block.size);
    this.presumed = new Uint8Array(block.size);
    this.young = new Uint8Array(block.size);
    this.kinds = kindsOf(block, decisions);
    const verdicts = this.readTold(block, until);
    this.verdicts = verdicts;
    for (let row = 0; row < block.size; row++) {
      const maturity = block.at[row]! + (matures?.afterMs ?? 0);
      const label = this.labels[row]!;
      if (label !== 0 && (endings ? !endings.includes(label) : open.includes(label))) {
        this.news.set(row, label);
        if (!open.includes(label)) this.undeclared.push(row);
        this.labels[row] = verdicts[row] === 0 ? 0 : UNLABELLED;
        continue;
      }
      if (label !== 0) {
        if (matures && !this.hasCome('now', maturity, now)) this.young[row] = 1;
        continue;
      }
      if (matures && this.kinds[row] === KIND.accepted && verdicts[row]! >= 0 && this.hasCome('now', maturity, now)) {
        this.labels[row] = matures.label;
        this.since[row] = maturity;
        this.presumed[row] = 1;
      } else if (verdicts[row] !== 0) this.labels[row] = UNLABELLED;
    }
  }

  /** The label that stood for a row, whether or not it is an ending. */
  labelAt(row: number): number {
    return this.news.get(row) ?? this.labels[row]!;
  }

  holdsAt(until: number, now: number): boolean {
    const { until: told, now: matured } = this.lasts;
    return told[0] <= until && until < told[1] && matured[0] <= now && now < matured[1];
  }

  /** Returns the verdicts. */
  private readTold({ outcomes: { at, row, label, correct }, size }: Block, until: number): Int8Array {
    const verdicts = new Int8Array(size);
    for (let i = 0; i < at.length; i++) {
      if (!this.hasCome('until', at[i]!, until)) continue;
      const told = label[i]!;
      if (correct[i] !== 0 || told === 0 || told === ALL_WITHDRAWN) verdicts[row[i]!] = correct[i]!;
      if (told === 0) continue;
      const standing = told === LABEL_WITHDRAWN || told === ALL_WITHDRAWN ? 0 : told;
      if (standing !== this.labels[row[i]!]) this.since[row[i]!] = at[i]!;
      this.labels[row[i]!] = standing;
    }
    return verdicts;
  }

  private hasCome(clock: 'until' | 'now', moment: number, time: number): boolean {
    const lasts = this.lasts[clock];
    if (moment <= time) lasts[0] = Math.max(lasts[0], moment);
    else lasts[1] = Math.min(lasts[1], moment);
    return moment <= time;
  }
}

function kindsOf(block: Block, decisions: OutcomeRules['decisions']): Uint8Array {
  const kinds = new Uint8Array(block.size);
  for (let row = 0; row < block.size; row++)
    if (block.stance[row] !== WORDS_ALONE && !Number.isNaN(block.at[row])) kinds[row] = KIND.accepted;
  for (const row of block.rowsWith(RUN)) if (kinds[row] === KIND.accepted) kinds[row] = KIND.unknown;
  const marks = [
    [[DECIDED], KIND.unknown],
    [decisions?.accept ?? [], KIND.accepted],
    [decisions?.refer ?? [], KIND.undecided],
    [decisions?.adverse ?? [], KIND.declined],
    [[PINNED], KIND.words],
  ] as const;
  for (const [labels, kind] of marks)
    for (const label of labels) for (const row of block.rowsWith(label)) kinds[row] = kind;
  return kinds;
}
