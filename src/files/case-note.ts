import { type Facts, type FactValue, NO_TEXT, type Note, type Outcome, type Scope } from '../core/domain/memory.js';
import { HindsightError } from '../core/errors.js';
import type { Category } from '../core/runtime.js';
import { DAY_MS } from '../core/time.js';
import type { Case } from './reading/case.js';
import type { ReadRow } from './reading/case-reader.js';
import { type Field, isFact, KNOWN_COLUMNS, subjectOf } from './reading/rows.js';

const VERDICTS = new Map(Object.entries({ true: true, yes: true, 1: true, false: false, no: false, 0: false }));

/** A row that could be read. */
export type FileRow = Extract<ReadRow, { case: Case }>;

/** What a row asks for: a case to store, or an outcome for one that is stored. */
export type Entry = { note: Note & { facts?: Facts } } | { id: string; outcome: Outcome };

export interface EntryOptions {
  outcomesOnly?: boolean;
  /** How many days after its case an outcome with no date became known. */
  lag?: number;
}

/** Nothing for a late outcome that is only a dash, since none is known yet. */
export function entryOf(
  { case: row, renamed = [] }: FileRow,
  scope: Scope,
  { links }: Category,
  { outcomesOnly, lag }: EntryOptions,
): Entry | undefined {
  const { id, text, at, outcome: label } = row;
  const { decision, correct, outcome_at: knownAt = row.facts.outcome_date } = row.facts;
  if (row.facts.private_to !== undefined) {
    throw new HindsightError(
      'invalid_row',
      'it is private to a user, and imported cases are shared. To move private memories, export them as .jsonl.',
    );
  }
  const facts = Object.entries(row.facts).filter(([name]) => isFact(name, links));
  const outcome =
    label === undefined && correct === undefined
      ? undefined
      : { label, correct: verdictOf(correct), at: knownAt?.toString() };

  const isFactCell = ([name]: Field): boolean => !KNOWN_COLUMNS.has(name) && isFact(name, links);
  // A case whose facts are all dashes is still a case.
  const isCase =
    text !== undefined ||
    facts.length > 0 ||
    decision !== undefined ||
    ((id ?? label) !== undefined && renamed.some(isFactCell));
  if (outcomesOnly || !isCase) {
    if (id !== undefined && outcome) return { id, outcome: { ...outcome, at: outcome.at ?? at } };
    if (id !== undefined && renamed.some(([name]) => name === 'outcome')) return undefined;
    throw new HindsightError(
      'invalid_row',
      outcomesOnly
        ? 'an outcome needs an id and a label. Fill them in, or name their columns with --id and --outcome.'
        : 'the row is no case (it has no text or fact) and no outcome (which needs an id and a label). Fill it in.',
    );
  }
  return {
    note: {
      ...scope,
      id,
      caseId: row.caseId ?? id,
      // Subjects span categories, and loan 42 is not customer 42.
      subjectId: subjectOf(row.facts) ?? (id && `${scope.category}:${id}`),
      text: text ?? NO_TEXT,
      facts: facts.length > 0 ? Object.fromEntries(facts) : undefined,
      decision: decision?.toString().normalize('NFKC'),
      at,
      ...(at === undefined && { undated: true }),
      outcome: outcome && { ...outcome, at: outcome.at ?? lagged(at, lag) },
    },
  };
}

/** An outcome that is in the file is known by now, whatever the lag. */
function lagged(at: string | undefined, days: number | undefined): string | undefined {
  if (at === undefined || days === undefined) return undefined;
  const knownAt = Date.parse(at) + days * DAY_MS;
  return knownAt <= Date.now() ? new Date(knownAt).toISOString() : undefined;
}

function verdictOf(cell: FactValue | undefined): boolean | undefined {
  const verdict = VERDICTS.get(String(cell).toLowerCase());
  if (cell === undefined || verdict !== undefined) return verdict;
  throw new HindsightError('invalid_row', '"correct" must be true, false, yes, no, 1 or 0.');
}
