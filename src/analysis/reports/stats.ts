import * as v from 'valibot';
import { memoriesTag, TENANT } from '../../core/domain/scope.js';
import type { Degradation } from '../../core/events.js';
import { ID, type Input, options, parseOptions } from '../../core/input/schema.js';
import type { OnDegraded } from '../../core/ports/store.js';
import type { Runtime } from '../../core/runtime.js';
import { DAY_MS } from '../../core/time.js';
import { flagsTag } from '../../memory/learning/flags.js';

const RECENT_MS = 7 * DAY_MS;

const STATS = options({
  ...TENANT,
  /** Every category when absent. */
  category: v.optional(ID),
});
export type StatsQuery = Input<typeof STATS>;

/** Counts over shared and private memories alike. */
export interface Stats {
  memories: number;
  /** Memories of the last seven days. */
  recent: number;
  /** Runs whose reflection found an issue. */
  reflections: number;
  /** Null when no run has stated a confidence. */
  averageConfidence: number | null;
  /** Not empty when the counts are of less than all the data. */
  degraded: Degradation[];
}

export async function stats({ store, now }: Runtime, query: StatsQuery = {}): Promise<Stats> {
  const { tenantId, category } = parseOptions('stats', STATS, query);
  const degraded = new Map<string, Degradation>();
  const report: OnDegraded = (degradation) => degraded.set(degradation.part, degradation);
  const tag = memoriesTag(tenantId, category);
  const [all, recent, flags] = await Promise.all([
    store.count({ tag }, report),
    store.count({ tag, since: now() - RECENT_MS }, report),
    store.count({ tag: flagsTag(tenantId, category) }, report),
  ]);
  return {
    memories: all.records,
    recent: recent.records,
    reflections: flags.records,
    averageConfidence: all.measured === 0 ? null : all.sum / all.measured,
    degraded: [...degraded.values()],
  };
}
