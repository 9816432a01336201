import type { Store } from '../core/ports/store.js';
import { pagesOf } from '../core/records/pages.js';
import { bodyOf, isLive, type StoredRecord } from '../core/records/record.js';
import { isListed } from './checked-pages.js';
import { trailTag } from './ends.js';
import { holdKey, holdsTag } from './holds.js';
import type { Problems } from './problems.js';

type Entry = StoredRecord & { body: string };

/** Holds each legal hold's record, which is what erasure reads, to the trail's last word on it. */
export class HoldCheck {
  private readonly latest = new Map<string, Entry>();
  private last?: StoredRecord;

  see(records: readonly StoredRecord[]): void {
    this.last = records.at(-1) ?? this.last;
    for (const entry of records.filter(isLive).filter(({ type }) => type === 'holding')) {
      const key = holdKey(bodyOf<{ tag: string }>(entry).tag);
      if (entry.revision > (this.latest.get(key)?.revision ?? '')) this.latest.set(key, entry);
    }
  }

  async check(store: Pick<Store, 'get' | 'list'>, tenantId: string, problems: Problems): Promise<void> {
    for (const [key, entry] of [...this.latest]) {
      if (!bodyOf<{ active: boolean }>(entry).active) continue;
      const [hold] = await store.get([key]);
      const agrees = hold?.body === entry.body;
      if (agrees && (await isListed(store, holdsTag(tenantId), hold))) continue;
      // It may have been released while the trail was being read.
      const since = { tag: trailTag(tenantId), after: this.last, limit: 200, order: 'oldest' } as const;
      if (hold) for await (const page of pagesOf(store, since)) this.see(page);
      if (this.latest.get(key) !== entry) continue;
      problems.add(hold ? (agrees ? 'hidden' : 'edited') : 'missing', key, undefined, ', and is an active legal hold');
    }
  }
}
