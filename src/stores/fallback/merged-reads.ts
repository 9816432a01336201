import { HindsightError, hasCode, isRefusal, messageOf } from '../../core/errors.js';
import type { CaseCount, CaseCountQuery, CaseQuery, StoredCaseRow } from '../../core/ports/cases.js';
import type { CandidateQuery, Found } from '../../core/ports/search.js';
import type { Count, ListQuery, OnDegraded, ScanQuery, Store, TagRange } from '../../core/ports/store.js';
import { readErasures } from '../../core/records/markers.js';
import { byTime } from '../../core/records/pages.js';
import { isLive, type StoredRecord, tagsOf } from '../../core/records/record.js';
import { erased } from '../../core/records/tombstone.js';
import { merged } from '../../core/records/writes.js';
import { foundKeys, rank } from '../../memory/search/rank.js';
import type { Breaker } from './breaker.js';
import { Cache } from './cache.js';
import { Delivery } from './delivery.js';
import { type Outbox, unmarked } from './outbox.js';

type MaybeRecord = StoredRecord | undefined;

/**
 * Reads from the primary store, or from the cache where that fails, and overlays the waiting writes. The local store is
 * read first: a write that is delivered in between is then seen twice, and never missed.
 */
export class MergedReads {
  protected readonly cache = new Cache();
  protected readonly delivery: Delivery;
  protected readonly local: Store;

  constructor(
    protected readonly primary: Breaker,
    protected readonly outbox: Outbox,
  ) {
    this.delivery = new Delivery(primary, outbox, this.cache);
    this.local = outbox.local;
  }

  async get(keys: readonly string[], report?: OnDegraded): Promise<MaybeRecord[]> {
    const waiting = (await this.delivery.isBehind(report)) ? await this.local.get(keys) : undefined;
    const remote = await this.ask(this.primary.get(keys, report), report);
    const found = remote ?? keys.map((key) => this.cache.records.get(key));
    const records = remote && !waiting ? remote : await this.overlay(found, waiting ?? (await this.local.get(keys)));
    this.cache.remember(records);
    return records;
  }

  async scan(query: ScanQuery, report?: OnDegraded): Promise<StoredRecord[]> {
    await this.refuseWhileBehind(report);
    return this.primary.scan(query, report);
  }

  private async refuseWhileBehind(report?: OnDegraded): Promise<void> {
    if (!(await this.delivery.isBehind(report))) return;
    throw new HindsightError(
      'store_unavailable',
      'Writes are waiting in the outbox, so the primary store lacks records. Call flush() once it is up, and try again.',
    );
  }

  async cases(query: CaseQuery, report?: OnDegraded): Promise<StoredCaseRow[]> {
    if (!query.allowPartial) {
      await this.refuseWhileBehind(report);
      return this.primary.cases(query, report);
    }
    const waiting = (await this.delivery.isBehind(report)) ? await this.local.cases(query) : [];
    const remote = await this.ask(this.primary.cases(query, report), report);
    return onePage([...(remote ?? this.cache.map.cases(query.category).select(query)), ...waiting], query);
  }

  async countCases(query: CaseCountQuery, report?: OnDegraded): Promise<CaseCount[]> {
    await this.refuseWhileBehind(report);
    return this.primary.countCases(query, report);
  }

  async list(query: ListQuery, report?: OnDegraded): Promise<StoredRecord[]> {
    const waiting = (await this.delivery.isBehind(report)) ? await this.local.list(query) : undefined;
    const remote = await this.ask(this.primary.list(query, report), report);
    this.cache.remember(remote ?? []);
    if (remote && !waiting) return remote;
    const page = onePage([...(remote ?? this.cache.map.list(query)), ...(waiting ?? []).map(unmarked)], query);
    const current = await this.overlay(page, await this.local.get(page.map(({ key }) => key)));
    // A record that a waiting write has moved or erased leaves a gap, which the next page fills.
    const kept = current.flatMap((record, i) =>
      record && record.revision === page[i]?.revision && tagsOf(record).includes(query.tag) ? record : [],
    );
    if (page.length < query.limit || kept.length === page.length) return kept;
    return [...kept, ...(await this.list({ ...query, after: page.at(-1), limit: query.limit - kept.length }, report))];
  }

  /** Waiting writes are counted once they reach the primary store; in an outage, they are all that can be counted. */
  async count(range: TagRange, report?: OnDegraded): Promise<Count> {
    await this.delivery.isBehind(report);
    return (await this.ask(this.primary.count(range, report), report)) ?? this.local.count(range);
  }

  async candidates(query: CandidateQuery, report?: OnDegraded): Promise<Found> {
    const waiting = (await this.delivery.isBehind(report)) ? foundKeys(await this.local.candidates(query)) : [];
    const remote = await this.ask(this.primary.candidates(query, report), report);
    if (remote && waiting.length === 0) return remote;
    // Scores from different collections do not compare, so the best of each meet in the cache and are ranked there.
    const keys = [...new Set([...waiting, ...(remote ? foundKeys(remote) : [])])];
    if (keys.length > 0) await this.get(keys, report);
    const indexes = query.partitions.map((partition) => this.cache.map.indexOf(partition));
    // The cache is no fair sample, so a figure over all rows comes from the primary store or not at all.
    const { neighbours, counts, blindCounts, sampled } = remote ?? {};
    return { ...rank(indexes, query), neighbours, counts, blindCounts, sampled };
  }

  private async ask<T>(answer: Promise<T>, report?: OnDegraded): Promise<T | undefined> {
    try {
      return await answer;
    } catch (error) {
      if (isRefusal(error) || hasCode(error, 'migration_needed')) throw error;
      report?.({ part: 'store', reason: `${messageOf(error)} Only recent and waiting records were read.` });
      return undefined;
    }
  }

  private async overlay(found: readonly MaybeRecord[], waiting: readonly MaybeRecord[]): Promise<MaybeRecord[]> {
    const records = found.flatMap((record) => record ?? []);
    const marked = await readErasures(this.local, records);
    // An erasure that still waits will cover all that the primary store has of its person. The copies are erased
    // already.
    const erasures = await Promise.all(
      marked.map(async (erasure) => ({ ...erasure, late: !(await this.outbox.hasWaiting(erasure.owner)) })),
    );
    return found.map((record, i) => {
      const copy = waiting[i] && unmarked(waiting[i]);
      const left = record && erasures.reduce(erased, record);
      if (!record || !left || !copy) return left ?? copy;
      // An erased version passes no outcomes on to the one that reused its id.
      return !isLive(left) && copy.revision >= record.revision ? copy : merged(left, copy);
    });
  }
}

/** Of two versions of a key, the later in the list wins. */
function onePage<T extends StoredRecord | StoredCaseRow>(all: T[], { order, limit }: ListQuery | CaseQuery): T[] {
  const distinct = [...new Map(all.map((each) => [each.key, each])).values()];
  return distinct.sort((a, b) => (order === 'oldest' ? byTime(a, b) : byTime(b, a))).slice(0, limit);
}
