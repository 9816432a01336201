import { type CategoryOptions, checkCategoryOptions } from '../../core/domain/category.js';
import { costsOf } from '../../core/domain/cut-off.js';
import type { Costs } from '../../core/domain/decision.js';
import { checkAmount } from '../../core/domain/model-call.js';
import { vocabulary } from '../../core/domain/vocabulary.js';
import { HindsightError } from '../../core/errors.js';
import {
  checkBoolean,
  checkFunction,
  checkIds,
  checkKeys,
  fields,
  invalid,
  oneOf,
  optional,
} from '../../core/input/arguments.js';
import type { Finalized, PreparedRun } from '../../decide/types.js';
import type { Case, CaseRow } from '../../files/reading/case.js';
import { EVEN_COSTS } from '../comparison/score.js';

export interface BacktestAnswer extends Partial<Finalized> {
  decision: string;
  /** On any scale on which higher is likelier to end badly. When absent, the decision and its confidence stand in. */
  risk?: number;
}

/** Decides one case, whose facts are `run.facts`. It is called without memory and then with it, unless a rule or triage has decided. */
export type Decide = (
  context: string,
  run: PreparedRun & Pick<Case, 'id' | 'at'> & { request: string },
) => Promise<BacktestAnswer>;

export interface BacktestOptions {
  rows: Iterable<CaseRow> | AsyncIterable<CaseRow>;
  decide: Decide;
  /** The category's settings, as in production. */
  settings: CategoryOptions & { adverseOutcomes: string[] };
  /** The request of a case with no `text`. */
  request?: string;
  /** How late an outcome is known: in days for dated cases, and in cases for undated ones. */
  lag?: number;
  /** Instead of `lag`: the column that says when each outcome became known. */
  outcomeDate?: string;
  /** Whether memory learns how declined cases ended. False when absent, since a lender never does. */
  revealDeclined?: boolean;
  /** The decisions that leave a case to a person. When absent, the category's `referDecisions`. */
  undecided?: string[];
  /** What such a case counts as; "declined" when absent. */
  undecidedAs?: 'declined' | 'accepted';
  /** The price of each kind of error. When absent, `settings.costs`, or else 1. Triage goes by the settings alone. */
  costs?: { acceptedBad?: number; declinedGood?: number };
  onProgress?: (done: number, total: number) => void;
  /** Ends the replay after the current case. The report covers the cases so far. */
  signal?: AbortSignal;
}

export type Plan = BacktestOptions &
  Required<Pick<BacktestOptions, 'request' | 'revealDeclined' | 'undecided' | 'undecidedAs'>>;

const KEYS =
  'rows decide settings request lag outcomeDate revealDeclined undecided undecidedAs costs onProgress signal'.split(
    ' ',
  );

const checkCosts = fields({ acceptedBad: checkAmount, declinedGood: checkAmount });

export function planOf(options: BacktestOptions): Plan {
  checkKeys('backtest', options, KEYS);
  const { rows, settings, outcomeDate, costs = {} } = options;
  if (typeof rows !== 'object' || !rows || !(Symbol.iterator in rows || Symbol.asyncIterator in rows)) {
    throw invalid('rows', 'what readCases yields', rows);
  }
  checkFunction('decide', options.decide);
  optional('onProgress', options.onProgress, checkFunction);
  checkCategoryOptions('settings', settings);
  checkIds('settings.adverseOutcomes', settings.adverseOutcomes);
  if (outcomeDate !== undefined && typeof outcomeDate !== 'string') {
    throw invalid('outcomeDate', "a column's name", outcomeDate);
  }
  return {
    ...options,
    request: options.request ?? 'Case',
    lag: optional('lag (--lag)', options.lag, checkAmount),
    revealDeclined: optional('revealDeclined', options.revealDeclined, checkBoolean) ?? false,
    undecided: optional('undecided', options.undecided, checkIds) ?? [...vocabulary(settings).decisions.refer],
    undecidedAs: optional('undecidedAs', options.undecidedAs, oneOf('declined', 'accepted')) ?? 'declined',
    costs: checkCosts('costs', costs),
  };
}

/** The prices of one case's errors. */
export function pricesOf({ settings, costs }: Pick<Plan, 'settings' | 'costs'>, facts: unknown): Costs {
  const own = settings.costs ? costsOf(settings, facts) : EVEN_COSTS;
  const { acceptedBad = own?.acceptedBad, declinedGood = own?.declinedGood } = costs ?? {};
  if (acceptedBad !== undefined && declinedGood !== undefined) return { acceptedBad, declinedGood };
  const message =
    'settings.costs threw, or did not return acceptedBad and declinedGood as numbers above 0. Correct it.';
  throw new HindsightError('invalid_argument', message);
}
