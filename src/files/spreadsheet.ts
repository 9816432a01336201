import { stringify } from 'csv-stringify/sync';
import type { PersonalRecord } from '../audit/person-export.js';
import type { Memory } from '../core/domain/memory.js';
import { overLimit } from '../core/input/limits.js';
import type { Store } from '../core/ports/store.js';
import { pagesOf, whole } from '../core/records/pages.js';
import { isLive } from '../core/records/record.js';
import { memoryOf } from '../memory/records.js';
import { columnName, MAX_COLUMNS } from './reading/rows.js';

/** Without it, Excel reads UTF-8 as a legacy encoding. */
const BYTE_ORDER_MARK = '\ufeff';

/** `exportedColumns` knows an export by these. */
const COLUMNS: Record<string, (memory: Memory) => unknown> = {
  id: ({ id }: Memory) => id,
  at: ({ at }: Memory) => at,
  category: ({ category }: Memory) => category,
  private_to: ({ userId }: Memory) => userId,
  subject_id: ({ subjectId }: Memory) => subjectId,
  case_id: ({ caseId }: Memory) => caseId,
  text: ({ text }: Memory) => text,
  decision: ({ decision }: Memory) => decision,
  decided_by: ({ decidedBy, request, decision }: Memory) =>
    decidedBy ?? (request !== undefined && decision !== undefined ? 'model' : undefined),
  decider: ({ by }: Memory) => by,
  first_decision: ({ overruled }: Memory) => overruled?.[0]?.decision,
  confidence: ({ confidenceScore }: Memory) => confidenceScore,
  reasons: ({ reasons }: Memory) => (reasons?.length ? reasons.join('; ') : undefined),
  outcome: ({ outcome }: Memory) => outcome?.label,
  correct: ({ outcome }: Memory) => outcome?.correct,
  outcome_at: ({ outcome }: Memory) => outcome?.at,
};

function csv(rows: unknown[][]): string {
  return stringify(rows, {
    escape_formulas: true,
    quoted_string: true,
    record_delimiter: 'windows',
    quoted_match: /[\r\n]/,
    cast: {
      boolean: String,
      // A negative number is no formula.
      number: (value: number) => ({ value: String(value), escape_formulas: false }),
    },
  });
}

/** The memories under a tag, with a column for each fact. The store is read twice, first for the facts' names. */
export async function* memoriesAsCsv(
  store: Store,
  tag: string,
  onRows: (count: number) => void,
): AsyncGenerator<string> {
  async function* pages(): AsyncGenerator<Memory[]> {
    for await (const page of pagesOf(whole(store), { tag, limit: 50, order: 'oldest' })) {
      yield page.filter(isLive).map((record) => memoryOf(record));
    }
  }
  const names = new Set<string>();
  for await (const page of pages()) {
    for (const { facts = {} } of page) for (const name of Object.keys(facts)) names.add(name);
    if (names.size > MAX_COLUMNS) throw overLimit('The number of facts', `${MAX_COLUMNS} columns`, 'Pass --category.');
  }
  const facts = [...names].sort();
  const headers = facts.map((name) => (Object.hasOwn(COLUMNS, columnName(name)) ? `fact_${name}` : name));
  yield BYTE_ORDER_MARK + csv([[...Object.keys(COLUMNS), ...headers]]);
  for await (const page of pages()) {
    yield csv(
      page.map((memory) => {
        const own = new Map(Object.entries(memory.facts ?? {}));
        return [...Object.values(COLUMNS).map((cell) => cell(memory)), ...facts.map((name) => own.get(name))];
      }),
    );
    onRows(page.length);
  }
}

export async function* personAsCsv(records: AsyncIterable<PersonalRecord>): AsyncGenerator<string> {
  yield BYTE_ORDER_MARK + csv([['type', 'at', 'data', 'outcomes']]);
  for await (const { type, at, data, outcomes } of records) yield csv([[type, at, data, outcomes]]);
}
