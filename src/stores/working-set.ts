import { setImmediate as nextTurn } from 'node:timers/promises';
import type { CandidateQuery } from '../core/ports/search.js';
import type { StoredRecord } from '../core/records/record.js';
import { BLOCK_ROWS, type IndexRow } from '../memory/search/index/block.js';
import { type Bounds, PartitionIndex } from '../memory/search/index/partition-index.js';
import { FIRST_SIZE, featureHash, PINNED } from '../memory/search/text/features.js';

/** A partition with up to this many rows is ranked whole. Tests lower it. */
export const WORKING_SET = { rows: 11_000 };

/** A larger partition's working set and its parts, as shares of that size. A sample fills what the parts leave. */
const SHARES = { all: 0.85, newest: 0.35, ended: 0.2, pinned: 0.02 };

/** The terms of every row, and of every row that has an outcome. */
export const EVERY_ROW = featureHash('mark', 'row');
const ENDED = featureHash('mark', 'ended');

/** Asks a database for the newest rows of a partition that meet all of these conditions. */
export interface Lookup {
  /** A row has at least one term of each list. The most selective list comes first. */
  terms?: number[][];
  /** The term of an outcome that it has had. */
  outcome?: number;
  /** Both ends are included. */
  since?: number;
  until?: number;
  drawBelow?: number;
  limit: number;
}

export type LookUp = (lookup: Lookup) => Promise<IndexRow[]>;

/** A key is a digest, so its start serves as a random number from 0 to 1. */
export function draw(key: string): number {
  return Number.parseInt(key.slice(0, 8), 16) / 2 ** 32;
}

/** Mixes hashes with their partition's, so that no search reads another tenant's index entries. */
export function partitionTerms(partition: string, features: readonly number[]): number[] {
  const salt = featureHash('space', partition);
  return features.map((feature) => feature ^ salt);
}

function rowTerms({ entry, events = [] }: IndexRow): number[] {
  if (!entry) return [];
  const outcomes = events.flatMap(({ label }) => (label ? [ENDED, label] : ENDED));
  return [...new Set([...entry.features.filter((feature) => feature < FIRST_SIZE), ...outcomes, EVERY_ROW])];
}

/** The hashes by which a database finds a record for a `Lookup`. They are stored, and change only with the format. */
export function termsOf(record: IndexRow & Pick<StoredRecord, 'partition'>): number[] {
  return record.partition === undefined ? [] : partitionTerms(record.partition, rowTerms(record));
}

/** A lookup's conditions on terms, as `termsOf` has them. */
export function wantedTerms(partition: string, { terms = [], outcome }: Lookup): number[][] {
  return (outcome === undefined ? terms : [...terms, [outcome]]).map((list) => partitionTerms(partition, list));
}

/** A query's filters, as the terms of a lookup. */
export function requiredTerms({ required, alternatives }: CandidateQuery): number[][] {
  return required.map((label) => alternatives?.[label] ?? [label]);
}

export function isTextQuery({ facts, words, meaning }: CandidateQuery): boolean {
  return facts.length === 0 && (words.length > 0 || meaning !== undefined);
}

/** Answers a lookup from rows in memory. */
export function selectRows<Row extends IndexRow>(rows: readonly Row[], lookup: Lookup): Row[] {
  const { terms = [], outcome, since = -Infinity, until = Infinity, drawBelow, limit } = lookup;
  return rows
    .filter(
      ({ key, at, entry, events = [] }) =>
        entry &&
        at >= since &&
        at <= until &&
        (drawBelow === undefined || draw(key) < drawBelow) &&
        (outcome === undefined || events.some(({ label }) => outcome === ENDED || label === outcome)) &&
        terms.every((list) => list.some((term) => entry.features.includes(term))),
    )
    .sort((a, b) => b.at - a.at)
    .slice(0, limit);
}

export function oldestTime(rows: readonly IndexRow[]): number {
  return rows.reduce((oldest, { at }) => Math.min(oldest, at), Number.MAX_SAFE_INTEGER);
}

/** Each row once, in the order of their revisions. */
export function distinctRows(rows: readonly IndexRow[]): IndexRow[] {
  const distinct = [...new Map(rows.map((row) => [row.key, row])).values()];
  return distinct.sort((a, b) => Number(a.revision > b.revision) - Number(a.revision < b.revision));
}

/** How many pinned notes a working set has room for. */
export function pinnedRoom(size: number): number {
  return Math.floor(size * SHARES.pinned);
}

/**
 * Chooses the working set of a partition with `total` rows: the newest, the newest older ones that have an outcome, pinned
 * notes, and a uniform sample of all. It yields each lookup and is given its rows, from memory or from a database.
 */
function* choose(size: number, total: number, before?: Bounds): Generator<Lookup, ChosenRows, IndexRow[]> {
  const newest = yield { limit: Math.floor(size * SHARES.newest) };
  const after = Math.max(before?.after ?? -Infinity, oldestTime(newest));
  const ended = yield { outcome: ENDED, until: after, limit: Math.floor(size * SHARES.ended) };
  const pinned = yield { terms: [[PINNED]], limit: pinnedRoom(size) };
  const taken = newest.length + ended.length + pinned.length;
  const share = Math.min(before?.share ?? 1, (size * SHARES.all - taken) / Math.max(1, total - taken));
  const rows = distinctRows([newest, ended, pinned, yield { drawBelow: share, limit: size }].flat());
  return { rows, bounds: { size, after, share, leftOut: Math.max(0, total - rows.length) } };
}

interface ChosenRows {
  rows: IndexRow[];
  bounds?: Bounds;
}

/** The working set of some current rows. Where they are a working set already, `before` has its bounds. */
export function evict(all: readonly IndexRow[], size: number, before?: Bounds): ChosenRows {
  const steps = choose(size, all.length + (before?.leftOut ?? 0), before);
  let step = steps.next();
  while (!step.done) step = steps.next(selectRows(all, step.value));
  return step.value;
}

async function chooseFrom(lookUp: LookUp, size: number, total: number): Promise<ChosenRows> {
  if (total <= size) return { rows: distinctRows(await lookUp({ limit: 2 ** 28 })) };
  const steps = choose(size, total);
  let step = steps.next();
  while (!step.done) step = steps.next(await lookUp(step.value));
  return step.value;
}

/** From a database: all of a partition's `total` rows where they are no more than `size`, and otherwise its working set. */
export async function loadWorkingSet(size: number, total: number, lookUp: LookUp): Promise<PartitionIndex> {
  const { rows, bounds } = await chooseFrom(lookUp, size, total);
  const index = new PartitionIndex();
  index.bounds = bounds;
  for (let from = 0; from < rows.length; from += BLOCK_ROWS) {
    if (from > 0) await nextTurn();
    index.add(rows.slice(from, from + BLOCK_ROWS));
  }
  return index;
}
