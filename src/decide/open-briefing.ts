// A run between its two steps, as the store keeps it: a draft of its decision record. So it holds nothing that such a
// record would not, and erasure finds its owners and the people whom it quotes in the same way.
//
// An after-rule needs the facts as they were given, and excluded ones may not be stored. So the client carries them,
// encrypted inside the briefing's id, and the store holds only the key.

import { createCipheriv, createDecipheriv, randomBytes, randomUUID } from 'node:crypto';
import { deserialize, serialize } from 'node:v8';
import { deflateRawSync, inflateRawSync } from 'node:zlib';
import { decisionOf } from '../audit/decisions.js';
import { HindsightError } from '../core/errors.js';
import { inKib, overLimit } from '../core/input/limits.js';
import type { Write } from '../core/ports/store.js';
import { BRIEFING, briefingsTag } from '../core/records/briefings.js';
import { digest } from '../core/records/digest.js';
import { bodyOf, type LiveRecord, newRecord, type Quote, type StoredRecord } from '../core/records/record.js';
import type { Runtime } from '../core/runtime.js';
import { type Attempt, newAttempt } from './attempt.js';
import { auditEntry } from './record-run.js';
import { hasAfterRules } from './rules/ladder.js';
import { Transcript } from './transcript.js';
import type { Shown } from './types.js';

/** It needs no tag, since a briefing is found by the digest of its whole id. Each key is used once. */
const CIPHER = 'aes-256-ctr';
const COUNTER = Buffer.alloc(16);
/** Half of an HTTP request's limit, so that the answer fits beside it. */
const MOST_ID_BYTES = 256 * 1024;

/** What an attempt knows beside its decision record. `rulesKey` opens what the briefing's id carries. */
type Waiting = Pick<Attempt, 'named' | 'began' | 'announcement'> & { rulesKey?: string };

/** Replaces a closed briefing. It has no owners, since it holds only digests. */
export interface BriefingReceipt {
  decisionKey: string;
  /** Absent where no decision came in time. */
  answer?: string;
}

export function briefingKey(tenantId: string, briefingId: string): string {
  return digest('briefing', tenantId, briefingId);
}

export function suspend(attempt: Attempt, shown: Shown): { briefingId: string; record: StoredRecord } {
  const { runId, named, began, announcement, monitored, linkFigures, case: own } = attempt;
  const waiting: Waiting = { named, began, announcement };
  let briefingId: string = randomUUID();
  if (hasAfterRules(attempt.category)) {
    const key = randomBytes(32);
    const encrypted = createCipheriv(CIPHER, key, COUNTER).update(deflateRawSync(serialize(attempt.rules)));
    briefingId += `.${encrypted.toString('base64url')}`;
    waiting.rulesKey = key.toString('base64url');
  }
  if (briefingId.length > MOST_ID_BYTES) {
    const cure = 'Send a shorter request, or a smaller limit.';
    throw overLimit('What the after-rules are given', inKib(MOST_ID_BYTES), cure);
  }
  const { at, body, owners, quotes } = auditEntry(attempt, shown);
  const key = briefingKey(own.tenantId, briefingId);
  const tags = [...new Set([undefined, runId, own.caseId])].map((id) => briefingsTag(own.tenantId, id));
  const head = { key, type: BRIEFING, at, tags, owners, quotes, monitored, linkFigures };
  return { briefingId, record: newRecord(JSON.parse(JSON.stringify(head)), { ...body, waiting }) };
}

/**
 * Restores an attempt that another process left. Its batch replaces the briefing with a receipt; only one can succeed.
 */
export function resume(runtime: Runtime, record: LiveRecord, answer?: string): { attempt: Attempt; shown: Shown } {
  const { named, began, announcement } = bodyOf<{ waiting: Waiting }>(record).waiting;
  const draft = decisionOf(record);
  const { tenantId, category, userId, subjectId, caseId, policyVersion, request = '', facts, metadata, inputs } = draft;
  const { runId, traceId, factPaths, degraded, trace = [], recalled, previous, learned, lessons } = draft;
  const time = (iso?: string): number | undefined => (iso === undefined ? undefined : Date.parse(iso));
  const attempt = newAttempt(runtime, {
    runId,
    named,
    case: { tenantId, category, userId, subjectId, caseId, policyVersion, request, facts, metadata, inputs },
    factPaths,
    monitored: record.monitored ?? {},
    linkFigures: record.linkFigures,
    transcript: Transcript.resume(draft),
    horizon: { at: time(draft.caseAt), until: time(learned?.asOf) },
    traceId,
    degraded,
    trace,
    startedAt: performance.now() - (runtime.now() - record.at),
    // A reading of `performance.now()` means nothing to another process.
    began: began && 'at' in began ? { ...began, moment: performance.now() - (Date.now() - began.at) } : began,
    announcement,
    closing: (decisionKey: string): Write => {
      // A claim, unlike a condition, can wait in an outbox.
      const head = { key: record.key, type: 'receipt', at: 0, claim: randomUUID() };
      return { op: 'put', record: newRecord(head, { decisionKey, answer } satisfies BriefingReceipt, record.revision) };
    },
  });
  // The erasure of a case seals the quotes that it adopts, for this record's key alone.
  const quotes = (record.quotes ?? []).map(({ salt: _salt, seal: _seal, erasedBy: _by, ...quote }): Quote => quote);
  const { shadow, heldOut } = draft;
  return { attempt, shown: { quotes, recalled, previous, learned, lessons, shadow, heldOut } };
}

/** What the briefing's id carries for the after-rules, if the category has any. */
export function carriedRules({ category }: Attempt, record: LiveRecord, briefingId: string): Attempt['rules'] {
  const { rulesKey } = bodyOf<{ waiting: Waiting }>(record).waiting;
  if (hasAfterRules(category) !== (rulesKey !== undefined))
    throw new HindsightError(
      'conflict',
      'This server and the one that gave the briefing disagree on whether its category has after-rules. Give all servers one config, and ask for a new briefing.',
    );
  if (rulesKey === undefined) return undefined;
  const decipher = createDecipheriv(CIPHER, Buffer.from(rulesKey, 'base64url'), COUNTER);
  return deserialize(inflateRawSync(decipher.update(briefingId.slice(briefingId.indexOf('.') + 1), 'base64url')));
}
