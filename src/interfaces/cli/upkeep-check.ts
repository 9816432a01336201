import { checkTenant } from '../../core/domain/scope.js';
import { everyCategory } from '../../core/records/tenants.js';
import type { Runtime } from '../../core/runtime.js';
import { DAY_MS } from '../../core/time.js';
import { isOverdue } from '../../evidence/risk/upkeep.js';
import { MAINTAINED } from '../../instance/maintain.js';

/** A store that only long-lived processes serve may never need `maintain`, so it is no fault that it has not run. */
export async function checkUpkeep(runtime: Runtime, tenant?: string): Promise<['ok' | 'warning', string]> {
  const [last] = await runtime.store.get([MAINTAINED]);
  const history = last ? `It last ran at ${new Date(last.at).toISOString()}.` : 'It has never run.';
  const behind: string[] = [];
  for (const scope of await everyCategory(runtime.store, checkTenant(tenant)))
    if (await isOverdue(runtime, scope)) behind.push(`The risk estimate of "${scope.category}" lags its outcomes.`);
  if (behind.length === 0 && !(last && runtime.now() - last.at > DAY_MS))
    return ['ok', `maintain is not overdue. ${history}`];
  const cure = 'Run "genkitx-hindsight maintain", and schedule it where the host freezes idle instances.';
  return ['warning', ['maintain is overdue.', ...behind, history, cure].join(' ')];
}
