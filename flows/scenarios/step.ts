import { randomUUID } from 'node:crypto';
import type { ActionContext } from 'genkit';
import type { Receipt } from 'genkitx-hindsight/genkit';
import type { App } from '../app.js';

export interface Step {
  title: string;
  said: string;
  shown: Record<string, string>;
}

/** It defines its flows on the app. `store` is the name that the user gave, if any. */
export type Scenario = (app: App, store?: string) => AsyncIterable<Step>;

/** A scenario starts with an empty memory on every start, and never touches a real tenant's. */
export function newTenant(): string {
  return `demo-${randomUUID()}`;
}

export function signIn(tenantId: string, uid: string): { context: ActionContext } {
  return { context: { auth: { uid, tenantId } } };
}

/** What a run recalled. It throws if the run was not stored, since the steps after it would show nothing. */
export function recalledBy({ recalled, stored, degraded }: Pick<Receipt, 'recalled' | 'stored' | 'degraded'>): string {
  if (stored !== 'primary' && stored !== 'outbox') {
    throw new Error(`The run has no lasting record. Check the store. ${degraded[0]?.reason ?? ''}`);
  }
  return ['nothing', '1 memory'][recalled.length] ?? `${recalled.length} memories`;
}
