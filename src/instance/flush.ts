import { isDecisionCategory } from '../core/domain/vocabulary.js';
import { messageOf } from '../core/errors.js';
import { pastCase } from '../core/horizon.js';
import { writesAreOff } from '../core/read-only.js';
import type { Names } from '../core/records/tenants.js';
import type { Runtime } from '../core/runtime.js';
import { fitsOf } from '../evidence/risk/fits.js';
import { refitIfDue } from '../evidence/risk/upkeep.js';

/** By instance: the decision categories that have got notes or outcomes since its last flush. */
const changed = new WeakMap<Runtime, Map<string, Names>>();

export function fitAtFlush(runtime: Runtime, { tenantId = 'default', category = '' }: Partial<Names>): void {
  if (!isDecisionCategory(runtime.category(category)) || writesAreOff()) return;
  const scopes = changed.get(runtime) ?? new Map<string, Names>();
  changed.set(runtime, scopes.set(JSON.stringify([tenantId, category]), { tenantId, category }));
}

export async function flush(runtime: Runtime): Promise<{ pending: number; setAside?: number }> {
  if (pastCase()) return { pending: 0 };
  await Promise.all([runtime.trail.closeEnds(), fitsOf(runtime).idle()]);
  const { pending = 0, setAside = 0 } = (await runtime.store.flush?.()) ?? {};
  if (pending === 0) {
    // Delivered writes may bring extraction jobs, outcomes and loose trail ends of their own.
    await Promise.all([runtime.extraction?.flush(), fitChanged(runtime)]);
    await runtime.trail.closeEnds();
  }
  return setAside > 0 ? { pending, setAside } : { pending };
}

export async function close(runtime: Runtime): Promise<void> {
  const waiting = runtime.keys.waiting();
  if (waiting) await waiting;
  runtime.embeddings?.close();
  runtime.extraction?.close();
  await fitsOf(runtime).close();
  await runtime.trail.closeEnds(true);
  return runtime.store.close();
}

async function fitChanged(runtime: Runtime): Promise<void> {
  const scopes = changed.get(runtime);
  if (!scopes || writesAreOff()) return;
  changed.delete(runtime);
  for (const scope of scopes.values())
    await refitIfDue(runtime, scope).catch((error: unknown): void => {
      const reason = `The risk estimate of "${scope.category}" was not fitted. ${messageOf(error)} Run maintain.`;
      runtime.emit({ type: 'degraded', part: 'risk', reason });
    });
}
