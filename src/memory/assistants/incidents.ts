import * as v from 'valibot';
import { TENANT } from '../../core/domain/scope.js';
import { HindsightError, hasCode } from '../../core/errors.js';
import { pastCase, wasKnown } from '../../core/horizon.js';
import { ID, type Input, mustBe, options, type Parsed, parseOptions, TEXT, TIME } from '../../core/input/schema.js';
import type { OnDegraded, Write } from '../../core/ports/store.js';
import { writesAreOff } from '../../core/read-only.js';
import { listAll, strictReader } from '../../core/records/pages.js';
import { bodyOf, isLive, type StoredRecord } from '../../core/records/record.js';
import { tryApply } from '../../core/records/try-apply.js';
import { applyWarningIfVolatile, type Runtime } from '../../core/runtime.js';
import { cleanerOf } from '../scrubbed.js';
import {
  closedRecord,
  episodeRecord,
  type IncidentState,
  type IncidentTopic,
  openedRecord,
  openTag,
  reportKey,
  reportRecord,
  reportsTag,
  stateKey,
} from './incident-records.js';

const DEFAULTS = { threshold: 5, windowMinutes: 60, quietMinutes: 240 };
const MINUTE_MS = 60_000;
const PAGE = 100;

const KIND = v.pipe(
  ID,
  v.transform((kind) => kind.trim().toLowerCase().normalize('NFC')),
  v.regex(
    /^[\p{L}\p{N}][\p{L}\p{M}\p{N} _.:/-]{0,63}$/u,
    mustBe('a code of up to 64 characters, such as "late_delivery"'),
  ),
);
const PLACE = options({ ...TENANT, category: ID });
const REPORT = options({ ...PLACE.entries, userId: ID, kind: KIND, text: v.optional(TEXT) });
const CLOSE = options({ ...PLACE.entries, kind: KIND, by: v.optional(ID), openedAt: v.optional(TIME) });

export interface Incident {
  kind: string;
  /** Distinct users, from the window in which it opened until now. */
  users: number;
  /** ISO 8601, in UTC. */
  openedAt: string;
  lastReportAt: string;
}

export interface Incidents {
  /** Counts a user towards a kind of problem, and returns that kind's incident if one is open. `text` is what they said, for staff to read. */
  report(report: Input<typeof REPORT>): Promise<Incident | undefined>;
  /** The open incidents, newest first. */
  list(place: Input<typeof PLACE>): Promise<Incident[]>;
  /** False where none was open, or with `openedAt`, where the open one is another. */
  close(incident: Input<typeof CLOSE>): Promise<boolean>;
}

interface Status {
  record?: StoredRecord;
  since?: number;
  open?: { record: StoredRecord & { body: string }; openedAt: number; lastAt: number };
}

export function incidents(runtime: Runtime, degraded: OnDegraded): Incidents {
  // Each call has its own view, which remembers whether any read was partial.
  const view = (category: string): IncidentView => new IncidentView(runtime, category, degraded);
  return {
    async report(given: Input<typeof REPORT>): Promise<Incident | undefined> {
      const { userId, text, ...problem } = parseOptions('incidents.report', REPORT, given);
      runtime.checkNewIds({ tenantId: problem.tenantId, userId });
      return view(problem.category).report(problem, userId, cleanerOf(runtime, problem)(text));
    },
    async list(given: Input<typeof PLACE>): Promise<Incident[]> {
      const place = parseOptions('incidents.list', PLACE, given);
      return view(place.category).list(place);
    },
    async close(given: Input<typeof CLOSE>): Promise<boolean> {
      const { by, openedAt, ...problem } = parseOptions('incidents.close', CLOSE, given);
      return view(problem.category).close(problem, by, openedAt);
    },
  };
}

/** Reopens the incident that opened at `openedAt`. False where it is no longer the latest, or is open. */
export async function reopenIncident({ store }: Runtime, problem: IncidentTopic, openedAt: number): Promise<boolean> {
  const [closed] = await strictReader(store).get([stateKey(problem)]);
  const was = isLive(closed) ? bodyOf<IncidentState>(closed).was : undefined;
  if (!closed || was?.openedAt !== openedAt) return false;
  const record = openedRecord(problem, was.since, openedAt, closed.revision);
  return (await tryApply(store, [{ op: 'put', record, ifRevision: closed.revision }])) !== undefined;
}

class IncidentView {
  private readonly until = pastCase()?.until;
  private readonly now: number;
  private readonly settings: typeof DEFAULTS;
  private readonly note: OnDegraded;
  private partial = false;

  constructor(
    private readonly runtime: Runtime,
    category: string,
    degraded: OnDegraded,
  ) {
    this.now = this.until ?? runtime.now();
    this.settings = { ...DEFAULTS, ...runtime.category(category).incidents };
    this.note = (degradation): void => {
      if (!this.partial) degraded(degradation);
      this.partial = true;
    };
  }

