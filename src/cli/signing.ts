import { trailTag } from '../audit/ends.js';
import { Problems } from '../audit/problems.js';
import { RecordCheck } from '../audit/record-check.js';
import { checkTenant } from '../core/domain/scope.js';
import { HindsightError } from '../core/errors.js';
import { whole } from '../core/records/pages.js';
import type { Runtime } from '../core/runtime.js';

/** What is wrong with this command's secret, where the newest record of the tenant's trail is signed. */
export async function secretProblem({ store, secrets, now }: Runtime, tenant?: string): Promise<string | undefined> {
  const tag = trailTag(checkTenant(tenant));
  const newest = await whole(store).list({ tag, limit: 1, order: 'newest' });
  if (newest[0]?.seal?.keyId === undefined) return undefined;
  const cure = "Set HINDSIGHT_SECRET to the app's secret, or pass --config.";
  if (secrets.length === 0) return `The audit trail is signed, and this command has no secret. ${cure}`;
  const problems = new Problems();
  await new RecordCheck(whole(store), tag, secrets, false, problems, now).records(newest);
  const foreign = problems.found.some(({ code }) => code === 'unsigned');
  return foreign ? `The audit trail is signed with another secret. ${cure}` : undefined;
}

/** One record without the app's signature would fail `verify` for good. */
export async function requireSecret(runtime: Runtime, tenant?: string): Promise<void> {
  const problem = await secretProblem(runtime, tenant);
  if (problem) throw new HindsightError('invalid_argument', problem);
}
