import type { Case } from './case.js';

/** The columns that every CSV export of memories has, before its facts. */
const SIGNATURE: readonly string[] = [
  ...['id', 'at', 'category', 'private_to', 'subject_id', 'case_id'],
  ...['text', 'decision', 'confidence', 'outcome', 'correct', 'outcome_at'],
];
const LATER = ['decided_by', 'decider', 'first_decision', 'risk', 'risk_version', 'policy', 'flags', 'reasons'];
const FORMULA_GUARD = /^'(?=[=+\-@\t\r＝＋－＠])/;

/**
 * If this package's export wrote the header, the columns that describe a memory and would be taken for its facts. In
 * any other file, `category` or `confidence` is a fact like the rest.
 */
export function exportedColumns(names: readonly string[]): string[] | undefined {
  if (!SIGNATURE.every((name) => names.includes(name))) return;
  // An older export lacks these columns, and may have facts of their names, among the facts.
  const own = names.slice(0, names.indexOf('outcome_at'));
  const later = LATER.filter((name) => own.includes(name));
  return ['category', 'case_id', 'confidence', ...later];
}

/** The case as it was before it was exported. */
export function unexported(row: Case, columns: readonly string[]): Case {
  const facts = Object.entries(row.facts)
    .filter(([name]) => !columns.includes(name))
    .map(([name, value]) => [
      columns.find((column) => name === `fact_${column}`) ?? name,
      typeof value === 'string' ? value.replace(FORMULA_GUARD, '') : value,
    ]);
  return {
    ...row,
    ...(row.text !== undefined && { text: row.text.replace(FORMULA_GUARD, '') }),
    ...(row.outcome !== undefined && { outcome: row.outcome.replace(FORMULA_GUARD, '') }),
    ...(row.facts.case_id !== undefined && { caseId: String(row.facts.case_id).replace(FORMULA_GUARD, '') }),
    facts: Object.fromEntries(facts),
  };
}
