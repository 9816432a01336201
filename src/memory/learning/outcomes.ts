import * as v from 'valibot';
import { parseCall } from '../../core/domain/call-options.js';
import { sameLabel } from '../../core/domain/category.js';
import { firstDecision } from '../../core/domain/decision.js';
import { OUTCOME } from '../../core/domain/memory.js';
import { type ReportedOutcome, withoutReason } from '../../core/domain/outcome.js';
import { type CheckedScope, checkNearMiss, memoryKey, SCOPE } from '../../core/domain/scope.js';
import { normalizeWord } from '../../core/domain/vocabulary.js';
import { HindsightError, hasCode, messageOf } from '../../core/errors.js';
import { type Degradation, reporter } from '../../core/events.js';
import { LIMITS, overLimit } from '../../core/input/limits.js';
import { ID, type Input, invalid, options, type Parsed } from '../../core/input/schema.js';
import type { Durability, OnDegraded, Store, Write } from '../../core/ports/store.js';
import { writesAreOff } from '../../core/read-only.js';
import { inBatches } from '../../core/records/batches.js';
import { applyInOrder, begun } from '../../core/records/order.js';
import { listAll } from '../../core/records/pages.js';
import { isLive, type RecordEvent, type StoredRecord, UNKNOWN_OWNER } from '../../core/records/record.js';
import { keyOf } from '../../core/records/writes.js';
import type { Runtime } from '../../core/runtime.js';
import { type CheckedOutcome, eventsWith, outcomeEvent, outcomeToStore } from '../outcome-event.js';
import { caseTag, memoryOf } from '../records.js';
import { cleanerOf } from '../scrubbed.js';
import { endsWithVerdict, outcomeWrites, withoutVerdicts } from './verdicts.js';

const REPORT = options({
  ...SCOPE,
  ...OUTCOME.entries,
  /** A run's or a note's id. */
  id: v.optional(ID),
  /** Instead of `id`: every memory of the case. */
  caseId: v.optional(ID),
});

/** The scope is the one that the memory was written in. */
export type OutcomeReport = Input<typeof REPORT>;
type CheckedReport = Parsed<typeof REPORT> & Pick<ReportedOutcome, 'restoredBy'>;

export interface OutcomeReceipt {
  /** The memories that have the outcome. */
  ids: string[];
  /** "repeated" when they all had it already, and "none" inside an evaluation or a backtest. */
  stored: Durability | 'repeated' | 'none';
}

export type OutcomeResult = ({ ok: true } & OutcomeReceipt) | { ok: false; error: HindsightError };

const SIDE_BY_SIDE = 16;

interface OutcomeTarget {
  id: string;
  key: string;
  record?: StoredRecord;
  decision?: string;
  /** The outcome that is about to be appended. */
  event?: RecordEvent;
  /** True where a later memory of its case has a verdict on the same decision, which counts for both. */
  superseded?: boolean;
}

export async function recordOutcome(runtime: Runtime, given: OutcomeReport): Promise<OutcomeReceipt> {
  const report = parseCall('recordOutcome', REPORT, given);
  checkNearMiss(report.category, runtime.categories.keys());
  return recordOnce(runtime, report);
}

/** `recordOutcome` without the spelling check, for a category that was read from the store. */
export async function attachOutcome(
  runtime: Runtime,
  { restoredBy, ...given }: OutcomeReport & Pick<ReportedOutcome, 'restoredBy'>,
): Promise<OutcomeReceipt> {
  return recordOnce(runtime, { ...parseCall('recordOutcome', REPORT, given), restoredBy });
}

async function recordOnce(runtime: Runtime, given: CheckedReport): Promise<OutcomeReceipt> {
  // Of several callers that send one outcome at once, the first wins. The others read again, and find it.
  for (let tries = 1; ; tries++) {
    try {
      return await runtime.keys.whenReady('write', () => readAndRecord(runtime, given));
    } catch (error) {
      if (!hasCode(error, 'conflict') || tries > LIMITS.outcomesPerMemory) throw error;
    }
  }
}

