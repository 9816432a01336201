import { randomUUID } from 'node:crypto';
import { checkTenant } from '../../core/domain/scope.js';
import { checkId, checkKeys } from '../../core/input/arguments.js';
import { digest } from '../../core/records/digest.js';
import type { Runtime } from '../../core/runtime.js';

/** Lets a store whose secret is lost be written to again, and says so in the trail. */
export async function rekey({ keys, trail, now }: Runtime, query: { by: string }): Promise<{ vouched: number }> {
  checkKeys('rekey', query, ['by']);
  const by = checkId('by', query.by);
  const vouched = await keys.vouchForAll();
  const tenantId = checkTenant(undefined);
  await trail.catchUp(tenantId);
  const head = { key: digest('rekeying', randomUUID()), type: 'rekeying', at: now(), tags: [], owners: [] };
  await trail.append(tenantId, [{ ...head, body: { by, vouched } }]);
  return { vouched };
}
