// A run between its two steps, as the store keeps it: a draft of its decision record. So it holds nothing that such a
// record would not, and erasure finds its owners and the people whom it quotes in the same way.

import { randomUUID } from 'node:crypto';
import { decisionOf } from '../audit/decisions.js';
import { memoryKey } from '../core/domain/scope.js';
import type { Start, Write } from '../core/ports/store.js';
import { BRIEFING, briefingsTag } from '../core/records/briefings.js';
import { bodyOf, newRecord, type Quote, type StoredRecord } from '../core/records/record.js';
import type { Runtime } from '../core/runtime.js';
import { Attempt } from './attempt.js';
import type { Shown } from './brief.js';
import { entryOf } from './record-run.js';

type Live = StoredRecord & { body: string };

/** What an attempt knows beside its decision record. */
interface Waiting {
  named: boolean;
  /** Opens what the briefing's id carries for the after-rules. */
  carriedKey?: string;
  began?: Start;
  announcement?: { revision: string; withdrawal: Write };
}

/** What takes a briefing's place. It is nobody's, since it holds only digests. */
export interface Receipt {
  decisionKey: string;
  /** Absent where no decision came in time. */
  answer?: string;
}

export function briefingRecord(key: string, attempt: Attempt, shown: Shown, carriedKey?: string): StoredRecord {
  const { runtime, runId, named, began, announcement, monitored, linkFigures, case: own } = attempt;
  const { at, body, owners, quotes } = entryOf(attempt, shown, { at: new Date(runtime.now()).toISOString() });
  const tags = [...new Set([undefined, runId, own.caseId])].map((id) => briefingsTag(own.tenantId, id));
  const waiting: Waiting = { named, carriedKey, began, announcement };
  const head = { key, type: BRIEFING, at, tags, owners, quotes, monitored, ...(linkFigures && { linkFigures }) };
  return newRecord(JSON.parse(JSON.stringify(head)), { ...(body as object), waiting });
}

/** The attempt as another process left it. Its batch replaces the briefing with a receipt, and only one such batch stands. */
export function resumed(
  runtime: Runtime,
  record: Live,
  answer?: string,
): { attempt: Attempt; shown: Shown; carriedKey?: string } {
  const draft = decisionOf(record);
  const { named, carriedKey, began, announcement } = bodyOf<{ waiting: Waiting }>(record).waiting;
  const { tenantId, category, userId, subjectId, caseId, policyVersion, runId, traceId, learned } = draft;
  const scope = { tenantId, category, userId, subjectId, caseId, policyVersion };
  const attempt = new Attempt(runtime, {
    ...scope,
    request: '',
    traceId,
    at: draft.caseAt,
    asOf: learned?.asOf,
  });
  const { request, facts, metadata, inputs, factPaths, recalled, previous, lessons, shadow, heldOut } = draft;
  // These were checked and redacted in the first step.
  Object.assign(attempt.case, { request, facts, metadata, inputs });
  const startedAt = performance.now() - (runtime.now() - record.at);
  Object.assign(attempt, {
    runId,
    key: memoryKey(attempt.case, runId),
    named,
    startedAt,
    factPaths,
    monitored: record.monitored ?? {},
    linkFigures: record.linkFigures,
    // A reading of `performance.now()` means nothing to another process.
    began: began && 'at' in began ? { ...began, moment: performance.now() - (Date.now() - began.at) } : began,
    announcement: announcement && { ...announcement, stored: Promise.resolve(true) },
  });
  attempt.transcript.resume(draft);
  attempt.degraded.push(...draft.degraded);
  attempt.trace.push(...(draft.trace ?? []));
  attempt.closing = (decisionKey: string): Write => {
    // A claim, unlike a condition, can wait in an outbox.
    const head = { key: record.key, type: 'receipt', at: 0, claim: randomUUID() };
    return { op: 'put', record: newRecord(head, { decisionKey, answer } satisfies Receipt, record.revision) };
  };
  // The erasure of a case seals the quotes that it adopts, for this record's key alone.
  const quotes = (record.quotes ?? []).map(({ salt: _salt, seal: _seal, erasedBy: _by, ...quote }): Quote => quote);
  return { attempt, carriedKey, shown: { quotes, recalled, previous, learned, lessons, shadow, heldOut } };
}
