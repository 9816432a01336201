import { stringify } from 'safe-stable-stringify';
import type { Case } from '../cases/case.js';
import { isFact, subjectOf } from '../cases/rows.js';
import type { FactValue, Note, Outcome, Scope } from '../core/domain/memory.js';
import { NO_TEXT } from '../core/domain/memory.js';
import { HindsightError } from '../core/errors.js';
import { digest } from '../core/records/digest.js';

const VERDICTS = new Map(Object.entries({ true: true, yes: true, 1: true, false: false, no: false, 0: false }));

/** What a row asks for: a case to store, or an outcome for one that is stored. */
export type Entry = { note: Note & { id: string } } | { id: string; outcome: Outcome };

/** `isCase` is for a row that is known to be a case, though its cells only say that values are missing. */
export function entryOf(
  row: Case,
  scope: Scope,
  outcomesOnly = false,
  links?: readonly string[],
  isCase = false,
): Entry {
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

  if (outcomesOnly || (!isCase && text === undefined && facts.length === 0 && decision === undefined)) {
    if (id !== undefined && outcome) return { id, outcome: { ...outcome, at: outcome.at ?? at } };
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
      // Its content names a row without an id, so that importing it again finds it.
      id: id ?? `row-${digest(stringify(row))}`,
      caseId: row.caseId ?? id,
      // Subjects span categories, and loan 42 is not customer 42.
      subjectId: subjectOf(row.facts) ?? (id && `${scope.category}:${id}`),
      text: text ?? NO_TEXT,
      facts: facts.length > 0 ? Object.fromEntries(facts) : undefined,
      decision: decision?.toString().normalize('NFKC'),
      at,
      ...(at === undefined && { undated: true }),
      outcome,
    },
  };
}

function verdictOf(cell: FactValue | undefined): boolean | undefined {
  const verdict = VERDICTS.get(String(cell).toLowerCase());
  if (cell === undefined || verdict !== undefined) return verdict;
  throw new HindsightError('invalid_row', '"correct" must be true, false, yes, no, 1 or 0.');
}
