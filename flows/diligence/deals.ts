import { z } from 'genkit';
import { createHindsight, type Hindsight, localStore } from 'genkitx-hindsight';
import { text } from '../case.js';

export const CATEGORY = 'diligence';

/**
 * Always a local file, even where the other flows use a remote store. For the same reason these flows are not routed:
 * the router's log would go there.
 */
export function openDeals(named?: string): Hindsight {
  return createHindsight({ store: named && !named.includes('://') ? named : localStore() });
}

export const Entity = z.object({ entity: text(200).describe('The company under review') });

/** A model writes only prose here. */
export const Message = z.object({ message: z.string() });

/** Recall's filters are exact, and "Acme " is the same company as "acme". */
export function key(name: string): string {
  return name.trim().toLowerCase();
}
