import type { Clock } from '../core/domain/ending.js';
import { memoriesTag, partitionOf, visibleScopes } from '../core/domain/scope.js';
import type { CaseFilter } from '../core/ports/cases.js';
import { earliestTime } from '../memory/search/index.js';
import type { Inquiry } from './source.js';

/** The stored cases that count as earlier than the one that evidence is wanted for. */
export interface EarlierCases {
  /** Each such case passes exactly one of these. */
  filters: CaseFilter[];
  clock: Clock;
}

export function earlierCases({ runtime, query, category }: Inquiry): EarlierCases {
  const { until, at } = query;
  const now = until ?? runtime.now();
  const visible = {
    category: memoriesTag(query.tenantId, query.category),
    partitions: visibleScopes(query).map(partitionOf),
    since: earliestTime(query, category, now),
    until,
    knownBy: until,
  };
  // The date of an import does not show that its cases came after this one.
  const split = (caseAt: number): CaseFilter[] => [
    { ...visible, undated: false, until: Math.min(caseAt, until ?? caseAt) },
    { ...visible, undated: true },
  ];
  return { filters: at === undefined ? [visible] : split(at), clock: { now, knownBy: until } };
}
