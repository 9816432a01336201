import { stringify } from 'csv-stringify/sync';
import type { StoredDecision } from '../audit/entries.js';
import type { PersonalRecord } from '../audit/person-export.js';
import type { Risk } from '../core/domain/assessment.js';
import type { Memory } from '../core/domain/memory.js';
import { overLimit } from '../core/input/limits.js';
import type { Store } from '../core/ports/store.js';
import { strictReader } from '../core/records/pages.js';
import { bodyOf, isLive } from '../core/records/record.js';
import { awaitsReview } from '../memory/learning/flags.js';
import { columnName, MAX_COLUMNS } from './reading/rows.js';

/** Without it, Excel reads UTF-8 as a legacy encoding. */
const BYTE_ORDER_MARK = '\ufeff';

/** `audit` is the key of a run's decision record. */
type Exported = Memory & { risk?: number; riskVersion?: string; audit?: string; error?: string; isLoose?: boolean };

function flagsOf(memory: Exported): string | undefined {
  const flags = [
    ...(memory.reflection?.issues.map(({ code }) => code) ?? []),
    memory.error === undefined ? awaitsReview(memory) && 'awaiting_review' : 'failed',
    memory.isLoose && 'loose_match',
  ];
  return flags.filter(Boolean).join('; ') || undefined;
}

/** `exportedColumns` knows an export by these. */
const COLUMNS: Record<string, (memory: Exported) => unknown> = {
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
  risk: ({ risk }: Exported) => risk,
  risk_version: ({ riskVersion }: Exported) => riskVersion,
  policy: ({ policyVersion }: Memory) => policyVersion,
  flags: flagsOf,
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

/** Only the decision record says which version of the estimate gave a risk. */
async function withRiskVersions(store: Store, page: readonly Exported[]): Promise<Exported[]> {
  const keys = page.flatMap(({ risk, audit }) => (risk === undefined ? [] : (audit ?? [])));
  const records = (await strictReader(store).get(keys)).filter(isLive);
  const risks = new Map(records.map((record) => [record.key, bodyOf<StoredDecision>(record).learned?.risk as Risk]));
  return page.map((memory) => ({ ...memory, riskVersion: risks.get(memory.audit ?? '')?.version }));
}

/** Memories, with a column for each fact. The pages are read twice, first for the facts' names. */
export async function* memoriesAsCsv(
  store: Store,
  pages: () => AsyncIterable<Exported[]>,
  onRows?: (count: number) => void,
): AsyncGenerator<string> {
  const names = new Set<string>();
  for await (const page of pages()) {
    for (const { facts = {} } of page) for (const name of Object.keys(facts)) names.add(name);
    if (names.size > MAX_COLUMNS)
      throw overLimit(
        'The number of facts',
        `${MAX_COLUMNS} columns`,
        'Choose one with --category, or in the filters.',
      );
  }
  const facts = [...names].sort();
  const headers = facts.map((name) => (Object.hasOwn(COLUMNS, columnName(name)) ? `fact_${name}` : name));
  yield BYTE_ORDER_MARK + csv([[...Object.keys(COLUMNS), ...headers]]);
  for await (const page of pages()) {
    yield csv(
      (await withRiskVersions(store, page)).map((memory) => {
        const own = new Map(Object.entries(memory.facts ?? {}));
        return [...Object.values(COLUMNS).map((cell) => cell(memory)), ...facts.map((name) => own.get(name))];
      }),
    );
    onRows?.(page.length);
  }
}

export async function* personAsCsv(records: AsyncIterable<PersonalRecord>): AsyncGenerator<string> {
  yield BYTE_ORDER_MARK + csv([['type', 'at', 'data', 'outcomes']]);
  for await (const { type, at, data, outcomes } of records) yield csv([[type, at, data, outcomes]]);
}
