import type { Case, CaseRow } from '../cases/case.js';
import { hasCode } from '../core/errors.js';
import { entryOf } from '../transfer/case-note.js';

const SAMPLED_ROWS = 100;

/** What a file's rows turn out to hold, so that a wrong mapping of its columns shows. */
export class Columns {
  /** Of the first rows. */
  readonly facts = new Set<string>();
  hasOutcome = false;

  async *watch(rows: AsyncIterable<CaseRow>, category: string, links?: string[]): AsyncGenerator<CaseRow> {
    let sampled = 0;
    for await (const row of rows) {
      if ('case' in row) {
        this.hasOutcome ||= row.case.outcome !== undefined || row.case.facts.correct !== undefined;
        if (sampled++ < SAMPLED_ROWS) for (const name of factNames(row.case, category, links)) this.facts.add(name);
      }
      yield row;
    }
  }
}

function factNames(row: Case, category: string, links?: string[]): string[] {
  try {
    const entry = entryOf(row, { category }, false, links);
    return 'note' in entry ? Object.keys(entry.note.facts ?? {}) : [];
  } catch (error) {
    if (hasCode(error, 'invalid_row')) return []; // The import reports it.
    throw error;
  }
}
