import type { Decided } from './decide-rows.js';

export interface Summary {
  rows: number;
  decided: number;
  failed: number;
  notTried: number;
  withPrecedent: number;
  withoutModel: number;
  needsReview: number;
  /** Decisions with no record that is promised to last. */
  notStored: number;
  /** Columns that the flow was not given, as observed in the runs. */
  leftOut: string[];
  decisions: Record<string, { count: number; outcomes: Record<string, number> }>;
}

export function emptySummary(rows: number): Summary {
  const counts = {
    decided: 0,
    failed: 0,
    notTried: 0,
    withPrecedent: 0,
    withoutModel: 0,
    needsReview: 0,
    notStored: 0,
  };
  return { rows, ...counts, leftOut: [], decisions: {} };
}

export function addToSummary(summary: Summary, { input, outcome, verdict }: Decided): void {
  summary.decided++;
  if (verdict.memories.length) summary.withPrecedent++;
  if (!verdict.result) summary.withoutModel++;
  if (verdict.reflection.needsReview) summary.needsReview++;
  if (verdict.stored !== 'primary' && verdict.stored !== 'outbox') summary.notStored++;

  const accounted = new Set([...verdict.kept, ...summary.leftOut]);
  summary.leftOut.push(...Object.keys(input.facts).filter((name) => !accounted.has(name)));

  // No prototype, since an outcome is the file's own text.
  const tally = summary.decisions[verdict.decision] ?? { count: 0, outcomes: Object.create(null) };
  summary.decisions[verdict.decision] = tally;
  tally.count++;

  if (outcome) tally.outcomes[outcome] = (tally.outcomes[outcome] ?? 0) + 1;
}
