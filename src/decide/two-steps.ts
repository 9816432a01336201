// A run whose executor is another program. It waits in the store between the two calls, so any process can end it.

import { randomUUID } from 'node:crypto';
import { decisionOf } from '../audit/decisions.js';
import { sweepSome } from '../audit/sweep.js';
import { HindsightError, hasCode, messageOf } from '../core/errors.js';
import { reporter } from '../core/events.js';
import type { Durability } from '../core/ports/store.js';
import { BRIEFING, briefingsTag } from '../core/records/briefings.js';
import { digest } from '../core/records/digest.js';
import { applyInOrder } from '../core/records/order.js';
import { pagesOf } from '../core/records/pages.js';
import { bodyOf, isLive, type StoredRecord } from '../core/records/record.js';
import { listingNames } from '../core/records/tenants.js';
import type { Runtime } from '../core/runtime.js';
import type { GivenMissing } from '../evidence/missing.js';
import { type Given, STANDARDS } from '../evidence/sources.js';
import { storable } from './answer.js';
import { Attempt } from './attempt.js';
import { briefingOf } from './brief.js';
import { gather } from './gather.js';
import { finished, timed } from './observed.js';
import { briefingRecord, type Receipt, resumed } from './open-briefing.js';
import { recordFailure, recordSuccess } from './record-run.js';
import type { Finalized, HindsightFlowOptions, HindsightFlowResult, PreparedRun } from './types.js';
import { enforceAudit, reflectionOf } from './wrapper.js';

const OPEN_MS = 10 * 60_000;
/** A new briefing closes no more expired ones than this. */
const EXPIRED_PER_CALL = 5;

type Live = StoredRecord & { body: string };
type Opened = Omit<Given, 'previous'> & Pick<PreparedRun, 'runId' | 'facts'> & { briefingId: string; context: string };
type Decided = Partial<Pick<HindsightFlowResult<never>, 'runId' | 'stored' | 'reflection' | 'degraded' | 'heldOut'>>;

export async function openBriefing(runtime: Runtime, options: HindsightFlowOptions): Promise<Opened> {
  const attempt = new Attempt(runtime, options);
  const { runId, facts, report, case: own } = attempt;
  const briefingId = randomUUID();
  attempt.announce();
  try {
    const [gathered] = await Promise.all([
      timed(attempt, 'recall', () => gather(attempt)),
      expireBriefings(runtime, own.tenantId, EXPIRED_PER_CALL).catch(reportTo(runtime)),
    ]);
    const { context, given, shown } = briefingOf(attempt, gathered);
    const record = briefingRecord(keyOf(own.tenantId, briefingId), attempt, shown);
    await listingNames(runtime.store, [own], (names) =>
      applyInOrder(runtime.store, [...names, { op: 'put', record, began: attempt.began }], report),
    );
    const { previous: _previous, ...evidence } = given;
    return { briefingId, runId, context, facts, ...evidence };
  } catch (error) {
    await attempt.withdraw();
    throw error;
  }
}

export async function decideBriefing(
  runtime: Runtime,
  tenantId: string,
  briefingId: string,
  given: Finalized,
): Promise<Decided> {
  // The id is stored nowhere, so nobody can test a guess at the answer against this.
  const [key, sent] = [keyOf(tenantId, briefingId), digest(briefingId, JSON.stringify(given))];
  const record = await read(runtime, key);
  if (record.type !== BRIEFING) return repeated(runtime, record, sent, given);
  if (record.at <= runtime.now() - OPEN_MS) {
    await expire(runtime, record);
    return repeated(runtime, await read(runtime, key), sent, given);
  }
  const { attempt, shown } = resumed(runtime, record, sent);
  const { runId, degraded, began } = attempt;
  const answer = storable(attempt, given);
  const { standards } = await gather(attempt, STANDARDS);
  // An erasure takes the runs that began before it, and this one began with its briefing.
  attempt.began = began;
  const { evidenceMissing } = shown.learned as GivenMissing;
  const reflection = reflectionOf(attempt, answer, { given: { memories: [], evidenceMissing }, standards });
  const writing = timed(attempt, 'write', () => recordSuccess(attempt, shown, answer, reflection, standards.previous));
  const stored = await attempt.tolerate<Durability | 'none'>('write', writing, 'none');
  if (stored === 'none') {
    // Another server may have been first, or the write may have arrived after all.
    const now = await read(runtime, key).catch(reportTo(runtime));
    if (now && now.type !== BRIEFING) return repeated(runtime, now, sent, given);
  }
  finished(attempt, { decision: answer.decision, reflection, stored });
  enforceAudit(attempt, stored, given);
  if (stored === 'primary') await sweepSome(runtime, tenantId);
  return { runId, stored, reflection, degraded, heldOut: shown.heldOut || undefined };
}

/** Records as failed the runs whose decision never came, and counts them. */
export async function expireBriefings(
  runtime: Runtime,
  tenantId: string,
  most = Number.POSITIVE_INFINITY,
): Promise<number> {
  const due = { tag: briefingsTag(tenantId), until: runtime.now() - OPEN_MS, order: 'oldest' } as const;
  let expired = 0;
  for await (const page of pagesOf(runtime.store, { ...due, limit: EXPIRED_PER_CALL })) {
    for (const record of page.filter(isLive)) await expire(runtime, record);
    expired += page.length;
    if (expired >= most) break;
  }
  return expired;
}

async function expire(runtime: Runtime, record: Live): Promise<void> {
  const { attempt, shown } = resumed(runtime, record);
  try {
    const stored = await recordFailure(attempt, shown, new Error('No decision came within ten minutes.'));
    finished(attempt, { failed: true, stored });
  } catch (error) {
    // Another process has closed it.
    if (!hasCode(error, 'conflict')) throw error;
  }
}

/** The answer that the first decision got, from its record. */
async function repeated(runtime: Runtime, receipt: Live, sent: string, given: Finalized): Promise<Decided> {
  const { decisionKey, answer } = bodyOf<Receipt>(receipt);
  if (answer === undefined) throw notOpen();
  if (answer !== sent) throw new HindsightError('conflict', 'This briefing has another decision already.');
  const record = await read(runtime, decisionKey);
  const { category, runId, reflection, degraded, heldOut } = decisionOf(record);
  // The first may still wait in an outbox. Writing the receipt again changes nothing, and tells how lasting it is.
  const stored = await runtime.store.apply([{ op: 'put', record: receipt }]);
  enforceAudit({ runtime, runId, degraded, case: { category } }, stored, given);
  return { runId, stored, reflection, degraded, heldOut: heldOut || undefined };
}

async function read({ store }: Runtime, key: string): Promise<Live> {
  let outage: string | undefined;
  const [record] = await store.get([key], ({ reason }) => {
    outage = reason;
  });
  if (isLive(record)) return record;
  if (record || outage === undefined) throw notOpen();
  throw new HindsightError('store_unavailable', `The briefing cannot be read now. Send the decision again. ${outage}`);
}

function notOpen(): HindsightError {
  return new HindsightError(
    'not_found',
    'No such briefing is open. It is over ten minutes old, or its person or case was erased. Ask for a new one.',
  );
}

function keyOf(tenantId: string, briefingId: string): string {
  return digest('briefing', tenantId, briefingId);
}

function reportTo(runtime: Runtime): (error: unknown) => undefined {
  return (error: unknown): undefined => void reporter(runtime)({ part: 'briefings', reason: messageOf(error) });
}
