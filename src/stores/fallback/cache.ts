import { LRUCache } from 'lru-cache';
import type { Erasure, Store, Write } from '../../core/ports/store.js';
import { ERASURES, parseMarker, storeClockOffset } from '../../core/records/markers.js';
import { pagesOf } from '../../core/records/pages.js';
import { isLive, quotedTag, type StoredRecord } from '../../core/records/record.js';
import { merged } from '../../core/records/writes.js';
import { RecordMap } from '../memory/record-map.js';

const MOST_RECORDS = 5000;
const MOST_CHARACTERS = 16_000_000;
const ERASURE_CHECK_MS = 10_000;
/** Covers markers that land a little after their time. */
const ERASURE_OVERLAP_MS = 60_000;

function characters({ body, quotes = [], entry }: StoredRecord): number {
  const quoted = quotes.reduce((sum, { text }) => sum + (text?.length ?? 0), 0);
  return (body?.length || 1) + quoted + (entry?.features.length ?? 0) * 16;
}

/** What this process last read from the primary store or wrote to it, for recall in an outage. */
export class Cache {
  /** The same records, to be searched. */
  readonly map = new RecordMap();
  readonly records = new LRUCache<string, StoredRecord>({
    max: MOST_RECORDS,
    maxSize: MOST_CHARACTERS,
    sizeCalculation: (record: StoredRecord): number => Math.min(characters(record), MOST_CHARACTERS),
    noDisposeOnSet: true,
    dispose: ({ key }: StoredRecord): unknown => this.map.apply([{ op: 'drop', key }]),
  });
  private erasuresCheckedAt = Date.now();
  private checking = false;

  remember(records: readonly (StoredRecord | undefined)[]): void {
    for (const record of records) {
      // A decision record is large, and never recalled. An open briefing may get its decision in an outage.
      if (!record || record.type === 'decision') continue;
      const cached = this.records.get(record.key);
      const latest = cached ? merged(cached, record) : record;
      if (latest === cached) continue;
      this.records.delete(record.key);
      this.apply({ op: 'put', record: latest });
    }
  }

  /** Applies to the cache a batch that a store has accepted. */
  follow(writes: readonly Write[]): void {
    for (const write of writes) {
      if (write.op === 'put') this.remember([write.record]);
      else if ('key' in write && this.records.has(write.key)) this.apply(write);
    }
  }

  erase(erasure: Erasure): void {
    for (const { key } of this.ownedBy(erasure)) this.apply({ op: 'erase', key, erasure });
  }

  /** Polls for other machines' erasures, so that an outage does not bring those people back from the cache. */
  async followErasures(primary: Store): Promise<void> {
    const now = Date.now();
    if (this.checking || now - this.erasuresCheckedAt < ERASURE_CHECK_MS) return;
    this.checking = true;
    try {
      const since = this.erasuresCheckedAt + ((await storeClockOffset(primary)) ?? 0) - ERASURE_OVERLAP_MS;
      for await (const page of pagesOf(primary, { tag: ERASURES, since, limit: 200, order: 'oldest' })) {
        // What the person has done since goes too, and comes back when it is next read.
        const owned = page.filter(isLive).flatMap((marker) => this.ownedBy(parseMarker(marker)));
        for (const { key } of owned) this.records.delete(key);
      }
      this.erasuresCheckedAt = now;
    } finally {
      this.checking = false;
    }
  }

  private ownedBy({ owner }: Erasure): StoredRecord[] {
    return [owner, quotedTag(owner)].flatMap((tag) => this.map.list({ tag, limit: MOST_RECORDS, order: 'oldest' }));
  }

  private apply(write: Write): void {
    // With no record, `set` deletes.
    for (const { key, after } of this.map.apply([write])) this.records.set(key, after);
  }
}
