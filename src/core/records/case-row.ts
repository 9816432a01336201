import type { Memory, Ruling } from '../domain/memory.js';
import type { CheckedScope } from '../domain/scope.js';
import { normalizeWord } from '../domain/vocabulary.js';
import { factKey } from '../input/facts.js';
import type { DecisionStep, OutcomeState, StoredCaseRow } from '../ports/cases.js';
import { digest } from './digest.js';

export function caseKey({ tenantId, category }: Omit<CheckedScope, 'userId'>, caseId: string): string {
  return digest('case row', tenantId, category, caseId);
}

/** One text for a value however it was written: "C17" and "c17 ", or 4316 and "4316". */
export function comparableValue(value: string | number | boolean): string {
  return normalizeWord(String(value));
}

/** The digest under which a category's rows with this value of a fact are indexed. */
export function valueKey(category: string, fact: string, value: string | number | boolean): string {
  return digest('value', category, factKey(fact), comparableValue(value));
}

/** A row's outcome as it was known at a time. */
export function outcomeAt({ outcomes }: StoredCaseRow, time = Number.POSITIVE_INFINITY): OutcomeState | undefined {
  return outcomes.findLast(({ at }) => at <= time);
}

const byPerson = (row: StoredCaseRow): number => Number(row.decidedBy === 'person');

function later(a: StoredCaseRow, b: StoredCaseRow): number {
  return a.at - b.at || (a.revision > b.revision ? 1 : -1);
}

/** The row with each case's final decision: a person's, or else the latest decision. Two users' caseIds are apart. */
export function finalRows(rows: Iterable<StoredCaseRow>): Set<StoredCaseRow> {
  const weight = (row: StoredCaseRow): number => byPerson(row) + Number(row.decision !== undefined);
  const finals = new Map<string, StoredCaseRow>();
  for (const row of rows) {
    const other = finals.get(row.partition + row.caseKey);
    if (!other || (weight(row) - weight(other) || later(row, other)) > 0) finals.set(row.partition + row.caseKey, row);
  }
  return new Set(finals.values());
}

/**
 * Whether `a` rather than `b` represents their case: the latest label wins, then a person's decision, then the latest
 * row.
 */
export function outranksInCase(a: StoredCaseRow, b: StoredCaseRow, time?: number): boolean {
  const labelledAt = (row: StoredCaseRow): number => {
    const outcome = outcomeAt(row, time);
    return outcome?.label === undefined ? -Number.MAX_VALUE : outcome.at;
  };
  return (labelledAt(a) - labelledAt(b) || byPerson(a) - byPerson(b) || later(a, b)) > 0;
}

/** The representative row of each case, in the order in which the cases first appear. */
export function oneRowPerCase<Row extends StoredCaseRow>(rows: Iterable<Row>, time?: number): Row[] {
  const standing = new Map<string, Row>();
  for (const row of rows) {
    const other = standing.get(row.caseKey);
    if (!other || outranksInCase(row, other, time)) standing.set(row.caseKey, row);
  }
  return [...standing.values()];
}

/** A memory's decision, and those that it replaced, as its row has them. */
export function decisionSteps(memory: Memory): DecisionStep & Pick<StoredCaseRow, 'overruled'> {
  const decidedBy =
    memory.decidedBy ?? (memory.request !== undefined && memory.decision !== undefined ? 'model' : undefined);
  const overruled = memory.overruled?.filter((ruling) => ruling.decidedBy !== 'person').map(stepOf);
  return { overruled, ...stepOf({ decision: memory.decision, decidedBy, by: memory.by }) };
}

function stepOf({ decision, decidedBy, by }: Partial<Ruling>): DecisionStep {
  const isNamed = decidedBy === 'rule' || decidedBy === 'person';
  return { decision: decision && normalizeWord(decision), decidedBy, decider: isNamed ? by : undefined };
}
