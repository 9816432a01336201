import { groupEnding, maturedUntil } from '../../core/domain/ending.js';
import { decisionMeaning, isDecisionCategory } from '../../core/domain/vocabulary.js';
import type { CaseCount, CaseCountQuery, CaseGroup, DecisionStep, StoredCaseRow } from '../../core/ports/cases.js';
import type { Store } from '../../core/ports/store.js';
import { finalRows, oneRowPerCase, outcomeAt } from '../../core/records/case-row.js';
import type { Category } from '../../core/runtime.js';
import { DAY_MS } from '../../core/time.js';
import type { Share } from './statistics.js';

/** Runs that were decided alike and ended alike. Each measure is absent where it does not apply or is not known. */
export interface RunCount extends CaseCount {
  accepted?: boolean;
  adverse?: boolean;
  right?: boolean;
  /** The label is presumed, because the runs have matured. */
  presumed?: boolean;
  /** The category matures, and these runs are not old enough to. */
  young?: boolean;
}

export type Measure = 'accepted' | 'adverse' | 'right';

/** One run of a sample, as a count of one. */
export type SampledRun = RunCount & StoredCaseRow;

const OUTCOME_COLUMNS = ['decision', 'label', 'correct'] as const;

/** The exact counts of a period's runs, by decision and outcome, and by the columns in `query.by`. Acceptance needs `final`. */
export async function countRuns(
  store: Store,
  query: CaseCountQuery,
  category: Category,
  now: number,
): Promise<RunCount[]> {
  const by = [...(query.by ?? []), ...OUTCOME_COLUMNS];
  const name = (group: CaseGroup): string => JSON.stringify(by.map((column) => group[column]));
  const { since = Number.MIN_SAFE_INTEGER, until = Number.MAX_SAFE_INTEGER } = query;
  const cutOff = maturedUntil(category, now);
  // The runs too young to have matured are counted again. By day, that is needed only on the day of the cut-off.
  const youngUntil = by.includes('day') ? Math.min(until, (Math.floor(cutOff / DAY_MS) + 1) * DAY_MS - 1) : until;
  const [counts, young] = await Promise.all([
    store.countCases({ ...query, by }),
    since <= cutOff && cutOff < youngUntil
      ? store.countCases({ ...query, by, since: cutOff + 1, until: youngUntil })
      : [],
  ]);
  const youngCounts = new Map(young.map((count) => [name(count), count]));
  return counts.flatMap((count) => {
    const isAllYoung = since > cutOff || (count.day ?? cutOff) > cutOff;
    const own = isAllYoung ? count : youngCounts.get(name(count));
    // A row can be the first of its case among the young ones, and not among all.
    const [rows, cases] = [Math.min(count.rows, own?.rows ?? 0), Math.min(count.cases, own?.cases ?? 0)];
    return [
      withMeasures({ ...count, rows: count.rows - rows, cases: count.cases - cases }, category, true),
      withMeasures({ ...count, rows, cases }, category, false),
    ].filter((part) => part.rows + part.cases > 0);
  });
}

export function sampledRuns(rows: readonly StoredCaseRow[], category: Category, now: number): SampledRun[] {
  // Two users' equal caseIds are different cases.
  const standing = oneRowPerCase(rows.map((row) => ({ ...row, caseKey: row.partition + row.caseKey })));
  const keys = new Set(standing.map(({ key }) => key));
  const finals = finalRows(rows);
  return rows.map((row) => {
    const { label, correct } = outcomeAt(row) ?? {};
    const count = { ...row, label, correct, final: finals.has(row), rows: 1, cases: Number(keys.has(row.key)) };
    return withMeasures(count, category, row.at <= maturedUntil(category, now));
  });
}

/** The decision that the runs first came to, before a rule or a person replaced it. */
export function firstStep(count: CaseGroup): DecisionStep {
  return count.overruled?.[0] ?? count;
}

/** Whether the decision accepts the case. Undefined if it is absent or undeclared. */
export function accepts(category: Category, { decision }: DecisionStep): boolean | undefined {
  const meaning = decision === undefined ? 'unknown' : decisionMeaning(category, decision);
  return meaning === 'unknown' ? undefined : meaning === 'accept';
}

/**
 * Each case counts once: by its final decision for acceptance, and otherwise by its outcome. An immature case can only
 * have had a bad outcome, so it is left out.
 */
export function shareOf(counts: readonly RunCount[], measure: Measure): Share {
  const share: Share = [0, 0];
  for (const count of counts) {
    if (count.young && (measure === 'adverse' || (measure === 'right' && count.correct === undefined))) continue;
    const size = measure === 'accepted' ? (count.final ? count.rows : 0) : count.cases;
    if (count[measure]) share[0] += size;
    if (count[measure] !== undefined) share[1] += size;
  }
  return share;
}

function withMeasures<Count extends CaseCount>(
  count: Count,
  category: Category,
  isOldEnough: boolean,
): Count & RunCount {
  const accepted = accepts(category, count);
  const ending = groupEnding(category, { ...count, kind: 'run' }, isOldEnough);
  const adverse = isDecisionCategory(category) ? ending?.adverse : undefined;
  const byOutcome = category.judgeByOutcome && accepted && adverse !== undefined ? !adverse : undefined;
  const label = count.label ?? ending?.label;
  const young = category.matures && !isOldEnough;
  return { ...count, label, accepted, adverse, right: count.correct ?? byOutcome, presumed: ending?.presumed, young };
}
