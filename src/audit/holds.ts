import { randomUUID } from 'node:crypto';
import { checkTenant } from '../core/domain/scope.js';
import { HindsightError } from '../core/errors.js';
import { checkId, checkKeys, optional } from '../core/input/arguments.js';
import { checkWritesAreOn } from '../core/read-only.js';
import { digest } from '../core/records/digest.js';
import { newRecord } from '../core/records/record.js';
import type { Runtime } from '../core/runtime.js';
import { auditedCaseTag } from './entries.js';
import { ownerOf, type Person } from './person.js';

/** A user, a subject or a case, exactly one. The reason is kept for good, so it should name a matter and no person. */
export interface LegalHold extends Person {
  caseId?: string;
  reason?: string;
}

export function holdsTag(tenantId: string): string {
  return digest('holds', tenantId);
}

export function holdKey(tag: string): string {
  return digest('hold', tag);
}

/** Placing and releasing are both entries in the trail. */
export async function setHold({ store, now, trail }: Runtime, hold: LegalHold, active: boolean): Promise<void> {
  checkKeys('A legal hold', hold, ['tenantId', 'userId', 'subjectId', 'caseId', 'reason']);
  checkWritesAreOn('A legal hold');
  const tenantId = checkTenant(hold.tenantId);
  const caseId = optional('caseId', hold.caseId, checkId);
  if ([hold.userId, hold.subjectId, caseId].filter((id) => id !== undefined).length !== 1) {
    throw new HindsightError('invalid_argument', 'Name exactly one of userId, subjectId and caseId.');
  }
  const tag = caseId === undefined ? ownerOf(hold) : auditedCaseTag(tenantId, caseId);
  const body = { tag, active, reason: optional('reason', hold.reason, checkId) };
  const key = holdKey(tag);
  const [[before]] = await Promise.all([store.get([key]), trail.catchUp(tenantId)]);
  const tags = active ? [holdsTag(tenantId)] : [];
  const record = newRecord({ key, type: 'hold', at: now(), tags }, body, before?.revision);
  const entry = { key: digest('hold entry', randomUUID()), type: 'holding', at: now(), body, tags: [], owners: [] };
  if ((await trail.append(tenantId, [entry], [{ op: 'put', record }])) !== 'volatile') return;
  throw new HindsightError(
    'audit_failed',
    'The legal hold reached only a disk that vanishes. Place it again when the store is up.',
  );
}
