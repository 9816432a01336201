import type { CandidateQuery } from '../../core/ports/search.js';
import type { Count, ListQuery, ScanQuery, TagRange, Write } from '../../core/ports/store.js';
import { byTime, countOf } from '../../core/records/pages.js';
import { type StoredRecord, tagsOf } from '../../core/records/record.js';
import { type Change, computeChanges } from '../../core/records/writes.js';
import type { IndexRow } from '../../memory/search/index/block.js';
import { PartitionIndex } from '../../memory/search/index/partition-index.js';
import { caseRow } from '../case-row.js';
import { evict, isTextQuery, type Lookup, selectRows, WORKING_SET } from '../working-set.js';
import { CaseIndex } from './case-index.js';

const RECORDS_AT_ONCE = 250;

/** Records in this process's memory, with all that a store can answer about them. */
export class RecordMap {
  /** In the order of their last change. */
  readonly records = new Map<string, StoredRecord>();
  /** Keys by tag, and by partition. */
  private readonly groups = new Map<string, Set<string>>();
  /** Built at the first search of a partition. */
  private readonly indexes = new Map<string, PartitionIndex>();
  private readonly workingSets = new Map<string, PartitionIndex>();
  /** By partition. Cached until it changes. */
  private readonly sorted = new Map<string, StoredRecord[]>();
  /** By category. Built at its first query. */
  private readonly caseIndexes = new Map<string, CaseIndex>();

  apply(writes: readonly Write[]): Change[] {
    const changes = computeChanges(writes, (key) => this.records.get(key));
    for (const { key, before, after } of changes) {
      if (before) this.remove(before);
      if (after) this.insert(after);
      for (const tag of before?.tags ?? []) this.caseIndexes.get(tag)?.set(key, undefined);
      for (const tag of after?.tags ?? []) this.caseIndexes.get(tag)?.set(key, caseRow(after));
      if (before && before.partition !== after?.partition)
        this.reindex(before.partition, { key, at: 0, revision: '0' });
      if (after) this.reindex(after.partition, after);
    }
    return changes;
  }

  /** Moves a record to the end of `records`. */
  touch(key: string): void {
    const record = this.records.get(key);
    if (record && this.records.delete(key)) this.records.set(key, record);
  }

  list({ after, limit, order, ...range }: ListQuery): StoredRecord[] {
    const direction = order === 'oldest' ? 1 : -1;
    return this.within(range)
      .filter((record) => !after || direction * byTime(record, after) > 0)
      .sort((a, b) => direction * byTime(a, b))
      .slice(0, limit);
  }

  scan({ after = '', limit }: ScanQuery): StoredRecord[] {
    const keys = [...this.records.keys()].filter((key) => key > after).sort();
    return keys.slice(0, limit).flatMap((key) => this.records.get(key) ?? []);
  }

  count(range: TagRange): Count {
    return countOf(this.within(range));
  }

  cases(category: string): CaseIndex {
    let index = this.caseIndexes.get(category);
    if (!index) {
      index = new CaseIndex();
      for (const record of this.members(`#${category}`)) index.set(record.key, caseRow(record));
      if (this.groups.has(`#${category}`)) this.caseIndexes.set(category, index);
    }
    return index;
  }

  private reindex(partition: string | undefined, row: IndexRow): void {
    if (partition === undefined) return;
    this.sorted.delete(partition);
    for (const kept of [this.indexes, this.workingSets]) {
      const index = kept.get(partition);
      index?.add([row]);
      const isOverfull = kept === this.workingSets && (index?.currentRows ?? 0) > WORKING_SET.rows;
      if (isOverfull || index?.wasteful || !this.groups.has(partition)) kept.delete(partition);
    }
  }

  /** Text is searched in all of a partition, and cases in a working set. */
  indexFor(partition: string, query: CandidateQuery): PartitionIndex {
    const total = this.groups.get(partition)?.size ?? 0;
    if (total <= WORKING_SET.rows || isTextQuery(query)) return this.indexOf(partition);
    let index = this.workingSets.get(partition);
    if (!index) {
      const { rows, bounds } = evict(this.members(partition), WORKING_SET.rows);
      index = Object.assign(new PartitionIndex(), { bounds });
      index.add(rows);
      this.workingSets.set(partition, index);
    }
    return index;
  }

  lookUp(partition: string, lookup: Lookup): StoredRecord[] {
    const [terms] = lookup.terms ?? [];
    if (!terms) return firstMatches(this.newestFirst(partition), lookup);
    const keys = this.indexOf(partition).blocks.flatMap((block) =>
      terms.flatMap((term) => Array.from(block.rowsWith(term), (row) => block.keyAt(row))),
    );
    const records = [...new Set(keys)].flatMap((key) => this.records.get(key) ?? []);
    return selectRows(
      records.filter((record) => record.partition === partition),
      lookup,
    );
  }

  indexOf(partition: string): PartitionIndex {
    let index = this.indexes.get(partition);
    if (!index) {
      index = new PartitionIndex();
      index.add(this.members(partition));
      if (index.size > 0) this.indexes.set(partition, index);
    }
    return index;
  }

  private newestFirst(partition: string): StoredRecord[] {
    const records = this.sorted.get(partition) ?? this.members(partition).sort((a, b) => b.at - a.at);
    if (records.length > 0) this.sorted.set(partition, records);
    return records;
  }

  private members(group: string): StoredRecord[] {
    return [...(this.groups.get(group) ?? [])].flatMap((key) => this.records.get(key) ?? []);
  }

  private within({
    tag,
    since = Number.NEGATIVE_INFINITY,
    until = Number.POSITIVE_INFINITY,
  }: TagRange): StoredRecord[] {
    return this.members(`#${tag}`).filter(({ at }) => at >= since && at <= until);
  }

  private insert(record: StoredRecord): void {
    this.records.set(record.key, record);
    for (const group of groupsOf(record)) this.groups.set(group, (this.groups.get(group) ?? new Set()).add(record.key));
  }

  private remove(record: StoredRecord): void {
    this.records.delete(record.key);
    for (const group of groupsOf(record)) {
      const keys = this.groups.get(group);
      keys?.delete(record.key);
      if (keys?.size === 0) this.groups.delete(group);
    }
  }
}

/** Answers a lookup from records that are in order, newest first, and reads no further than it must. */
function firstMatches(records: readonly StoredRecord[], lookup: Lookup): StoredRecord[] {
  const found: StoredRecord[] = [];
  for (let from = 0; from < records.length && found.length < lookup.limit; from += RECORDS_AT_ONCE) {
    const some = records.slice(from, from + RECORDS_AT_ONCE);
    const areAllLater = (some.at(-1)?.at ?? 0) > (lookup.until ?? Number.POSITIVE_INFINITY);
    if (!areAllLater) found.push(...selectRows(some, lookup));
  }
  return found.slice(0, lookup.limit);
}

function groupsOf(record: StoredRecord): string[] {
  return tagsOf(record)
    .map((tag) => `#${tag}`)
    .concat(record.partition ?? []);
}
