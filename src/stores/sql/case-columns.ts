import { factKey } from '../../core/input/facts.js';
import type { CaseRow, OutcomeState } from '../../core/ports/cases.js';
import { valueKey } from '../../core/records/case-row.js';
import { commonDigest } from '../../core/records/digest.js';
import type { StoredRecord } from '../../core/records/record.js';
import { caseRow, storedMemory } from '../case-row.js';
import type { Dialect, SqlDatabase, SqlValue } from './database.js';

/** The `label_hint` of a case that has had more than one label. */
export const SEVERAL_LABELS = '*';

/** By a category's digest: the facts whose values have rows in `case_links`. */
export type IndexedFacts = (category: string) => readonly string[];

export interface TableRows {
  row: Record<string, string | number | boolean | undefined>;
  links: { value: string; at: number; revision: string; key: string; fact?: string; label_hint?: string }[];
  /** For `staleCountsSql`: everything under which the case is counted. */
  counted: { scope: string; at: number; case_key: string }[];
}

/** Text columns hold no NUL and no half of a surrogate pair, so these are escaped as in JSON. */
export function toColumn<T extends string | undefined>(text: T): T {
  return (text && JSON.stringify(text).slice(1, -1)) as T;
}

function fromColumn(text: unknown): string | undefined {
  if (typeof text !== 'string') return undefined;
  return text.includes('\\') ? (JSON.parse(`"${text}"`) as string) : text;
}

/** Chooses candidates for a label, as of any time. The label itself then decides. */
export function labelHint(label: string): string {
  return commonDigest('label', label).slice(0, 8);
}

/** A memory's rows in `cases` and `case_links`. Other records have none. */
export function tableRows(record: StoredRecord | undefined, indexed: IndexedFacts): TableRows | undefined {
  const memory = storedMemory(record);
  const row = caseRow(record, memory);
  if (!memory || !row) return undefined;
  const { key, revision, at, category, outcomes } = row;
  const [label, other] = new Set(outcomes.flatMap((state) => state.label ?? []));
  const hint = other === undefined ? label && labelHint(label) : SEVERAL_LABELS;
  const links = [...linkedValues(row, indexed(category))];
  const latest = outcomes.at(-1);
  return {
    row: {
      key,
      revision,
      tenant: toColumn(memory.tenantId),
      category: toColumn(memory.category),
      category_key: category,
      part: row.partition,
      case_key: row.caseKey,
      kind: row.kind,
      at,
      undated: row.undated,
      subjects: row.subjects.join(),
      decision: toColumn(row.decision),
      decided_by: row.decidedBy,
      decider: JSON.stringify(row.decider),
      overruled: JSON.stringify(row.overruled),
      triage_would: toColumn(row.triageWould),
      policy: toColumn(row.policy),
      confidence: row.confidence,
      risk: row.risk,
      held_out: row.heldOut,
      unit: row.unit,
      monitored: JSON.stringify(row.groups),
      label: toColumn(latest?.label),
      correct: latest?.correct,
      outcome_at: latest?.at,
      outcomes: latest && JSON.stringify(outcomes.map((state) => ({ ...state, label: toColumn(state.label) }))),
      label_hint: hint,
      facts: JSON.stringify(row.facts),
    },
    links: links.map(([value, fact]) => ({ value, at, revision, key, fact, label_hint: hint })),
    counted: [category, ...links.map(([value]) => value)].map((scope) => ({ scope, at, case_key: row.caseKey })),
  };
}

/** The digest of each linked value, with its fact. A subject has no fact. */
function linkedValues(
  { category, subjects, facts = {} }: CaseRow,
  indexed: readonly string[],
): Map<string, string | undefined> {
  const values = new Map<string, string | undefined>(subjects.map((subject) => [subject, undefined]));
  for (const [name, fact] of indexed.length === 0 ? [] : Object.entries(facts)) {
    const column = toColumn(factKey(name));
    if (!indexed.includes(column)) continue;
    for (const value of [fact ?? []].flat()) values.set(valueKey(category, name, value), column);
  }
  return values;
}

export function selectedColumns(
  { exact, groups, facts, decider }: Dialect,
  withFacts: boolean,
): Record<keyof CaseRow, string> {
  return {
    key: 'c.key',
    revision: 'c.revision',
    category: 'c.category_key',
    partition: 'c.part',
    caseKey: 'c.case_key',
    kind: 'c.kind',
    at: 'c.at',
    undated: 'c.undated',
    subjects: 'c.subjects',
    decision: 'c.decision',
    decidedBy: 'c.decided_by',
    decider,
    overruled: 'c.overruled',
    triageWould: 'c.triage_would',
    policy: 'c.policy',
    confidence: exact('c.confidence'),
    risk: exact('c.risk'),
    heldOut: 'c.held_out',
    unit: 'c.unit',
    groups,
    outcomes: "coalesce(c.outcomes, '[]')",
    facts: withFacts ? facts : 'NULL',
  };
}

const fromJson = (text: unknown): unknown => JSON.parse(text as string);

const READERS: Record<string, (value: unknown) => unknown> = {
  undated: Boolean,
  heldOut: Boolean,
  correct: Boolean,
  final: Boolean,
  confidence: Number,
  risk: Number,
  day: Number,
  rows: Number,
  cases: Number,
  decision: fromColumn,
  decider: fromJson,
  overruled: fromJson,
  triageWould: fromColumn,
  policy: fromColumn,
  label: fromColumn,
  groups: fromJson,
  facts: fromJson,
  subjects: (text: unknown) => (text === '' ? [] : String(text).split(',')),
  outcomes: (text: unknown) =>
    (fromJson(text) as OutcomeState[]).map(({ label, ...state }) => ({ ...state, label: fromColumn(label) })),
};

/** Selects each expression under its name, as the port has it and without the nulls. */
export async function selectNamed<T>(
  database: SqlDatabase,
  columns: Record<string, string>,
  rest: string,
  values: SqlValue[],
): Promise<T[]> {
  const names = Object.keys(columns);
  const readers = names.map((name) => READERS[name]);
  return (await database.select(Object.values(columns), rest, values)).map((row) => {
    const read: Record<string, unknown> = {};
    names.forEach((name, i) => {
      if (row[i] !== null) read[name] = readers[i]?.(row[i]) ?? row[i];
    });
    return read as T;
  });
}