async function readAndRecord(runtime: Runtime, given: CheckedReport): Promise<OutcomeReceipt> {
  const scope = { tenantId: given.tenantId, userId: given.userId, category: given.category };
  const outcome = outcomeToStore(given, runtime.category(scope.category), cleanerOf(runtime, scope));
  // Before the look-up, since the run that it names was not stored either.
  if (writesAreOff()) return { ids: [], stored: 'none' };
  const [targets] = await Promise.all([
    findTargets(runtime.store, scope, given),
    runtime.trail.catchUp(scope.tenantId),
  ]);
  const last = targets.findLast(({ decision }) => decision !== undefined)?.decision;
  // One time for all the case's memories, so that none becomes its representative by being labelled last.
  const now = runtime.now();
  const reached = targets.flatMap((target) => {
    const judged = last === undefined || (target.decision !== undefined && sameLabel(target.decision, last));
    const own = judged ? outcome : labelAlone(outcome);
    return own ? { ...target, event: outcomeEvent(own, now, target.record, target.decision) } : [];
  });
  const others = given.id === undefined ? [] : await restOfCase(runtime.store, scope, targets[0]);
  const affected = withSuperseded(runtime, [...reached, ...others]);
  const changes = await Promise.all(
    affected.map(async (target) => {
      const { id, key, record, event } = target;
      // A memory that cannot be read in an outage may be a run's.
      const run = isLive(record) ? record.audit && memoryOf(record) : { ...scope, id };
      const entry = run && event && runtime.auditOutcome(run, record ? event : withoutReason(event));
      const began = { on: key };
      return {
        writes: begun(began, await writesFor(runtime, target)),
        entries: entry ? { ...entry, began, owners: record ? entry.owners : [...entry.owners, UNKNOWN_OWNER] } : [],
      };
    }),
  );
  let stored: OutcomeReceipt['stored'] = 'repeated';
  for (const batch of inBatches(changes, ({ writes }) => writes)) {
    const writes = batch.flatMap((change) => change.writes);
    if (writes.length === 0) continue;
    const entries = batch.flatMap((change) => change.entries);
    const durability = await runtime.trail.append(scope.tenantId, entries, writes);
    if (stored === 'repeated' || stored === 'primary' || durability === 'volatile') stored = durability;
  }
  const inLedger = affected.filter((_, i) => changes[i]?.writes.some(({ op }) => op !== 'append'));
  if (stored === 'primary' && inLedger.length > 0) await settleRaces(runtime, inLedger);
  if (stored === 'volatile') runtime.emit({ type: 'volatile_write' });
  return { ids: reached.map(({ id }) => id), stored: reached.some(({ event }) => event) ? stored : 'repeated' };
}

/**
 * Two callers that judge one memory at once each write the ledger as if they were alone. Whichever reads last here sees
 * both verdicts, and writes it again. Should that fail, the outcome is stored all the same, and the next one repairs
 * the ledger.
 */
async function settleRaces(runtime: Runtime, targets: readonly OutcomeTarget[]): Promise<void> {
  try {
    const records = await runtime.store.get(targets.map(({ key }) => key));
    for (const [i, target] of targets.entries()) {
      const record = records[i];
      const isAlone = (record?.events?.length ?? 0) <= (target.record?.events?.length ?? 0) + 1;
      if (isAlone && record?.overrides?.length === target.record?.overrides?.length) continue;
      await mendLedger(runtime, { ...target, record, event: undefined });
    }
  } catch (error) {
    reporter(runtime)({ part: 'lessons', reason: messageOf(error) });
  }
}

/**
 * Updates the ledger for a memory's outcomes, which may have been recorded in an outage without reading it or its case.
 */
export async function countDelivered(runtime: Runtime, key: string, primary: Store): Promise<void> {
  const [record] = await primary.get([key]);
  if (!isLive(record) || record.type !== 'memory' || !record.events?.length) return;
  const [memory, target] = [memoryOf(record), toTarget(record)];
  for (const each of withSuperseded(runtime, [target, ...(await restOfCase(primary, memory, target))]))
    await mendLedger({ ...runtime, store: primary }, each);
}

async function mendLedger(runtime: Runtime, target: OutcomeTarget): Promise<void> {
  const writes = await writesFor(runtime, target);
  if (writes.length > 0) await applyInOrder(runtime.store, begun({ on: target.key }, writes), reporter(runtime));
}

/** The other memories of the case of one that is named by its id. They get no outcome, and a verdict may move. */
async function restOfCase(store: Store, scope: CheckedScope, target?: OutcomeTarget): Promise<OutcomeTarget[]> {
  const caseId = isLive(target?.record) ? memoryOf(target.record).caseId : undefined;
  if (caseId === undefined) return [];
  const records = await listAll(store, { tag: caseTag(scope, caseId), limit: 100, order: 'oldest' });
  return records.flatMap((record) => (isLive(record) && record.key !== target?.key ? toTarget(record) : []));
}

/** A case that was decided the same way twice has one verdict in the ledger: that of the later decision. */
function withSuperseded(runtime: Runtime, ofOneCase: OutcomeTarget[]): OutcomeTarget[] {
  if (ofOneCase.length < 2) return ofOneCase;
  const order = ({ record: a }: OutcomeTarget, { record: b }: OutcomeTarget): number =>
    (b?.at ?? 0) - (a?.at ?? 0) || ((a?.revision ?? '') < (b?.revision ?? '') ? 1 : -1);
  const judged = new Set<string | undefined>();
  return ofOneCase.toSorted(order).map((target) => {
    const { record, event } = target;
    if (!isLive(record)) return target;
    const memory = memoryOf(record);
    const { decision } = firstDecision(memory);
    const word = decision && normalizeWord(decision);
    if (judged.has(word)) return { ...target, superseded: true };
    if (endsWithVerdict(memory, eventsWith(record, event), runtime.category(memory.category))) judged.add(word);
    return target;
  });
}

