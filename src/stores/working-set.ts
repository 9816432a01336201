import type { StoredRecord } from '../core/records/record.js';
import type { IndexRow } from '../memory/search/index/block.js';
import type { Bounds } from '../memory/search/index/partition-index.js';
import { FIRST_SIZE, featureOf, PINNED } from '../memory/search/text/features.js';

/** A partition with up to this many rows is ranked whole. Tests lower it. */
export const WORKING_SET = { rows: 11_000 };

/** The parts of a larger partition's working set, as shares of that size. The rest is room for new writes. */
const SHARES = { newest: 0.35, sample: 0.25, ended: 0.2, pinned: 0.02 };

/** The term of every row that has an outcome. */
const ENDED = featureOf('mark', 'ended');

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
  const salt = featureOf('space', partition);
  return features.map((feature) => feature ^ salt);
}

function rowTerms({ entry, events = [] }: IndexRow): number[] {
  if (!entry) return [];
  const outcomes = events.flatMap(({ label }) => (label ? [ENDED, label] : ENDED));
  return [...new Set([...entry.features.filter((feature) => feature < FIRST_SIZE), ...outcomes])];
}

/** The hashes by which a database finds a record for a `Lookup`. They are stored, and change only with the format. */
export function termsOf(record: IndexRow & Pick<StoredRecord, 'partition'>): number[] {
  return record.partition === undefined ? [] : partitionTerms(record.partition, rowTerms(record));
}

/** A lookup's conditions on terms, as `termsOf` has them. */
export function wantedTerms(partition: string, { terms = [], outcome }: Lookup): number[][] {
  return (outcome === undefined ? terms : [...terms, [outcome]]).map((list) => partitionTerms(partition, list));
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
 * The working set of a partition with `total` rows: the newest, a uniform sample of all, the newest older ones that have
 * an outcome, and pinned notes. Where `lookUp` itself sees only a working set, `before` has the bounds of that.
 */
export async function chooseWorkingSet(
  size: number,
  total: number,
  lookUp: LookUp,
  before?: Bounds,
): Promise<{ rows: IndexRow[]; bounds: Bounds }> {
  const room = (part: keyof typeof SHARES): number => Math.floor(size * SHARES[part]);
  const share = Math.min(before?.share ?? 1, room('sample') / total);
  const newest = await lookUp({ limit: room('newest') });
  const after = Math.max(before?.after ?? -Infinity, oldestTime(newest));
  const older = await Promise.all([
    lookUp({ drawBelow: share, limit: size }),
    lookUp({ outcome: ENDED, until: after, limit: room('ended') }),
    lookUp({ terms: [[PINNED]], limit: room('pinned') }),
  ]);
  const rows = distinctRows([newest, ...older].flat());
  return { rows, bounds: { after, share, leftOut: Math.max(0, total - rows.length) } };
}
