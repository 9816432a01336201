export type HindsightErrorCode =
  | 'invalid_argument'
  | 'limit_exceeded'
  | 'user_required'
  | 'identity_mismatch'
  | 'conflict'
  | 'not_found'
  | 'invalid_file'
  | 'invalid_row'
  | 'audit_failed'
  | 'budget_exceeded'
  | 'model_unavailable'
  | 'embedder_failed'
  | 'missing_dependency'
  | 'record_refused'
  | 'store_unavailable'
  | 'store_misconfigured'
  | 'store_full'
  | 'store_damaged'
  | 'store_closed'
  | 'migration_needed'
  | 'newer_format';

/**
 * Every error that the package raises. `code` is stable; the message names the cause and the cure.
 *
 * @example
 * ```ts
 * import { createHindsight, HindsightError } from 'genkitx-hindsight';
 *
 * try {
 *   await createHindsight().recordOutcome({ category: 'credit', caseId: 'loan-1042', label: 'repaid' });
 * } catch (error) {
 *   if (!(error instanceof HindsightError) || error.code !== 'not_found') throw error;
 * }
 * ```
 */
export class HindsightError extends Error {
  override readonly name = 'HindsightError';
  readonly code: HindsightErrorCode;
  /** With `audit_failed`: the executor's result, which has no durable record. */
  declare readonly result?: unknown;
  /** With `audit_failed` from a run: the final decision, since a rule may have overruled `result`. */
  declare readonly final?: {
    decision?: string;
    reasons: string[];
    decidedBy: 'rule' | 'estimate' | 'model' | 'person';
  };

  constructor(
    code: HindsightErrorCode,
    message: string,
    options: { cause?: unknown; result?: unknown; final?: HindsightError['final'] } = {},
  ) {
    super(message, 'cause' in options ? { cause: options.cause } : undefined);
    this.code = code;
    // Not enumerable, so that it stays out of logs and out of an error that is sent to a client as JSON.
    if ('result' in options) Object.defineProperty(this, 'result', { value: options.result });
    if (options.final) Object.defineProperty(this, 'final', { value: options.final });
  }
}

export function hasCode<Code extends HindsightErrorCode>(
  error: unknown,
  ...codes: Code[]
): error is HindsightError & { code: Code } {
  return error instanceof HindsightError && codes.includes(error.code as Code);
}

const REFUSALS = [
  'conflict',
  'not_found',
  'record_refused',
  'limit_exceeded',
  'newer_format',
  'migration_needed',
] as const;

/** True when the store works and turned down this one batch, so that trying again cannot help. */
export function isRefusal(error: unknown): error is HindsightError & { code: (typeof REFUSALS)[number] } {
  return hasCode(error, ...REFUSALS);
}

export function messageOf(error: unknown): string {
  if (error instanceof Error) return typeof error.message === 'string' ? error.message : 'an Error with no message';
  return typeof error === 'string' ? error : `a thrown ${typeof error} that is not an Error`;
}
