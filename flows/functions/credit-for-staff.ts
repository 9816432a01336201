import { HttpsError } from 'firebase-functions/https';
import { error as logError } from 'firebase-functions/logger';
import { genkit, z } from 'genkit';
import { HindsightError, type Reflection } from 'genkitx-hindsight';
import type { Callable } from '../callable.js';
import { Application, type CreditResult, type defineCredit } from '../credit.js';
import { tenantOfStaff } from './staff.js';

interface Decided {
  runId: string;
  result: CreditResult;
  reflection: Reflection;
  /** The ids of the recalled runs, without their content: they are other applicants' cases. */
  precedents: string[];
  /** The parts of memory that failed. The cause is in the log. */
  degraded: string[];
}

const Id = z.string().trim().min(1).max(128);
const Body = z.object({ applicantId: Id, caseId: Id.optional(), text: z.string().max(10_000).optional() }).strict();

// onCallGenkit answers "INTERNAL" to any error but an HttpsError, and so to Genkit's own check of an inputSchema.
// The flow therefore declares none, and checks the body itself.
export function creditForStaff(
  decideCredit: ReturnType<typeof defineCredit>['decide'],
): Callable<z.ZodUnknown, Decided> {
  return genkit({}).defineFlow('creditForStaff', async (body: unknown, { context }): Promise<Decided> => {
    const tenantId = tenantOfStaff(context?.auth?.token);
    if (tenantId === undefined) throw new HttpsError('permission-denied', 'Sign in as staff of a lender.');

    const { applicantId, ...application } = parse(Body.extend({ facts: Application }), body);

    // No userId: the memory is the lender's, so that one officer's case is a precedent for all.
    const run = await decideCredit({ ...application, tenantId, subjectId: applicantId }).catch(rethrowForCaller);
    return {
      runId: run.runId,
      result: run.result,
      reflection: run.reflection,
      precedents: run.memories.map(({ id }) => id),
      degraded: run.degraded.map(({ part }) => part),
    };
  });
}

function parse<Schema extends z.ZodTypeAny>(schema: Schema, body: unknown): z.output<Schema> {
  const { success, data, error } = schema.safeParse(body);
  if (success) return data;
  const problems = error.issues.map(({ path, message }) => `${path.join('.') || 'data'}: ${message}`);
  throw new HttpsError('invalid-argument', problems.join('; '));
}

function rethrowForCaller(error: unknown): never {
  const code = error instanceof HindsightError ? error.code : undefined;
  if (code === 'invalid_argument' || code === 'limit_exceeded') {
    throw new HttpsError('invalid-argument', (error as Error).message);
  }
  if (!(error instanceof Error) || (code !== 'audit_failed' && error.name !== 'ModelFailure')) throw error;
  // The message alone, because an audit_failed error carries the decision.
  logError(error.message);
  const what = code === 'audit_failed' ? 'The decision could not be recorded' : 'The model gave no usable answer';
  throw new HttpsError('unavailable', `${what}. Try again; the cause is in the function's log.`);
}
