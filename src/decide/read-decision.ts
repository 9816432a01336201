import type { Finalized } from './types.js';

/** Other names for the fields of a result. */
export interface FieldNames {
  decision?: string;
  confidence?: string;
  reasons?: string;
}

/** Reads a result by the usual field names. A value of the wrong kind is passed on, for reflection to flag. */
export function readDecision(result: unknown, names: FieldNames = {}): Omit<Finalized, 'response'> {
  const values = (named: string | undefined, ...usual: string[]): unknown[] =>
    (named ? [named] : usual).map((name) => Object(result)[name]).filter((value) => value !== undefined);
  const isGiven = (value: unknown): boolean => value !== null && value !== '';
  const decisions = values(names.decision, 'decision', 'verdict');
  const reasons = values(names.reasons, 'reasons', 'reason').find(isGiven);
  return {
    // An empty decision is passed on too, for a decision category to flag.
    decision: (decisions.find(isGiven) ?? decisions[0]) as string,
    confidenceScore: values(names.confidence, 'confidenceScore', 'confidence_score', 'confidence').find(
      isGiven,
    ) as number,
    reasons: (typeof reasons === 'string' ? [reasons] : reasons) as string[],
  };
}
