import { LRUCache } from 'lru-cache';
import type { Tally } from '../../core/ports/search.js';
import type { OnDegraded, Store } from '../../core/ports/store.js';
import { bodyOf, isLive } from '../../core/records/record.js';
import {
  type CounterKind,
  counter,
  groupOf,
  isWorthReading,
  type LedgerScope,
  ledgerOf,
  whenWrong,
} from './counters.js';

const CACHED_CHARACTERS = 2_000_000;

export interface Entry<Body> {
  key: string;
  body: Body;
  owners: string[];
  at: number;
}

/** By key and write, so that an entry is never stale. The sums name only entries that have not been erased. */
const caches = new WeakMap<Store, LRUCache<string, Entry<unknown>>>();
const indexed = new WeakMap<readonly Tally[], Map<number, Tally>>();

export function forgetLedgerEntries(store: Store): void {
  caches.delete(store);
}

/** A category's ledger as it stood at one time. */
export class Ledger {
  private readonly byFeature: Map<number, Tally>;
  /** Replaced by an erasure, which in an outage leaves the sums as they were. */
  readonly cache: LRUCache<string, Entry<unknown>>;
  /** False once an entry could not be read. */
  complete = true;

  static async open(
    store: Store,
    scope: LedgerScope & { until?: number; now?: number },
    report?: OnDegraded,
  ): Promise<Ledger> {
    return new Ledger(
      store,
      await store.tally(
        { partition: ledgerOf(scope), until: scope.until, now: scope.now, sieve: isWorthReading },
        report,
      ),
      report,
    );
  }

  private constructor(
    private readonly store: Store,
    /** The same array for as long as the ledger does not change. */
    readonly tallies: readonly Tally[],
    private readonly report?: OnDegraded,
  ) {
    this.byFeature = indexed.get(tallies) ?? new Map(tallies.map((tally) => [tally.feature, tally]));
    indexed.set(tallies, this.byFeature);
    this.cache = caches.get(store) ?? new LRUCache({ maxSize: CACHED_CHARACTERS });
    caches.set(store, this.cache);
  }

  of(feature: number): Tally {
    return this.byFeature.get(feature) ?? { feature, sum: 0, latest: [] };
  }

  score(feature: number): { right: number; wrong: number } {
    return { right: this.of(feature).sum, wrong: this.of(whenWrong(feature)).sum };
  }

  in(kind: CounterKind, policyVersion?: string): Tally[] {
    const group = groupOf(counter(kind, policyVersion));
    return this.tallies.filter(({ feature }) => groupOf(feature) === group);
  }

  /** False for a verdict that a later one has reversed. */
  stands({ key }: { key: string }): boolean {
    return this.of(counter('withdrawn', undefined, key)).sum === 0;
  }

  /** The latest entries of a tally, newest first. */
  async entries<Body>({ latest }: Tally, most = latest.length): Promise<Entry<Body>[]> {
    const { cache } = this;
    const wanted = latest.slice(0, most).map(({ key, tick }) => ({ key, name: `${key} ${tick}` }));
    const missing = wanted.filter(({ name }) => !cache.has(name));
    const records =
      missing.length === 0
        ? []
        : await this.store.get(
            missing.map(({ key }) => key),
            this.report,
          );
    records.forEach((record, i) => {
      if (!record) this.complete = false;
      if (!isLive(record)) return;
      cache.set(
        missing[i]?.name ?? '',
        { key: record.key, body: bodyOf(record), owners: record.owners, at: record.at },
        { size: record.body.length + 200 },
      );
    });
    return wanted.flatMap(({ name }) => (cache.get(name) as Entry<Body> | undefined) ?? []);
  }
}
