import type { Clock } from '../core/domain/ending.js';
import type { Memory } from '../core/domain/memory.js';
import { type CheckedScope, memoriesTag, partitionOf, visibleScopes } from '../core/domain/scope.js';
import type { CaseFilter } from '../core/ports/cases.js';
import { isLive } from '../core/records/record.js';
import { memoryOf } from '../memory/records.js';
import { earliestTime } from '../memory/search/index.js';
import type { Inquiry } from './source.js';

/** The stored cases that count as earlier than the one that evidence is wanted for. */
export interface EarlierCases {
  /** Each such case passes exactly one of these. */
  filters: CaseFilter[];
  clock: Clock;
}

/** The category's shared cases, and the user's own. */
export function visibleCases(scope: CheckedScope): CaseFilter {
  return { category: memoriesTag(scope.tenantId, scope.category), partitions: visibleScopes(scope).map(partitionOf) };
}

export function earlierCases({ runtime, query, category }: Inquiry): EarlierCases {
  const { until, at } = query;
  const clock = { now: until ?? runtime.now(), knownBy: until };
  const visible = { ...visibleCases(query), since: earliestTime(query, category, clock.now), until, knownBy: until };
  if (at === undefined) return { filters: [visible], clock };
  // The date of an import does not show that its cases came after this one.
  const dated = { ...visible, undated: false, until: Math.min(at, until ?? at) };
  return { filters: [dated, { ...visible, undated: true }], clock };
}

export async function latestWithLabel({ runtime, query }: Inquiry, labels: string[], limit: number): Promise<Memory[]> {
  const filter = { ...visibleCases(query), labels, until: query.until };
  const rows = await runtime.store.cases({ ...filter, order: 'newest', limit, allowPartial: true });
  const records = await runtime.store.get(rows.map(({ key }) => key));
  return records.filter(isLive).map((record) => memoryOf(record));
}
