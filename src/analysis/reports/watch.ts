import { LRUCache } from 'lru-cache';
import { trailTag } from '../../audit/loose-ends.js';
import type { Problem } from '../../audit/problems.js';
import { checkStretch, type Stretch } from '../../audit/verify.js';
import { memoriesTag } from '../../core/domain/scope.js';
import type { CaseCountQuery } from '../../core/ports/cases.js';
import type { Runtime } from '../../core/runtime.js';
import { DAY_MS } from '../../core/time.js';
import { countRuns } from '../monitoring/counts.js';
import { monitor } from '../monitoring/monitor.js';
import type { Monitoring, Totals } from '../monitoring/report.js';
import { totalsOf } from '../monitoring/totals.js';

/** What the Overview checks of the latest. A record names earlier ones, so only the last few need their cases to show a loss. */
const GLANCE = { records: 25, memories: 5 };
const MOST_BREAKS = 50;

type Watched = { tenantId: string; category: string; since?: number; until?: number };

/** With the period's imported cases and notes, which monitoring leaves out. */
export type Report = Monitoring & { imported: Totals };

/** The dashboard's cache. A result is kept until its tenant has a new write, and for a minute at most. */
export class Watch {
  private readonly results = new LRUCache<string, object>({ max: 256, ttl: 60_000 });
  /** By tenant. A break that any page has met stays on the Overview, though it lies too far back for its glance. */
  private readonly breaks = new LRUCache<string, Problem[]>({ max: 1000, ttl: DAY_MS });

  async report(runtime: Runtime, watched: Watched): Promise<Report> {
    const { store } = runtime;
    const { tenantId, category, since, until } = watched;
    const tag = memoriesTag(tenantId, category);
    const [trail, memories, [latest]] = await Promise.all([
      store.count({ tag: trailTag(tenantId) }),
      store.count({ tag, since, until }),
      store.list({ tag, until, limit: 1, order: 'newest' }),
    ]);
    const [from, to] = [since, until].map((at) => (at === undefined ? at : new Date(at)));
    const report = await this.remembered([watched, trail.records, memories.records, latest?.revision], () =>
      monitor(runtime, { tenantId, category, since: from, until: to }),
    );
    // These are counted each time, since a note's outcome leaves no mark in the trail.
    const notes: CaseCountQuery = { category: tag, kinds: ['case', 'note'], since, until };
    const hasNotes = memories.records > report.runs;
    const counts = hasNotes ? await countRuns(store, notes, runtime.category(category), runtime.now()) : [];
    return { ...report, imported: totalsOf(counts) };
  }

  /** Checks the trail's latest records. */
  async glance(runtime: Runtime, tenantId: string): Promise<Stretch> {
    const { records } = await runtime.store.count({ tag: trailTag(tenantId) });
    const stretch = await this.remembered([tenantId, records], () => checkStretch(runtime, tenantId, GLANCE));
    this.keepBreaks(tenantId, stretch.problems);
    return stretch;
  }

  keepBreaks(tenantId: string, problems: readonly Problem[]): void {
    const others = (this.breaks.get(tenantId) ?? []).filter(({ key }) => !problems.some((each) => each.key === key));
    if (problems.length > 0) this.breaks.set(tenantId, [...problems, ...others].slice(0, MOST_BREAKS));
  }

  /** Without the missing records that have been restored. */
  async knownBreaks({ store }: Runtime, tenantId: string): Promise<Problem[]> {
    const kept = this.breaks.get(tenantId) ?? [];
    const records = kept.length > 0 ? await store.get(kept.map(({ key }) => key)) : [];
    return kept.filter(({ code }, i) => code !== 'missing' || !records[i]);
  }

  private async remembered<T extends object>(state: unknown[], work: () => Promise<T>): Promise<T> {
    const key = JSON.stringify(state);
    const result = (this.results.get(key) as T | undefined) ?? (await work());
    this.results.set(key, result, { noUpdateTTL: true });
    return result;
  }
}
