import type { Erasure, Store, Write } from '../../core/ports/store.js';
import { ERASURES, erasureIn, leadOf } from '../../core/records/markers.js';
import { pagesOf } from '../../core/records/pages.js';
import { isLive, quotedTag, type StoredRecord } from '../../core/records/record.js';
import { merged } from '../../core/records/writes.js';
import { RecordMap } from '../memory/record-map.js';

const MOST_RECORDS = 5000;
const MOST_CHARACTERS = 16_000_000;
const ERASURE_CHECK_MS = 10_000;
/** Covers markers that land a little after their time. */
const ERASURE_OVERLAP_MS = 60_000;

function sizeOf(record: StoredRecord | undefined): number {
  const quoted = record?.quotes?.reduce((sum, { text }) => sum + (text?.length ?? 0), 0) ?? 0;
  return record ? (record.body?.length ?? 0) + quoted + (record.entry?.features.length ?? 0) * 16 : 0;
}

/** What this process last read from the primary store or wrote to it, for recall in an outage. */
export class Cache {
  readonly map = new RecordMap();
  private characters = 0;
  private erasuresCheckedAt = Date.now();
  private checking = false;
  private generation?: number;

  /** Empties it if the primary store has been replaced. Returns `generation`. */
  keepFor(generation: number): number {
    if (generation !== (this.generation ?? generation))
      this.apply([...this.map.records.keys()].map((key): Write => ({ op: 'drop', key })));
    this.generation = generation;
    return generation;
  }

  remember(records: readonly (StoredRecord | undefined)[]): void {
    for (const record of records) {
      // A decision record is large, and never recalled. An open briefing may get its decision in an outage.
      if (!record || record.type === 'decision') continue;
      const { key } = record;
      const cached = this.map.records.get(key);
      const latest = cached ? merged(cached, record) : record;
      if (latest === cached) this.map.touch(key);
      else
        this.apply([
          { op: 'drop', key },
          { op: 'put', record: latest },
        ]);
    }
    for (const key of this.map.records.keys()) {
      if (this.map.records.size <= MOST_RECORDS && this.characters <= MOST_CHARACTERS) return;
      this.apply([{ op: 'drop', key }]);
    }
  }

  /** Follows a batch that a store has accepted. */
  follow(writes: readonly Write[]): void {
    for (const write of writes) {
      if (write.op === 'put') this.remember([write.record]);
      else if ('key' in write && this.map.records.has(write.key)) this.apply([write]);
    }
  }

  erase(erasure: Erasure): void {
    this.apply(this.ownedBy(erasure).map(({ key }): Write => ({ op: 'erase', key, erasure })));
  }

  /** Learns now and then whom other machines have erased, so that an outage does not bring those people back. */
  async followErasures(primary: Store): Promise<void> {
    const now = Date.now();
    if (this.checking || now - this.erasuresCheckedAt < ERASURE_CHECK_MS) return;
    this.checking = true;
    try {
      const since = this.erasuresCheckedAt + ((await leadOf(primary)) ?? 0) - ERASURE_OVERLAP_MS;
      for await (const page of pagesOf(primary, { tag: ERASURES, since, limit: 200, order: 'oldest' })) {
        // What the person has done since goes too, and comes back when it is next read.
        const owned = page.filter(isLive).flatMap((marker) => this.ownedBy(erasureIn(marker)));
        this.apply(owned.map(({ key }): Write => ({ op: 'drop', key })));
      }
      this.erasuresCheckedAt = now;
    } finally {
      this.checking = false;
    }
  }

  private ownedBy({ owner }: Erasure): StoredRecord[] {
    return [owner, quotedTag(owner)].flatMap((tag) => this.map.list({ tag, limit: MOST_RECORDS, order: 'oldest' }));
  }

  private apply(writes: readonly Write[]): void {
    for (const { before, after } of this.map.apply(writes)) this.characters += sizeOf(after) - sizeOf(before);
  }
}
