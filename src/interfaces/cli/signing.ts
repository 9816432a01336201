import { notItsSecret } from '../../audit/keys/refusals.js';
import { trailTag } from '../../audit/loose-ends.js';
import type { KeyState } from '../../core/ports/keys.js';
import { strictReader } from '../../core/records/pages.js';
import type { Runtime } from '../../core/runtime.js';

/** The keys' state. An emulator's store is not searched for signatures, so the tenant's newest record is looked at. */
export async function keyState({ store, keys }: Runtime, tenantId: string): Promise<KeyState> {
  const state = await keys.state();
  if (state.signs || state.refusal) return state;
  const [newest] = await strictReader(store).list({ tag: trailTag(tenantId), limit: 1, order: 'newest' });
  return newest?.seal?.keyId === undefined ? state : { ...state, isSigned: true, refusal: notItsSecret(false, false) };
}

/** Stops a command before it starts on work that the store would refuse. */
export async function requireSecret(runtime: Runtime, tenantId: string): Promise<void> {
  const { refusal } = await keyState(runtime, tenantId);
  if (refusal) throw refusal;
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
