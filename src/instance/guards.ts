import { sweepSome } from '../audit/sweep.js';
import type { Scope } from '../core/domain/memory.js';
import { checkNearMiss } from '../core/domain/scope.js';
import { checkIsPresent } from '../core/horizon.js';
import type { KeyAccess } from '../core/ports/keys.js';
import type { Runtime } from '../core/runtime.js';
import { noteChanges } from '../memory/outcome-counts.js';
import { fitAtFlush } from './flush.js';

/** Runs around a call. `given` is the call's first argument, which has not been checked yet. */
type Guard = (proceed: () => Promise<unknown>, given: Partial<Scope> | undefined, name: string) => Promise<unknown>;

/** Puts a guard around these calls, outside any that they have already. */
export function guard<Name extends string>(
  calls: Record<NoInfer<Name>, (...given: never[]) => Promise<unknown>>,
  names: readonly Name[],
  around: Guard,
): void {
  for (const name of names) {
    const call = calls[name];
    calls[name] = async (...given: never[]): Promise<unknown> => around(() => call(...given), given[0], name);
  }
}

/** Waits until the store's keys are known. Calls then begin in the order in which they were made. */
export function withKeys({ keys }: Runtime, access: KeyAccess): Guard {
  return async (proceed) => keys.whenReady(access, proceed);
}

/**
 * Also refuses a misspelt category. Erasure and the audit trail skip this, so that they reach what was stored under
 * one.
 */
export function inCategory({ keys, categories }: Runtime, access: KeyAccess): Guard {
  return async (proceed, given) => {
    checkNearMiss(given?.category, categories.keys());
    return keys.whenReady(access, proceed);
  };
}

/** Throws while a past case is being decided again, since the call reports today's state. */
export function presentOnly(prefix = ''): Guard {
  return (proceed, _given, name) => {
    checkIsPresent(prefix + name);
    return proceed();
  };
}

/** After notes or outcomes are stored, one or a list: their counts are stale, and a fit may be due. */
export function thenRecount(runtime: Runtime): Guard {
  return async (proceed, given) => {
    const result = await proceed();
    for (const scope of [given].flat()) {
      noteChanges(runtime.store, scope?.tenantId);
      fitAtFlush(runtime, scope ?? {});
    }
    return result;
  };
}

/** After a call that has reached the store, carries out some of the erasures that are due. */
export function thenSweep(runtime: Runtime): Guard {
  return async (proceed, given) => {
    const result = await proceed();
    const { stored = 'primary' } = Object(result);
    if (stored === 'primary') await sweepSome(runtime, given?.tenantId ?? 'default');
    return result;
  };
}
