import type { Write } from '../../core/ports/store.js';
import { digest } from '../../core/records/digest.js';
import { newRecord, type StoredRecord } from '../../core/records/record.js';
import { featureOf } from '../search/text/features.js';

/**
 * A category's ledger is a search partition of small records, whose features a store adds up. All that is learned from
 * flags and verdicts is read off those sums, so it follows `asOf` and erasure with nothing to rebuild.
 */
const KINDS = ['issue', 'confidence', 'verdict', 'decision', 'pattern', 'shown', 'edit', 'withdrawn'] as const;

export type CounterKind = (typeof KINDS)[number];

export interface LedgerScope {
  tenantId: string;
  category: string;
}

export function ledgerOf({ tenantId, category }: LedgerScope): string {
  return digest('ledger', tenantId, category);
}

/** Three bits of the kind, six of the policy, 22 of the names, and a clear one that `whenWrong` sets. */
export function counter(
  kind: CounterKind,
  policyVersion?: string,
  ...names: (string | number | boolean | undefined)[]
): number {
  const group = (KINDS.indexOf(kind) << 6) | (featureOf('ledger', policyVersion ?? '') % 61);
  return ((group << 23) | ((featureOf('ledger', JSON.stringify([policyVersion, names])) & 0x3fffff) << 1)) >>> 0;
}

export function whenWrong(feature: number): number {
  return (feature | 1) >>> 0;
}

/** Equal for the counters of one kind and policy, and now and then for another policy's. */
export function groupOf(feature: number): number {
  return feature >>> 23;
}

/** A fact's pattern is looked into once it has been wrong this often. */
export const LEAST_WRONG_PATTERN = 3;

/** Leaves out the patterns that can make no lesson, of which there is one for every device and address. */
export function isWorthReading(feature: number, sumOf: (feature: number) => number): boolean {
  return KINDS[feature >>> 29] !== 'pattern' || sumOf(whenWrong(feature)) >= LEAST_WRONG_PATTERN;
}

export function ledgerRecord(
  scope: LedgerScope,
  record: Pick<StoredRecord, 'key' | 'type' | 'at' | 'tags' | 'owners'>,
  body: object,
  amounts: ReadonlyMap<number, number>,
): StoredRecord {
  const [features, values] = [[...amounts.keys()], [...amounts.values()]];
  const entry = { features, values, length: 0, signature: 0, stance: 0, sketch: [] };
  return newRecord({ ...record, partition: ledgerOf(scope), entry }, body);
}

/** Takes an entry out of the sums, if it is there. */
export function ledgerRemoval(scope: LedgerScope, key: string, type: string): Write {
  return { op: 'put', record: { ...newRecord({ key, type, at: 0, partition: ledgerOf(scope) }, null), body: null } };
}
