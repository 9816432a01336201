import { trailTag } from '../../audit/ends.js';
import { notItsSecret } from '../../audit/keys/refusals.js';
import { checkTenant } from '../../core/domain/scope.js';
import type { KeyState } from '../../core/ports/keys.js';
import { whole } from '../../core/records/pages.js';
import type { Runtime } from '../../core/runtime.js';

/** The keys' state. An emulator's store is not searched for signatures, so the tenant's newest record is looked at. */
export async function keyState({ store, keys }: Runtime, tenant?: string): Promise<KeyState> {
  const state = await keys.state();
  if (state.signs || state.refusal) return state;
  const [newest] = await whole(store).list({ tag: trailTag(checkTenant(tenant)), limit: 1, order: 'newest' });
  return newest?.seal?.keyId === undefined ? state : { ...state, isSigned: true, refusal: notItsSecret(false, false) };
}

/** Stops a command before it starts on work that the store would refuse. */
export async function requireSecret(runtime: Runtime, tenant?: string): Promise<void> {
  const { refusal } = await keyState(runtime, tenant);
  if (refusal) throw refusal;
}

/** For a command that must work without the key too. It stops only where the app has a secret that was not passed. */
export async function requireAppSecret(runtime: Runtime, tenant?: string): Promise<void> {
  const { refusal, inFile, isSigned } = await keyState(runtime, tenant);
  if (refusal && isSigned && !inFile) throw refusal;
}

export function secretReport({ signs, inFile, hasKeyring, older: { tokens, seals } }: KeyState): string {
  const source = inFile ? 'the ".key" file beside the store. Back that up, apart from the records' : 'your secret';
  const signing = signs ? `Audit records are signed with ${source}.` : 'The store makes its key at its first write.';
  if (tokens + seals === 0) return signing;
  const when = hasKeyring
    ? 'were carried over'
    : 'will be carried over at the next write, or by: genkitx-hindsight rekey';
  return `${signing} From before it, ${tokens} tokens and ${seals} audit records ${when}.`;
}
