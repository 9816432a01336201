// A run whose executor is another program. It waits in the store between the two calls, so any process can end it.

import { decisionOf } from '../audit/decisions.js';
import { sweepSome } from '../audit/sweep.js';
import { memoryKey } from '../core/domain/scope.js';
import { HindsightError, hasCode, messageOf } from '../core/errors.js';
import { reporter } from '../core/events.js';
import { BRIEFING, briefingsTag } from '../core/records/briefings.js';
import { digest } from '../core/records/digest.js';
import { applyInOrder } from '../core/records/order.js';
import { pagesOf } from '../core/records/pages.js';
import { bodyOf, isLive, type LiveRecord } from '../core/records/record.js';
import { registeringNames } from '../core/records/tenants.js';
import type { Runtime } from '../core/runtime.js';
import type { GivenEvidence } from '../evidence/source.js';
import { STANDARDS } from '../evidence/sources.js';
import { storable } from './answer.js';
import { type Attempt, startAttempt } from './attempt.js';
import { gather, recallFor } from './briefing.js';
import { conclude, enforceAudit, finish } from './conclusion.js';
import { type BriefingReceipt, briefingKey, carriedRules, resume, suspend } from './open-briefing.js';
import { effectiveDecision, liveMemories, memoriesOfCase } from './person/final-decision.js';
import { recordFailure } from './record-run.js';
import { beforeModel } from './rules/ladder.js';
import { announceEnd } from './telemetry.js';
import type { Conclusion, Finalized, HindsightFlowOptions, PreparedRun } from './types.js';
import { underWay } from './wrapper.js';

const OPEN_MS = 10 * 60_000;
/** A new briefing closes no more expired ones than this. */
const EXPIRED_PER_CALL = 5;

type Opened = Omit<GivenEvidence, 'previous'> &
  Pick<PreparedRun, 'runId' | 'facts'> & { briefingId: string; context: string };

/** Starts a two-step run. Where a rule or the estimate decides, it ends here, and no briefing is opened. */
export async function openBriefing(runtime: Runtime, options: HindsightFlowOptions): Promise<Opened | Conclusion> {
  const attempt = startAttempt(runtime, options);
  const { runId, facts, report, case: own } = attempt;
  return underWay(attempt, async () => {
    const [briefing] = await Promise.all([
      recallFor(attempt),
      expireBriefings(runtime, own.tenantId, EXPIRED_PER_CALL).catch(reportTo(runtime)),
    ]);
    const settled = await beforeModel(attempt, briefing);
    if (settled) return swept(attempt, finish(attempt, await conclude(attempt, briefing, settled)));
    const { briefingId, record } = suspend(attempt, briefing.shown);
    await registeringNames(runtime.store, [own], (names) =>
      applyInOrder(runtime.store, [...names, { op: 'put', record, began: attempt.began }], report),
    );
    // The second step withdraws it.
    attempt.announcement = undefined;
    const { previous: _previous, ...evidence } = briefing.given;
    return { briefingId, runId, context: briefing.context, facts, ...evidence };
  });
}

export async function decideBriefing(
  runtime: Runtime,
  tenantId: string,
  briefingId: string,
  given: Finalized,
): Promise<Conclusion> {
  const key = briefingKey(tenantId, briefingId);
  // The id is stored nowhere, so nobody can test a guess at the answer against this.
  const sent = digest(briefingId, JSON.stringify(given));
  const record = await read(runtime, key);
  if (record.type !== BRIEFING) return repeated(runtime, record, sent, given);
  if (record.at <= runtime.now() - OPEN_MS) {
    await expire(runtime, record);
    return repeated(runtime, await read(runtime, key), sent, given);
  }
  const { attempt, shown } = resume(runtime, record, sent);
  attempt.rules = carriedRules(attempt, record, briefingId);
  const answer = storable(attempt, given);
  const { standards } = await gather(attempt, STANDARDS);
  const evidence = { memories: [], evidenceMissing: (shown.learned as Partial<GivenEvidence>).evidenceMissing };
  const concluded = await conclude(attempt, { evidence, standards, shown }, answer);
  if (concluded.stored === 'none') {
    // Another server may have been first, or the write may have arrived after all.
    const now = await read(runtime, key).catch(reportTo(runtime));
    if (now && now.type !== BRIEFING) return repeated(runtime, now, sent, given);
  }
  return swept(attempt, finish(attempt, concluded, given));
}

async function swept({ runtime, case: own }: Attempt, conclusion: Conclusion): Promise<Conclusion> {
  if (conclusion.stored === 'primary') await sweepSome(runtime, own.tenantId);
  return conclusion;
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

async function expire(runtime: Runtime, record: LiveRecord): Promise<void> {
  const { attempt, shown } = resume(runtime, record);
  const { stored, failure } = await recordFailure(attempt, shown, new Error('No decision came within ten minutes.'));
  if (!failure) announceEnd(attempt, stored);
  // In a conflict, another process has closed it.
  else if (!hasCode(failure, 'conflict')) throw failure;
}

/** Answers a repeated submission with the first one's result, or with a later override. */
async function repeated(runtime: Runtime, receipt: LiveRecord, sent: string, given: Finalized): Promise<Conclusion> {
  const { decisionKey, answer } = bodyOf<BriefingReceipt>(receipt);
  if (answer === undefined) throw notOpen();
  if (answer !== sent) throw new HindsightError('conflict', 'This briefing has another decision already.');
  const run = decisionOf(await read(runtime, decisionKey));
  const { caseId, runId, reflection, degraded, heldOut, decision, reasons = [], decidedBy = 'model' } = run;
  const [{ store }, category] = [runtime, runtime.category(run.category)];
  const ofCase = caseId
    ? await memoriesOfCase(store, run, caseId)
    : liveMemories(await store.get([memoryKey(run, runId)]));
  const memories = ofCase.map(({ memory }) => memory);
  const final = effectiveDecision(category, run, { decision, reasons, decidedBy }, memories);
  // The first may still wait in an outbox. Writing the receipt again changes nothing, and reveals its durability.
  const stored = await store.apply([{ op: 'put', record: receipt }]);
  const conclusion = { runId, ...final, stored, reflection, degraded, heldOut } as Conclusion;
  enforceAudit(run.category, category, conclusion, given);
  return conclusion;
}

async function read({ store }: Runtime, key: string): Promise<LiveRecord> {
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

function reportTo(runtime: Runtime): (error: unknown) => undefined {
  return (error: unknown): undefined => void reporter(runtime)({ part: 'briefings', reason: messageOf(error) });
}
