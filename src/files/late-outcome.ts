import type { Outcome } from '../core/domain/memory.js';
import { type CheckedScope, memoryKey } from '../core/domain/scope.js';
import { HindsightError } from '../core/errors.js';
import { strictReader } from '../core/records/pages.js';
import { isLive, type StoredRecord } from '../core/records/record.js';
import type { Runtime } from '../core/runtime.js';
import { recordOutcome } from '../memory/learning/outcomes.js';
import { type CheckedOutcome, checkOutcome } from '../memory/outcome-event.js';
import { caseTag } from '../memory/records.js';

const RUNS_OF_A_CASE = 100;

/** An undated outcome counts as known if it was ever recorded, or an old file would undo a later correction. */
export function hasOutcome({ events = [] }: Pick<StoredRecord, 'events'>, { body, at }: CheckedOutcome): boolean {
  return events.some((event) => event.body === body && (at === undefined || event.at === at));
}

/** Gives an outcome to the case with this id, or else to the run or note. */
export async function importOutcome(
  runtime: Runtime,
  scope: CheckedScope,
  id: string,
  outcome: Outcome,
  dryRun = false,
): Promise<'outcomes' | 'unchanged' | 'erased'> {
  const store = strictReader(runtime.store);
  const category = runtime.category(scope.category);
  const checked = checkOutcome('The outcome', outcome, category, runtime.redactor(scope.tenantId));
  const ofCase = await store.list({ tag: caseTag(scope, id), limit: RUNS_OF_A_CASE, order: 'newest' });
  const records = ofCase.length > 0 ? ofCase : await store.get([memoryKey(scope, id)]);
  if (!records[0]) {
    const cure = 'Check --category and --tenant, or import the case first.';
    throw new HindsightError('not_found', `no case or run in "${scope.category}" has the id "${id}". ${cure}`);
  }
  const live = records.filter(isLive);
  if (live.length === 0) return 'erased';
  // `correct` goes to a case's last decision alone, so the others can hold only the label.
  const labelled = { ...checked, body: JSON.stringify({ label: outcome.label }) };
  const has = (record: StoredRecord): boolean => outcome.label === undefined || hasOutcome(record, labelled);
  const judged = live.filter((record) => hasOutcome(record, checked));
  if (judged.length > 0 && live.every((record) => judged.includes(record) || has(record))) return 'unchanged';
  if (dryRun) return 'outcomes';
  const target = ofCase.length > 0 ? { caseId: id } : { id };
  const { stored } = await recordOutcome(runtime, { ...scope, ...target, ...outcome });
  return stored === 'repeated' ? 'unchanged' : 'outcomes';
}
