import { type Facts, NO_TEXT, type Note, type Outcome } from '../core/domain/memory.js';
import type { CheckedScope } from '../core/domain/scope.js';
import type { Category } from '../core/runtime.js';
import { DAY_MS } from '../core/time.js';
import { factsWhere } from '../memory/fact-filter.js';
import type { FileRow } from './reading/case-reader.js';
import { isFact, KNOWN_COLUMNS, subjectOf } from './reading/rows.js';

const VERDICTS = new Map(Object.entries({ true: true, yes: true, 1: true, false: false, no: false, 0: false }));
const PROBLEMS = {
  private: 'it is private to a user, and imported cases are shared. To move private memories, export them as .jsonl.',
  verdict: '"correct" must be true, false, yes, no, 1 or 0.',
  noOutcome: 'an outcome needs an id and a label. Fill them in, or name their columns with --id and --outcome.',
  empty: 'the row is no case (it has no text or fact) and no outcome (which needs an id and a label). Fill it in.',
};

/** What a row asks for. With no note, the outcome is for the stored case of the row's id. */
export interface ImportEntry {
  note?: Omit<Note, 'facts' | 'at'> & { facts?: Facts; at?: string };
  outcome?: Outcome;
  problem?: string;
}

export interface EntryOptions {
  scope: CheckedScope;
  outcomesOnly?: boolean;
  /** How many days after its case an outcome with no date became known. */
  lag?: number;
}

/** Turns a row into a note or an outcome. The entry is empty for a late outcome that is only a dash. */
export function toEntry({ case: row, renamed }: FileRow, { links }: Category, options: EntryOptions): ImportEntry {
  const { scope, outcomesOnly, lag } = options;
  const { id, text, at, outcome: label } = row;
  const { decision, correct: verdict, outcome_at: knownAt = row.facts.outcome_date } = row.facts;
  if (row.facts.private_to !== undefined) return { problem: PROBLEMS.private };
  const correct = VERDICTS.get(String(verdict).toLowerCase());
  if (verdict !== undefined && correct === undefined) return { problem: PROBLEMS.verdict };
  const hasOutcome = (label ?? correct) !== undefined;
  const facts = factsWhere(row.facts, (name) => isFact(name, links));
  const hasFacts = Object.keys(facts).length > 0;

  // A case whose facts are all dashes is still a case.
  const isCase =
    hasFacts ||
    (text ?? decision) !== undefined ||
    ((id ?? label) !== undefined && renamed.some(([name]) => !KNOWN_COLUMNS.has(name) && isFact(name, links)));
  if (outcomesOnly || !isCase) {
    if (id !== undefined && hasOutcome) return { outcome: { label, correct, at: knownAt?.toString() ?? at } };
    if (id !== undefined && renamed.some(([name]) => name === 'outcome')) return {};
    return { problem: outcomesOnly ? PROBLEMS.noOutcome : PROBLEMS.empty };
  }
  const outcome = hasOutcome ? { label, correct, at: knownAt?.toString() ?? lagged(at, lag) } : undefined;
  const note = {
    tenantId: scope.tenantId,
    category: scope.category,
    id,
    caseId: row.caseId ?? id,
    // Subjects span categories, and loan 42 is not customer 42.
    subjectId: subjectOf(row.facts) ?? (id && `${scope.category}:${id}`),
    text: text ?? NO_TEXT,
    facts: hasFacts ? facts : undefined,
    decision: decision?.toString().normalize('NFKC'),
    at,
    undated: at === undefined,
    outcome,
  };
  return { note, outcome };
}

/** An outcome that is in the file is known by now, whatever the lag. */
function lagged(at: string | undefined, days: number | undefined): string | undefined {
  if (at === undefined || days === undefined) return undefined;
  const knownAt = Date.parse(at) + days * DAY_MS;
  return knownAt <= Date.now() ? new Date(knownAt).toISOString() : undefined;
}
