import { factKey } from '../../core/input/facts.js';
import type { OutcomeState, StoredCaseRow } from '../../core/ports/cases.js';
import { valueKey } from '../../core/records/case-row.js';
import { digest } from '../../core/records/digest.js';
import type { StoredRecord } from '../../core/records/record.js';
import { caseRow, storedMemory } from '../case-row.js';
import type { Dialect, SqlDatabase, SqlValue } from './database.js';

/** The `label_hint` of a case that has had more than one label. */
export const SEVERAL_LABELS = '*';

/** By a category's digest: the facts whose values have rows in `case_links`. */
export type IndexedFacts = (category: string) => readonly string[];

export interface TableRows {
  row: Record<string, unknown>;
  links: { value: string; at: number; revision: string; key: string; fact?: string; label_hint?: string }[];
  /** For `staleCountsSql`: everything under which the case is counted. */
  counted: { scope: string; at: number; case_key: string }[];
}

/** Text columns hold no NUL and no half of a surrogate pair, so these are escaped as in JSON. */
export function toColumn<T extends string | undefined>(text: T): T {
  return (text && JSON.stringify(text).slice(1, -1)) as T;
}

function fromColumn(text: string): string {
  return text.includes('\\') ? (JSON.parse(`"${text}"`) as string) : text;
}

/** Makes a field of what is selected. It sees no value that is absent. */
type Reader = (value: never) => unknown;

function readList(text: string): string[] {
  return text === '' ? [] : text.split(',');
}

function readOutcomes(json: string): OutcomeState[] {
  const states = JSON.parse(json) as OutcomeState[];
  return states.map((state) => Object.assign(state, { label: state.label && fromColumn(state.label) }));
}

/** The column of `cases` that holds each field. */
const COLUMNS: Record<keyof StoredCaseRow, [column: string, read?: Reader]> = {
  key: ['key'],
  revision: ['revision'],
  category: ['category_key'],
  partition: ['part'],
  caseKey: ['case_key'],
  kind: ['kind'],
  at: ['at'],
  undated: ['undated', Boolean],
  subjects: ['subjects', readList],
  decision: ['decision', fromColumn],
  decidedBy: ['decided_by'],
  decider: ['decider', JSON.parse],
  overruled: ['overruled', JSON.parse],
  triageWould: ['triage_would', fromColumn],
  policy: ['policy', fromColumn],
  confidence: ['confidence', Number],
  risk: ['risk', Number],
  heldOut: ['held_out', Boolean],
  unit: ['unit'],
  groups: ['monitored', JSON.parse],
  outcomes: ['outcomes', readOutcomes],
  facts: ['facts', JSON.parse],
};

export const FIELDS = Object.keys(COLUMNS) as (keyof StoredCaseRow)[];

/** With those of the values that a count works out. */
const READERS: Record<string, Reader | undefined> = {
  ...Object.fromEntries(FIELDS.map((field) => [field, COLUMNS[field][1]])),
  label: fromColumn,
  correct: Boolean,
  final: Boolean,
  day: Number,
  rows: Number,
  cases: Number,
};

/** The SQL of a field of `c`. */
export function fieldSql(dialect: Dialect, field: keyof StoredCaseRow): string {
  return dialect.fields?.[field] ?? `c.${COLUMNS[field][0]}`;
}

/** Chooses candidates for a label, as of any time. The label itself then decides. */
export function labelHint(label: string): string {
  return digest('label', label).slice(0, 8);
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
  const columns: TableRows['row'] = {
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
    subjects: String(row.subjects),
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
    facts: JSON.stringify(row.facts),
    label: toColumn(latest?.label),
    correct: latest?.correct,
    outcome_at: latest?.at,
    label_hint: hint,
    outcomes: latest && JSON.stringify(outcomes.map((state) => ({ ...state, label: toColumn(state.label) }))),
  };
  return {
    row: columns,
    links: links.map(([value, fact]) => ({ value, at, revision, key, fact, label_hint: hint })),
    counted: [category, ...links.map(([value]) => value)].map((scope) => ({ scope, at, case_key: row.caseKey })),
  };
}

/** The digest of each linked value, with its fact. A subject has no fact. */
function linkedValues(
  { category, subjects, facts = {} }: StoredCaseRow,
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
      if (row[i] !== null) read[name] = readers[i]?.(row[i] as never) ?? row[i];
    });
    return read as T;
  });
}
