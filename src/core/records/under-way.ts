import type { Facts } from '../domain/memory.js';
import type { Store, Write } from '../ports/store.js';
import { digest } from './digest.js';
import { pagesOf } from './pages.js';

/** A run that has not ended after this long is taken to have died. A briefing over HTTP stays open for ten minutes. */
export const UNDER_WAY_MS = 15 * 60_000;

/** Marks a run in progress, so that every process counts it in its links' velocity until it is stored. */
export interface RunUnderWay {
  /** These four are as its case row will have them. */
  key: string;
  caseKey: string;
  partition: string;
  at: number;
  subject?: string;
  /** Its links and its amount. */
  facts: Facts;
}

export function underWayTag(tenantId: string): string {
  return digest('under way', tenantId);
}

/** Drops the records that dead runs have left, and counts them. */
export async function dropAbandonedRuns(store: Store, tenantId: string, now: number): Promise<number> {
  const query = { tag: underWayTag(tenantId), until: now - UNDER_WAY_MS, limit: 100, order: 'oldest' } as const;
  let dropped = 0;
  for await (const page of pagesOf(store, query)) {
    await store.apply(page.map(({ key }): Write => ({ op: 'drop', key })));
    dropped += page.length;
  }
  return dropped;
}
