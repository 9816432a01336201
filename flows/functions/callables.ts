import { randomUUID } from 'node:crypto';
import { HttpsError } from 'firebase-functions/https';
import { error as logError } from 'firebase-functions/logger';
import { z } from 'genkit';
import { HindsightError, type Reflection } from 'genkitx-hindsight';
import type { Ruled } from '../case.js';
import { type CreditResult, defineCredit } from '../credit.js';
import { Application } from '../credit-policy.js';
import { defineFraud, type FraudResult } from '../fraud.js';
import { Transaction } from '../fraud-policy.js';
import { app } from './app.js';
import { Id, isBadInput, parse } from './input.js';

interface Ids {
  runId: string;
  /** What an outcome names later. */
  caseId: string;
}

/** Act on `decision`. `result` is the model's own answer, which a rule may have replaced. */
interface Decided<Result> extends Ids, Pick<Ruled<Result>, 'decision' | 'reasons' | 'decidedBy' | 'result'> {
  recorded: boolean;
  needsReview: boolean;
  reflection?: Reflection;
  /** The ids of the recalled runs, without their content: they are other people's cases. */
  precedents: string[];
  /** The parts of memory that failed. The cause is in the log. */
  degraded: string[];
}

const Body = z
  .object({ runId: Id.optional(), caseId: Id.optional(), text: z.string().max(10_000).optional() })
  .strict();
const Loan = Body.extend({ applicantId: Id, facts: Application });
const Payment = Body.extend({
  customerId: Id,
  // A payment that is sent again after an outage must keep its time, or a backlog would look like a burst.
  at: z.string().datetime({ offset: true }).optional(),
  facts: Transaction,
});

let credit: ReturnType<typeof defineCredit> | undefined;
let fraud: ReturnType<typeof defineFraud> | undefined;

export async function decideCredit(tenantId: string, body: unknown): Promise<Decided<CreditResult>> {
  const { applicantId, ...application } = parse(Loan, body);
  const ids = idsOf(application);
  const started = await app();
  credit ??= defineCredit(started);
  try {
    // No userId: the memory is the lender's, so that one officer's case is a precedent for all.
    return recorded(ids, await credit.decide({ ...application, ...ids, tenantId, subjectId: applicantId }));
  } catch (error) {
    if (!isAuditFailure(error)) throw error;
    // A loan can wait, and a lender must be able to account for it. So the decision is withheld.
    logError(error.message, { tenantId, ...ids });
    throw new HttpsError('unavailable', 'The decision could not be recorded. Send it again with this runId.', ids);
  }
}

export async function decideFraud(tenantId: string, body: unknown): Promise<Decided<FraudResult>> {
  const { customerId, facts, ...payment } = parse(Payment, body);
  const ids = idsOf(payment);
  const started = await app();
  fraud ??= defineFraud(started);
  try {
    // As a fact, the customer links this payment to their others.
    const linked = { ...facts, customer: customerId };
    return recorded(ids, await fraud.decide({ ...payment, ...ids, facts: linked, tenantId, subjectId: customerId }));
  } catch (error) {
    if (!isAuditFailure(error)) throw error;
    // A payment cannot wait, so the caller gets the decision, marked. The log keeps the decision, and no case data.
    const result = error.result as FraudResult | undefined;
    logError(error.message, { tenantId, ...ids, decision: error.final.decision });
    return { ...ids, ...error.final, result, recorded: false, needsReview: true, precedents: [], degraded: ['write'] };
  }
}

/** onCallGenkit answers "INTERNAL" to any error but an HttpsError. */
export function rethrowForCaller(error: unknown): never {
  if (isBadInput(error)) throw new HttpsError('invalid-argument', error.message);
  if (error instanceof HindsightError && error.code === 'conflict')
    throw new HttpsError('already-exists', error.message);
  if (!(error instanceof Error) || error.name !== 'ModelFailure') throw error;
  // The first line alone, because the rest may quote the model's answer.
  logError(error.message.split('\n')[0]);
  throw new HttpsError(
    'unavailable',
    "The model gave no usable answer. Try again; the cause is in the function's log.",
  );
}

function idsOf({ runId = randomUUID(), caseId = runId }: Partial<Ids>): Ids {
  return { runId, caseId };
}

function isAuditFailure(error: unknown): error is HindsightError & Required<Pick<HindsightError, 'final'>> {
  return error instanceof HindsightError && error.code === 'audit_failed' && error.final !== undefined;
}

function recorded<Result>(ids: Ids, run: Ruled<Result>): Decided<Result> {
  return {
    ...ids,
    decision: run.decision,
    reasons: run.reasons,
    decidedBy: run.decidedBy,
    result: run.result,
    recorded: true,
    needsReview: run.reflection.needsReview,
    reflection: run.reflection,
    precedents: run.recalled,
    degraded: run.degraded.map(({ part }) => part),
  };
}
