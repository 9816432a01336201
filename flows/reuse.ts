import type { PreparedRun, RecalledMemory } from 'genkitx-hindsight';
import { OFFLINE_MODEL } from './models/offline/plugin.js';

/** The earlier decision on the same facts, where it still stands. */
export function reusable(
  { previous, memories }: PreparedRun,
  request: string,
  model: string,
): RecalledMemory | undefined {
  if (previous?.request !== request) return undefined;
  if (previous.reflection?.issues.some(({ code }) => code === 'evidence_missing')) return undefined;
  // A demo's decision must not answer for a language model.
  if (previous.metadata?.model === OFFLINE_MODEL && model !== OFFLINE_MODEL) return undefined;
  const copies = memories.filter((memory) => originOf(memory) === originOf(previous));
  return [previous, ...copies].some(isInDoubt) ? undefined : previous;
}

/** The run in which a model made the decision. */
export function originOf({ id, metadata }: RecalledMemory): string {
  return typeof metadata?.reused_from === 'string' ? metadata.reused_from : id;
}

/** An outcome may come as a label alone, with no verdict on the decision. The model then weighs that news. */
function isInDoubt({ outcome }: RecalledMemory): boolean {
  return outcome !== undefined && outcome.correct !== true;
}