  async report(problem: IncidentTopic, userId: string, text?: string): Promise<Incident | undefined> {
    const [state, own] = await this.runtime.store.get([stateKey(problem), reportKey(problem, userId)], this.note);
    // A quiet incident is closed first, or this report would revive one that has ended.
    const status = await this.statusOf(problem, state);
    const at = Math.max(this.now, status.since ?? this.now);
    await applyWarningIfVolatile(this.runtime, [
      { op: 'put', record: reportRecord(problem, { userId, text }, at, own?.revision) },
    ]);
    return status.open ? this.described(problem, status, at) : this.openIfDue(problem, status, at);
  }

  async list(place: Parsed<typeof PLACE>): Promise<Incident[]> {
    const records = await listAll(this.runtime.store, { tag: openTag(place), limit: PAGE, order: 'newest' }, this.note);
    const open = records.filter(isLive).map(async (record) => {
      const problem = { ...place, kind: bodyOf<IncidentState>(record).kind };
      return (await this.described(problem, await this.statusOf(problem, record))) ?? [];
    });
    return (await Promise.all(open)).flat();
  }

  async close(problem: IncidentTopic, by?: string, openedAt?: number): Promise<boolean> {
    const { open } = await this.read(problem);
    if (open && openedAt !== undefined && open.openedAt !== openedAt) return false;
    const record = open && closedRecord(problem, open.record, Math.max(this.now, open.lastAt), by);
    if (record) await applyWarningIfVolatile(this.runtime, [{ op: 'put', record }]);
    else if (this.partial) {
      throw new HindsightError('store_unavailable', 'The incident could not be read. Close it when the store is up.');
    }
    return open !== undefined;
  }

  /** Every report lists after it writes, so the last of any that race sees them all. */
  private async openIfDue(problem: IncidentTopic, status: Status, at: number): Promise<Incident | undefined> {
    const { store, emit } = this.runtime;
    const { threshold, windowMinutes } = this.settings;
    const since = Math.max(this.now - windowMinutes * MINUTE_MS, status.since ?? Number.NEGATIVE_INFINITY);
    const reports = await store.list({ tag: reportsTag(problem), since, limit: threshold, order: 'newest' }, this.note);
    if (reports.length < threshold || writesAreOff()) return undefined;
    const seen = status.record?.revision;
    const record = openedRecord(problem, since, at, seen);
    const earlier: Write[] = isLive(status.record)
      ? [{ op: 'put', record: episodeRecord(problem, status.record) }]
      : [];
    try {
      await store.apply([{ op: 'put', record, ifRevision: seen ?? null }, ...earlier]);
    } catch (error) {
      if (hasCode(error, 'conflict')) return this.described(problem, await this.read(problem));
      if (!hasCode(error, 'store_unavailable')) throw error;
      this.note({ part: 'incidents', reason: 'The report is kept. No incident opens while the store is down.' });
      return undefined;
    }
    emit({ type: 'incident_opened', ...problem, users: threshold });
    return this.described(problem, { since, open: { record, openedAt: at, lastAt: at } });
  }

  private async read(problem: IncidentTopic): Promise<Status> {
    const [record] = await this.runtime.store.get([stateKey(problem)], this.note);
    return this.statusOf(problem, record);
  }

  /** Closes an incident that has fallen silent. */
  private async statusOf(problem: IncidentTopic, record: StoredRecord | undefined): Promise<Status> {
    if (!isLive(record)) return { record };
    const { since, openedAt } = bodyOf<IncidentState>(record);
    if (openedAt === undefined || !wasKnown({ at: openedAt })) return { record, since };
    const latest = { tag: reportsTag(problem), until: this.until, limit: 1, order: 'newest' } as const;
    const [last] = await this.runtime.store.list(latest, this.note);
    const lastAt = Math.max(openedAt, last?.at ?? openedAt);
    const endsAt = lastAt + this.settings.quietMinutes * MINUTE_MS;
    // In an outage, silence cannot be told from reports that are out of reach.
    if (this.now < endsAt || this.partial) return { record, since, open: { record, openedAt, lastAt } };
    const closed = closedRecord(problem, record, endsAt - 1);
    await applyWarningIfVolatile(this.runtime, [{ op: 'put', record: closed }]);
    return { record: closed, since: endsAt };
  }

  private async described(problem: IncidentTopic, { since, open }: Status, at?: number): Promise<Incident | undefined> {
    if (!open) return undefined;
    const reports = { tag: reportsTag(problem), since, until: this.until };
    const { records } = await this.runtime.store.count(reports, this.note);
    return {
      kind: problem.kind,
      users: this.partial ? Math.max(records, this.settings.threshold) : records,
      openedAt: new Date(open.openedAt).toISOString(),
      lastReportAt: new Date(Math.max(open.lastAt, at ?? open.lastAt)).toISOString(),
    };
  }
}
