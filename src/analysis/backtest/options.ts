import * as v from 'valibot';
import type { CategoryOptions } from '../../core/domain/category.js';
import {
  AMOUNT,
  callback,
  having,
  IDS,
  type Input,
  options,
  type Parsed,
  SIGNAL,
  satisfying,
} from '../../core/input/schema.js';
import type { Finalized, PreparedRun } from '../../decide/types.js';
import type { Case, CaseRow } from '../../files/reading/case.js';

export interface BacktestAnswer extends Partial<Finalized> {
  decision: string;
  /**
   * On any scale on which higher is likelier to end badly. When absent, it is derived from the decision and confidence.
   */
  risk?: number;
}

/** Decides one case, whose facts are `run.facts`. It is called without memory and then with it, unless a rule or triage has decided. */
export type Decide = (
  context: string,
  run: PreparedRun & Pick<Case, 'id' | 'at'> & { request: string },
) => Promise<BacktestAnswer>;

export const BACKTEST_OPTIONS = options({
  rows: satisfying<Iterable<CaseRow> | AsyncIterable<CaseRow>>(
    'what readCases yields',
    (rows) => typeof rows === 'object' && rows !== null && (Symbol.iterator in rows || Symbol.asyncIterator in rows),
  ),
  decide: callback<Decide>(),
  /** The category's settings, as in production. */
  settings: having<CategoryOptions & { adverseOutcomes: string[] }>('an object', { adverseOutcomes: IDS }),
  /** The request of a case with no `text`. */
  request: v.optional(v.string(), 'Case'),
  /** How late an outcome is known: in days for dated cases, and in cases for undated ones. */
  lag: v.optional(satisfying<number>('a number from 0 up, as in --lag 90', (lag) => v.is(AMOUNT, lag))),
  /** Instead of `lag`: the column that says when each outcome became known. */
  outcomeDate: v.optional(v.string()),
  /** Whether memory learns how declined cases ended. False when absent, since a lender never does. */
  revealDeclined: v.optional(v.boolean(), false),
  /** The decisions that leave a case to a person, beside the category's `referDecisions`. */
  undecided: v.optional(IDS, []),
  /** What such a case counts as; "declined" when absent. */
  undecidedAs: v.optional(v.picklist(['declined', 'accepted']), 'declined'),
  /** The price of each kind of error. When absent, `settings.costs`, or else 1. Triage goes by the settings alone. */
  costs: v.optional(options({ acceptedBad: v.optional(AMOUNT), declinedGood: v.optional(AMOUNT) })),
  onProgress: v.optional(callback<(done: number, total: number) => void>()),
  /** Ends the replay after the current case. The report covers the cases so far. */
  signal: v.optional(SIGNAL),
});

export type BacktestOptions = Input<typeof BACKTEST_OPTIONS>;
export type Plan = Parsed<typeof BACKTEST_OPTIONS>;
