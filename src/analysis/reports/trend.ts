import { memoriesTag } from '../../core/domain/scope.js';
import type { Store } from '../../core/ports/store.js';

const MOST_PERIODS = 12;
const MINUTE_MS = 60_000;
const UNITS = [1440 * MINUTE_MS, 60 * MINUTE_MS];

export interface TrendPoint {
  since: number;
  memories: number;
  /** Absent where no run stated one. */
  confidence?: number;
}

/** Mean confidence in equal periods, from about the first that was stated to the latest memory. The store does the sums. */
export async function confidenceTrend(
  store: Store,
  tenantId: string,
  category?: string,
  from?: number,
): Promise<TrendPoint[]> {
  const tag = memoriesTag(tenantId, category);
  const [[first], [last]] = await Promise.all([
    store.list({ tag, since: from, limit: 1, order: 'oldest' }),
    store.list({ tag, limit: 1, order: 'newest' }),
  ]);
  if (!first || !last) return [];
  const unit = UNITS.find((each) => last.at - first.at >= 3 * each) ?? MINUTE_MS;
  const start = Math.floor(first.at / unit) * unit;
  const span = last.at + 1 - start;
  const width = Math.ceil(span / MOST_PERIODS / unit) * unit;
  const periods = await Promise.all(
    Array.from({ length: Math.ceil(span / width) }, async (_, i): Promise<TrendPoint> => {
      const since = start + i * width;
      const { records, measured, sum } = await store.count({ tag, since, until: since + width - 1 });
      return { since, memories: records, confidence: measured > 0 ? sum / measured : undefined };
    }),
  );
  // Years of imported cases, which state none, would squeeze the runs into a corner.
  const stated = periods.find(({ confidence }) => confidence !== undefined);
  return from === undefined && stated && stated !== periods[0]
    ? confidenceTrend(store, tenantId, category, stated.since)
    : periods;
}
