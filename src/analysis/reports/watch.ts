import { LRUCache } from 'lru-cache';
import { trailTag } from '../../audit/ends.js';
import { memoriesTag } from '../../core/domain/scope.js';
import type { Runtime } from '../../core/runtime.js';
import { monitor } from '../monitoring/monitor.js';
import type { Monitoring } from '../monitoring/report.js';

export interface Watched {
  tenantId: string;
  category: string;
  since?: number;
  until?: number;
}

/** Keeps each report until its tenant has a new run, outcome, note or erasure, and for a minute at most. */
export class Watch {
  private readonly reports = new LRUCache<string, Monitoring>({ max: 128, ttl: 60_000 });

  async report(runtime: Runtime, watched: Watched): Promise<Monitoring> {
    const { tenantId, category, since, until } = watched;
    const [trail, memories, [latest]] = await Promise.all([
      runtime.store.count({ tag: trailTag(tenantId) }),
      runtime.store.count({ tag: memoriesTag(tenantId, category) }),
      runtime.store.list({ tag: memoriesTag(tenantId, category), until, limit: 1, order: 'newest' }),
    ]);
    const key = JSON.stringify([watched, trail.records, memories.records, latest?.revision]);
    const known = this.reports.get(key);
    if (known) return known;
    const report = await monitor(runtime, { tenantId, category, since: dateOf(since), until: dateOf(until) });
    this.reports.set(key, report);
    return report;
  }
}

function dateOf(at?: number): Date | undefined {
  return at === undefined ? undefined : new Date(at);
}
