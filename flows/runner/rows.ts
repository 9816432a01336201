import { readCases } from 'genkitx-hindsight';
import type { Case } from '../case.js';

export type FileFormat = NonNullable<Parameters<typeof readCases>[1]>;

/** The outcome stands beside the case, never in it, so that no flow can be handed it. */
export type Row = { line: number; input: Case; outcome?: string } | { line: number; error: Error };

const SUBJECT_COLUMNS: readonly string[] = ['subject_id', 'applicant_id', 'customer_id'];

/** The whole file is read first, for the progress bar's total and to check the names of its columns. */
export async function readRows(path: string, format: FileFormat, blind = false, links: string[] = []): Promise<Row[]> {
  const rows: Row[] = [];
  for await (const row of readCases(path, format)) {
    if ('error' in row) {
      rows.push(row);
      continue;
    }
    const { id, text, at, outcome, facts: columns } = row.case;
    const subject = SUBJECT_COLUMNS.map((name) => columns[name]).find((value) => value || value === 0);
    const facts = Object.fromEntries(
      Object.entries(columns).filter(([name]) => links.includes(name) || !SUBJECT_COLUMNS.includes(name)),
    );
    rows.push({
      line: row.line,
      outcome,
      input: { facts, text, at, caseId: id, subjectId: subject?.toString() ?? id, blind: blind && id !== undefined },
    });
  }

  return rows;
}

export function columnsOf(rows: readonly Row[]): string[] {
  return [...new Set(rows.flatMap((row) => ('input' in row ? Object.keys(row.input.facts) : [])))];
}
