import { randomUUID } from 'node:crypto';
import type { Degradation } from '../core/events.js';
import { parseOptions } from '../core/input/schema.js';
import type { Count, Store, TagRange, Write } from '../core/ports/store.js';
import { digest } from '../core/records/digest.js';
import { cursorAfter } from '../core/records/pages.js';
import { bodyOf, isLive, newRecord } from '../core/records/record.js';
import type { Tier } from './settings.js';
import type { Traits } from './traits.js';
import {
  ESCALATIONS,
  LOG_QUERY,
  type LoggedCall,
  type LogQuery,
  REPORT_QUERY,
  type ReportQuery,
  type Router,
  type RoutingReport,
} from './types.js';

/** With its traits, an outcome needs only the `runId`. */
export type StoredCall = LoggedCall & { traits?: Traits };

export function callsTag(tenantId: string, runId?: string): string {
  return digest('routed calls', tenantId, runId);
}

/** Lists the calls that tried more than one tier. */
function escalatedTag(tenantId: string): string {
  return digest('escalated calls', tenantId);
}

/** Lists the calls that were answered, or those that failed. Earlier releases marked neither. */
function endedTag(tenantId: string, success: boolean): string {
  return digest('ended calls', tenantId, success ? 'answered' : 'failed');
}

/** Lists the attempts that asked the same tier again, as after a 429. */
function retriesTag(tenantId: string): string {
  return digest('retried attempts', tenantId);
}

export function tierAttemptsTag(tenantId: string, ...of: [] | ['tier' | 'escalation', string | undefined]): string {
  return digest('routed attempts', tenantId, ...of);
}

/** Each attempt has a record beside the call's, so that a store can add up their costs without reading them. */
export function logWrites(tenantId: string, owners: string[], call: StoredCall): Write[] {
  const put = (type: string, tags: string[], measure: number, body: object): Write => {
    const head = { key: digest(type, randomUUID()), type, at: Date.parse(call.at), tags, owners };
    return { op: 'put', record: { ...newRecord(head, body), measure } };
  };
  const marks = [endedTag(tenantId, call.success)];
  if (new Set(call.attempts.map(({ tier }) => tier)).size > 1) marks.push(escalatedTag(tenantId));
  return [
    put('routed call', [callsTag(tenantId), callsTag(tenantId, call.runId), ...marks], call.topTierCost, call),
    ...call.attempts.map(({ tier, escalation, cost = 0 }, i) => {
      const tags = [tierAttemptsTag(tenantId), tierAttemptsTag(tenantId, 'tier', tier)];
      if (i > 0 && call.attempts[i - 1]?.tier === tier) tags.push(retriesTag(tenantId));
      if (escalation) tags.push(tierAttemptsTag(tenantId, 'escalation', escalation));
      return put('routed attempt', tags, cost, {});
    }),
  ];
}

/** How the calls of a period went. The `unmarked` are those of earlier releases. */
export async function countCalls(
  store: Store,
  tenantId: string,
  range: Omit<TagRange, 'tag'>,
): Promise<Record<'answered' | 'failed' | 'unmarked' | 'escalated' | 'steps' | 'retries', number>> {
  const counted = async (tag: string): Promise<number> => (await store.count({ ...range, tag })).records;
  const [calls, attempts, answered, failed, escalated, retries] = await Promise.all([
    counted(callsTag(tenantId)),
    counted(tierAttemptsTag(tenantId)),
    counted(endedTag(tenantId, true)),
    counted(endedTag(tenantId, false)),
    counted(escalatedTag(tenantId)),
    counted(retriesTag(tenantId)),
  ]);
  const steps = Math.max(0, attempts - calls - retries);
  return { answered, failed, unmarked: calls - answered - failed, escalated, steps, retries };
}

export async function readLog(store: Store, query: LogQuery = {}): ReturnType<Router['log']> {
  const { tenantId, runId, ...range } = parseOptions('router.log', LOG_QUERY, query);
  const page = await store.list({ ...range, tag: callsTag(tenantId, runId), order: 'newest' });
  const calls = page.filter(isLive).map((record): LoggedCall => {
    const { traits: _traits, ...call } = bodyOf<StoredCall>(record);
    return call.attempts.every(({ cost }) => cost === undefined) && call.attempts.length > 0
      ? { ...call, cost: Number.NaN, topTierCost: Number.NaN }
      : call;
  });
  return { calls, next: cursorAfter(page, range.limit) };
}

export async function reportOn(store: Store, tiers: readonly Tier[], query: ReportQuery = {}): Promise<RoutingReport> {
  const { tenantId, ...range } = parseOptions('router.report', REPORT_QUERY, query);
  // A total of 0 would look like a cost.
  const usd = (sum: number): number => (tiers.some(({ price }) => !price) ? Number.NaN : sum);
  const degraded = new Map<string, Degradation>();
  const count = (tag: string): Promise<Count> =>
    store.count({ tag, ...range }, (each) => degraded.set(each.part, each));
  const by = async (kind: 'tier' | 'escalation', names: readonly string[]): Promise<RoutingReport['tiers']> => {
    const counts = await Promise.all(
      names.map(async (name) => ({ name, ...(await count(tierAttemptsTag(tenantId, kind, name))) })),
    );
    return Object.fromEntries(counts.map(({ name, records, sum }) => [name, { attempts: records, cost: usd(sum) }]));
  };
  const tierNames = tiers.map(({ name }) => name);
  const [calls, attempts, byTier, escalations] = await Promise.all([
    count(callsTag(tenantId)),
    count(tierAttemptsTag(tenantId)),
    by('tier', tierNames),
    by('escalation', ESCALATIONS),
  ]);
  return {
    calls: calls.records,
    cost: usd(attempts.sum),
    topTierCost: usd(calls.sum),
    saving: usd(calls.sum - attempts.sum),
    tiers: byTier,
    escalations: escalations as RoutingReport['escalations'],
    degraded: [...degraded.values()],
  };
}