/** The writes for one memory. Even a repeated outcome adds any missing ledger entries. */
async function writesFor(runtime: Runtime, { key, record, event, superseded }: OutcomeTarget): Promise<Write[]> {
  const seen = record && (record.events ?? []).map(({ id }) => id);
  const appends: Write[] = event ? [{ op: 'append', key, event, seen }] : [];
  if (!isLive(record)) return appends;
  const events = eventsWith(record, event);
  // Only its case's last decision waits to mature, and this may be an earlier one.
  if (events.length === 0 && !superseded) return [];
  const memory = memoryOf({ ...record, events });
  const own = outcomeWrites(memory, events, runtime.category(memory.category));
  const learned = superseded ? withoutVerdicts(own) : own;
  const stored = record.events?.length && learned.length > 0 ? await runtime.store.get(learned.map(keyOf)) : [];
  // An entry that is written again moves ahead of others of its date, which would change what `asOf` shows.
  const fresh = learned.filter(
    (write, i) => !('record' in write) || ledgerContent(write.record) !== ledgerContent(stored[i]),
  );
  return [...appends, ...fresh];
}

function ledgerContent(record: StoredRecord | undefined): string {
  return JSON.stringify([record?.at, record?.body, record?.tags, record?.measure]);
}

/** A row that fails stops no other. Rows for one id or case are recorded in their order. */
export async function recordOutcomes(runtime: Runtime, rows: readonly OutcomeReport[]): Promise<OutcomeResult[]> {
  if (!Array.isArray(rows)) throw invalid('outcomes', 'an array', rows);
  if (rows.length > LIMITS.batch)
    throw overLimit('The batch', `${LIMITS.batch} outcomes`, 'Pass them in several calls.');
  const results: OutcomeResult[] = [];
  const attempt = async (row: OutcomeReport): Promise<OutcomeResult> => {
    try {
      return { ok: true, ...(await recordOutcome(runtime, row)) };
    } catch (error) {
      if (error instanceof HindsightError) return { ok: false, error };
      throw error;
    }
  };
  let group = new Map<unknown, OutcomeReport>();
  const send = async (): Promise<void> => {
    results.push(...(await Promise.all([...group.values()].map(attempt))));
    group = new Map();
  };
  for (const [i, row] of rows.entries()) {
    const name = row?.id ?? row?.caseId;
    // An id and a caseId may name one memory, so they are never processed concurrently.
    const otherKind = (row?.id === undefined) !== (rows[i - 1]?.id === undefined);
    if (group.size === SIDE_BY_SIDE || group.has(name) || otherKind) await send();
    group.set(name, row);
  }
  await send();
  return results;
}

/** `correct` judges a case's last decision, and says nothing of a different one or of a note with none. */
function labelAlone({ body, at }: CheckedOutcome): CheckedOutcome | undefined {
  const outcome = JSON.parse(body) as ReportedOutcome;
  return outcome.label === undefined && !outcome.withdrawn?.includes('label')
    ? undefined
    : { body: JSON.stringify({ ...outcome, correct: undefined }), at };
}

/** The memories that an outcome names, oldest first. */
async function findTargets(store: Store, scope: CheckedScope, { id, caseId }: CheckedReport): Promise<OutcomeTarget[]> {
  if ((id === undefined) === (caseId === undefined)) {
    throw new HindsightError('invalid_argument', 'An outcome needs either an id or a caseId, and not both.');
  }
  let outage: Degradation | undefined;
  const report: OnDegraded = (degradation) => {
    if (degradation.part === 'store') outage = degradation;
  };
  const records =
    id === undefined
      ? await listAll(store, { tag: caseTag(scope, caseId ?? ''), limit: 100, order: 'oldest' }, report)
      : await store.get([memoryKey(scope, id)], report);
  const targets = records.filter(isLive).map(toTarget);
  if (targets.length > 0) return targets;
  // An id gives the key, so the outcome can wait in the outbox. Should the id prove unknown, it is set aside.
  if (outage && id !== undefined && !records[0]) return [{ id, key: memoryKey(scope, id) }];
  const what = id === undefined ? `the caseId "${caseId}"` : `the id "${id}"`;
  if (outage)
    throw new HindsightError('store_unavailable', `${outage.reason} None of them has ${what}. Try again later.`);
  throw new HindsightError(
    'not_found',
    `No memory in the category "${scope.category}" has ${what}. Pass the tenantId, category and userId that it was written with.`,
  );
}

function toTarget(record: StoredRecord & { body: string }): OutcomeTarget {
  const { id, decision } = memoryOf(record);
  return { id, key: record.key, record, decision };
}
