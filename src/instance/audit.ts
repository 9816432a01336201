import * as v from 'valibot';
import { type AuditPage, type AuditQuery, listDecisions } from '../audit/decisions.js';
import { EXPLAIN, type ExplainQuery, type Explanation, explain } from '../audit/explain.js';
import { type LegalHold, setHold } from '../audit/holds.js';
import { rekey } from '../audit/keys/rekey.js';
import type { Person } from '../audit/person.js';
import { exportPerson, type PersonalRecord } from '../audit/person-export.js';
import { asHtml, asMarkdown } from '../audit/render.js';
import { sweep, sweepingAsItReads } from '../audit/sweep.js';
import { type Verification, type VerifyQuery, verify } from '../audit/verify.js';
import { checkIsPresent } from '../core/horizon.js';
import { options, parseOptions } from '../core/input/schema.js';
import type { Runtime } from '../core/runtime.js';
import { type Replay, type ReplayExecutor, replay } from '../decide/replay.js';
import type { Finalize } from '../decide/types.js';

const RENDERERS = { markdown: asMarkdown, html: asHtml };
const FORMATTED = options({ ...EXPLAIN.entries, format: v.optional(v.picklist(['markdown', 'html'])) });

export interface Audit {
  /** Decision records, newest first, held ones and failed runs included. */
  list(query?: AuditQuery): Promise<AuditPage>;
  /** With a `format`, as a Markdown document or one self-contained HTML page. */
  explain(query: ExplainQuery & { format: keyof typeof RENDERERS }): Promise<string>;
  /** All that is known of one run: what it was asked and shown, what it answered, and how that turned out. */
  explain(query: ExplainQuery): Promise<Explanation>;
  /** Runs an executor on a run's recorded context, writes nothing, and says what differs. */
  replay<T>(query: ExplainQuery, executor: ReplayExecutor<T>, finalize?: Finalize<T>): Promise<Replay<T>>;
  /** Streams all that is stored about a user or a subject, without other people's data. */
  export(person: Person): AsyncIterable<PersonalRecord>;
  /** Checks every record of a tenant's trail, and names each that was edited, removed or put in. */
  verify(query?: VerifyQuery): Promise<Verification>;
  /**
   * After a secret is lost: accepts every tenant's trail as it is, under this instance's secret, and records who did.
   */
  rekey(query: { by: string }): Promise<{ vouched: number }>;
  /** Keeps the audit records of a person or a case from being destroyed, until it is released. */
  hold(hold: LegalHold): Promise<void>;
  /** Also destroys what the hold alone had kept from `forget`. */
  release(hold: LegalHold): Promise<void>;
  /**
   * Destroys now what `forget` had to keep and is due, which ordinary calls do gradually. It counts decision records.
   */
  sweep(query?: { tenantId?: string }): Promise<{ destroyed: number; held: number }>;
}

export function auditOn(runtime: Runtime): Audit {
  const explained = async (given: ExplainQuery): Promise<Explanation | string> => {
    const { format, ...query } = parseOptions('audit.explain', FORMATTED, given);
    const explanation = await explain(sweepingAsItReads(runtime, query), query);
    return format ? RENDERERS[format](explanation) : explanation;
  };
  return {
    list: (query?: AuditQuery) => listDecisions(sweepingAsItReads(runtime, query), query),
    explain: explained as Audit['explain'],
    replay: <T>(query: ExplainQuery, executor: ReplayExecutor<T>, finalize?: Finalize<T>) =>
      replay(runtime, query, executor, finalize),
    export: (person: Person): AsyncIterable<PersonalRecord> => {
      checkIsPresent('audit.export');
      return exportPerson(sweepingAsItReads(runtime, person), person);
    },
    verify: (query?: VerifyQuery) => verify(runtime, query),
    rekey: (query: { by: string }) => rekey(runtime, query),
    hold: (hold: LegalHold) => setHold(runtime, hold, true),
    release: async (hold: LegalHold): Promise<void> => {
      await setHold(runtime, hold, false);
      await sweep(runtime, { tenantId: hold.tenantId });
    },
    sweep: (query?: { tenantId?: string }) => sweep(runtime, query),
  };
}
