// A run whose executor is another program. It waits in the store between the two calls, so any process can end it.

import { randomUUID } from 'node:crypto';
import { decisionOf } from '../audit/decisions.js';
import { sweepSome } from '../audit/sweep.js';
import { memoryKey } from '../core/domain/scope.js';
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
import { type Answer, storable } from './answer.js';
import { Attempt } from './attempt.js';
import { briefingOf, type Shown } from './brief.js';
import { packed, unpacked } from './carried.js';
import { type Gathered, gather } from './gather.js';
import { finished, timed } from './observed.js';
import { briefingRecord, type Receipt, resumed } from './open-briefing.js';
import { keptIn, memoriesOfCase } from './person/final-decision.js';
import { type Final, finalOf, lastWord } from './person/last-word.js';
import { recordFailure, recordSuccess } from './record-run.js';
import { hasLadder, Ladder, ruleInput } from './rules/ladder.js';
import type { Finalized, HindsightFlowOptions, HindsightFlowResult, PreparedRun } from './types.js';
import { enforceAudit, reflectionOf } from './wrapper.js';

const OPEN_MS = 10 * 60_000;
/** A new briefing closes no more expired ones than this. */
const EXPIRED_PER_CALL = 5;

type Live = StoredRecord & { body: string };
type Opened = Omit<Given, 'previous'> & Pick<PreparedRun, 'runId' | 'facts'> & { briefingId: string; context: string };
type Result = HindsightFlowResult<never>;
type Decided = Final & Pick<Result, 'runId' | 'stored' | 'degraded' | 'heldOut'> & Partial<Pick<Result, 'reflection'>>;

/** Where a rule or the estimate decides, the run ends here, and no briefing is opened. */
export async function openBriefing(runtime: Runtime, options: HindsightFlowOptions): Promise<Opened | Decided> {
  const attempt = new Attempt(runtime, options);
  const { runId, facts, report, case: own } = attempt;
  attempt.announce();
  try {
    const [gathered] = await Promise.all([
      timed(attempt, 'recall', () => gather(attempt)),
      expireBriefings(runtime, own.tenantId, EXPIRED_PER_CALL).catch(reportTo(runtime)),
    ]);
    const { context, given, shown } = briefingOf(attempt, gathered);
    const { absent } = gathered;
    const input = hasLadder(runtime.category(own.category)) ? ruleInput(attempt, gathered) : undefined;
    const ladder = input && new Ladder(attempt, input, absent);
    const settled = await ladder?.before();
    if (ladder && settled) {
      // Only a model reads lessons.
      const answer = await ladder.after(settled);
      const decided = await written(attempt, { ...shown, lessons: undefined }, answer, gathered);
      await attempt.withdraw();
      return await ended(attempt, answer, decided);
    }
    const carried = input && hasAfterRules(attempt) ? packed({ input, absent }) : undefined;
    const briefingId = carried ? `${randomUUID()}.${carried.text}` : randomUUID();
    const record = briefingRecord(keyOf(own.tenantId, briefingId), attempt, shown, carried?.key);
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
  const { attempt, shown, carriedKey } = resumed(runtime, record, sent);
  if (hasAfterRules(attempt) !== (carriedKey !== undefined))
    throw new HindsightError(
      'conflict',
      'This server and the one that gave the briefing disagree on whether its category has after-rules. Give all servers one config, and ask for a new briefing.',
    );
  const { began } = attempt;
  const first = storable(attempt, given);
  const carried = carriedKey && unpacked(briefingId.slice(briefingId.indexOf('.') + 1), carriedKey);
  const answer = carried ? await new Ladder(attempt, carried.input, carried.absent).after(first) : first;
  const { standards } = await gather(attempt, STANDARDS);
  // An erasure takes the runs that began before it, and this one began with its briefing.
  attempt.began = began;
  const { evidenceMissing } = shown.learned as GivenMissing;
  const decided = await written(attempt, shown, answer, { given: { memories: [], evidenceMissing }, standards });
  if (decided.stored === 'none') {
    // Another server may have been first, or the write may have arrived after all.
    const now = await read(runtime, key).catch(reportTo(runtime));
    if (now && now.type !== BRIEFING) return repeated(runtime, now, sent, given);
  }
  return ended(attempt, answer, decided, given);
}

function hasAfterRules({ runtime, case: own }: Attempt): boolean {
  return runtime.category(own.category).rules?.some(({ after }) => after) ?? false;
}

async function written(
  attempt: Attempt,
  shown: Shown,
  answer: Answer,
  gathered: Pick<Gathered, 'given' | 'standards'>,
): Promise<Decided> {
  const { runId, degraded } = attempt;
  const reflection = reflectionOf(attempt, answer, gathered);
  const { previous } = gathered.standards;
  const writing = timed(attempt, 'write', () => recordSuccess(attempt, shown, answer, reflection, previous));
  const stored = await attempt.tolerate<Durability | 'none'>('write', writing, 'none');
  return {
    runId,
    ...finalOf(attempt, answer, previous),
    stored,
    reflection,
    degraded,
    heldOut: shown.heldOut || undefined,
  };
}

async function ended(attempt: Attempt, own: Answer, decided: Decided, given?: Finalized): Promise<Decided> {
  const { decision, reasons, decidedBy, reflection, stored } = decided;
  finished(attempt, { decision: own.decision, decidedBy: own.decidedBy, reflection, stored });
  enforceAudit(attempt, stored, given, { decision, reasons, decidedBy });
  if (stored === 'primary') await sweepSome(attempt.runtime, attempt.case.tenantId);
  return decided;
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

/** The answer that the first decision got, from its record, or a person's since. */
async function repeated(runtime: Runtime, receipt: Live, sent: string, given: Finalized): Promise<Decided> {
  const { decisionKey, answer } = bodyOf<Receipt>(receipt);
  if (answer === undefined) throw notOpen();
  if (answer !== sent) throw new HindsightError('conflict', 'This briefing has another decision already.');
  const record = await read(runtime, decisionKey);
  const run = decisionOf(record);
  const { category, caseId, runId, reflection, degraded, heldOut, decision, reasons = [], decidedBy = 'model' } = run;
  const { store } = runtime;
  const ofCase = caseId ? await memoriesOfCase(store, run, caseId) : keptIn(await store.get([memoryKey(run, runId)]));
  const memories = ofCase.map(({ memory }) => memory);
  const final = lastWord(runtime, run, { decision, reasons, decidedBy }, memories);
  // The first may still wait in an outbox. Writing the receipt again changes nothing, and tells how lasting it is.
  const stored = await store.apply([{ op: 'put', record: receipt }]);
  enforceAudit({ runtime, runId, degraded, case: { category } }, stored, given, final);
  return { runId, ...final, stored, reflection, degraded, heldOut: heldOut || undefined };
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
