import * as v from 'valibot';
import type { Costs } from '../../core/domain/decision.js';
import type { DecidedBy, Facts } from '../../core/domain/memory.js';
import { SCOPE } from '../../core/domain/scope.js';
import {
  AMOUNT,
  callback,
  type Input,
  options,
  recordOf,
  SIGNAL,
  satisfying,
  TIME,
  wholeNumber,
} from '../../core/input/schema.js';
import type { HindsightFlowOptions, PreparedRun, RecordsTurns } from '../../decide/types.js';
import { PRICE } from '../../routing/prices.js';

const COUNT = v.optional(wholeNumber(1, 10_000_000));
const COMPARED_CASES = satisfying<readonly ComparedCase[]>(
  'an array of what onCase got',
  (cases) => Array.isArray(cases) && cases.every(isCompared),
);

function isCompared(each?: Partial<ComparedCase>): boolean {
  const { decision, flags, model } = each?.candidate ?? {};
  return typeof each?.id === 'string' && typeof decision === 'string' && Array.isArray(flags) && Boolean(model);
}

export const COMPARE_OPTIONS = options({
  ...SCOPE,
  /** The cases of this period. Both ends are included. */
  since: v.optional(TIME),
  until: v.optional(TIME),
  /** Only this many of the newest cases. */
  limit: COUNT,
  /** So many cases, drawn from the whole period. The same ones are drawn each time. */
  sample: COUNT,
  /** How many cases are decided at once; 4 when absent. */
  concurrency: v.optional(wholeNumber(1, 100), 4),
  /** In USD, resumed cases included. No case starts once it is spent, or once a model call has had no price. */
  maxCost: v.optional(AMOUNT),
  /** By model, in USD for a million tokens. For the calls that have tokens and no cost, as those that are not routed. */
  prices: v.optional(recordOf(PRICE)),
  onProgress: v.optional(callback<(done: number, total: number) => void>()),
  /** Gets each case as it is finished, as JSON. It holds both sides' reasons, and no request or fact. */
  onCase: v.optional(callback<(compared: ComparedCase) => unknown>()),
  /** What `onCase` got in a comparison of the same candidate. Those cases are not decided again. */
  resume: v.optional(COMPARED_CASES),
  /** Starts no more cases. The report covers those so far. */
  signal: v.optional(SIGNAL),
});

export interface CompareOptions extends Input<typeof COMPARE_OPTIONS> {}

/** A run's executor, which also gets the case. */
export type CompareExecutor<T, F = Facts> = (
  context: string,
  run: PreparedRun<F> & RecordsTurns & Pick<HindsightFlowOptions, 'request' | 'caseId' | 'subjectId' | 'history'>,
) => Promise<T>;

export type Meaning = 'accept' | 'adverse' | 'refer';

export interface Usage {
  calls: number;
  /** In USD. Absent where a call had no price. */
  cost?: number;
  /** Absent where a call was not timed. */
  latencyMs?: number;
}

/** What one side made of one case. */
export interface Verdict {
  /** Absent in an imported case with no decision, which counts as accepted. */
  decision?: string;
  /** Absent where the category does not declare the word. */
  meaning?: Meaning;
  reasons?: string[];
  /** Absent in an imported case. */
  decidedBy?: DecidedBy;
  /** The codes of its issues. */
  flags: string[];
  model: Usage;
}

export interface ComparedCase {
  /** Of the run or the imported case that holds the recorded decision. */
  id: string;
  caseId?: string;
  at: string;
  recorded: Verdict;
  candidate: Verdict;
  /** Absent until it is known whether the case ended well. */
  outcome?: { label?: string; bad: boolean };
  /** The rules that read a fact which is not stored, and were taken to find what they found then. */
  rulesAsRecorded?: string[];
}

/** One side's totals, over the same cases as the other's. */
export interface SideTotals {
  decisions: Record<string, number>;
  decidedBy: Record<DecidedBy, number>;
  /** The share of the cases that are accepted. */
  accepted?: number;
  referred: number;
  /** The cases with each issue. */
  flags: Record<string, number>;
  model: Usage;
}

export interface Comparison {
  /** The cases that were decided again. The failed ones are not among them. */
  cases: number;
  /** The decisions that differ in meaning from the recorded ones. */
  changed: number;
  /** Those by direction, the commonest first. Each end is a `Meaning`, or else the undeclared word. */
  directions: { from: string; to: string; cases: number }[];
  /**
   * The mean cost of errors over the `scored` cases, and the 95% interval of candidate minus recorded. A referral
   * counts as a decline. Absent with nothing to score.
   */
  cost?: { recorded: number; candidate: number; low: number; high: number };
  /** The cases whose outcome is known, and those of them that ended badly. */
  scored: number;
  bad: number;
  /** The scored cases that went from wrong to right, and the other way. */
  better: number;
  worse: number;
  /** Newly accepted, with no outcome to judge by. */
  unknown: number;
  /** Absent where they differ from case to case. */
  costs?: Costs;
  recorded: SideTotals;
  candidate: SideTotals;
  /** The share of each monitored group that each side accepts. `hidden` counts the groups too small to show. */
  groups: {
    fact: string;
    groups: { group: string; cases: number; recorded: number; candidate: number }[];
    hidden: number;
  }[];
  /** Oldest first, each with the start of its request. */
  changes: (ComparedCase & { request: string })[];
  /** The cases that could not be decided again. They count on neither side. */
  failed: { id: string; caseId?: string; reason: string }[];
  /** The cases that were left when it `stopped`. */
  notTried: number;
  /** `unpriced`: with `maxCost`, a model call had no price. `failures`: five in a row. */
  stopped?: 'signal' | 'maxCost' | 'unpriced' | 'failures';
  /** Limits of the figures, in sentences, such as what the records lacked. */
  caveats: string[];
}
