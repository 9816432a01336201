import * as v from 'valibot';
import { HindsightError } from '../core/errors.js';
import { ID, type Input, options, parseOptions } from '../core/input/schema.js';
import type { Store } from '../core/ports/store.js';
import { checkWritesAreOn } from '../core/read-only.js';
import { digest } from '../core/records/digest.js';
import { pagesOf } from '../core/records/pages.js';
import { bodyOf, isLive, newRecord, type StoredRecord } from '../core/records/record.js';
import type { Runtime } from '../core/runtime.js';
import { auditedCaseTag, plainEntry } from './entries.js';
import { trailTag } from './loose-ends.js';
import { ownerOf, PERSON } from './person.js';
import { isListed, type Problems } from './problems.js';

/** Exactly one of a user, a subject or a case. The reason is never erased, so it should name a matter and no person. */
const HOLD = options({ ...PERSON.entries, caseId: v.optional(ID), reason: v.optional(ID) });
export type LegalHold = Input<typeof HOLD>;

export function holdsTag(tenantId: string): string {
  return digest('holds', tenantId);
}

export function holdKey(tag: string): string {
  return digest('hold', tag);
}

/** Placing and releasing are both entries in the trail. */
export async function setHold({ store, now, trail }: Runtime, hold: LegalHold, active: boolean): Promise<void> {
  const { tenantId, userId, subjectId, caseId, reason } = parseOptions('A legal hold', HOLD, hold);
  checkWritesAreOn('A legal hold');
  if ([userId, subjectId, caseId].filter((id) => id !== undefined).length !== 1)
    throw new HindsightError('invalid_argument', 'Name exactly one of userId, subjectId and caseId.');
  const tag = caseId === undefined ? ownerOf(hold) : auditedCaseTag(tenantId, caseId);
  const body = { tag, active, reason };
  const key = holdKey(tag);
  const [[before]] = await Promise.all([store.get([key]), trail.catchUp(tenantId)]);
  const tags = active ? [holdsTag(tenantId)] : [];
  const record = newRecord({ key, type: 'hold', at: now(), tags }, body, before?.revision);
  const entry = plainEntry('holding', now(), body);
  if ((await trail.append(tenantId, [entry], [{ op: 'put', record }])) !== 'volatile') return;
  throw new HindsightError(
    'audit_failed',
    'The legal hold reached only a disk that vanishes. Place it again when the store is up.',
  );
}

/** Checks each legal hold's record, which erasure reads, against its latest entry in the trail. */
export class HoldCheck {
  private readonly latest = new Map<string, StoredRecord & { body: string }>();
  private last?: StoredRecord;

  see(records: readonly StoredRecord[]): void {
    this.last = records.at(-1) ?? this.last;
    for (const entry of records.filter(isLive).filter(({ type }) => type === 'holding')) {
      const key = holdKey(bodyOf<{ tag: string }>(entry).tag);
      if (entry.revision > (this.latest.get(key)?.revision ?? '')) this.latest.set(key, entry);
    }
  }

  async check(store: Pick<Store, 'get' | 'list'>, tenantId: string, problems: Problems): Promise<void> {
    for (const [key, entry] of [...this.latest]) {
      if (!bodyOf<{ active: boolean }>(entry).active) continue;
      const [hold] = await store.get([key]);
      const agrees = hold?.body === entry.body;
      if (agrees && (await isListed(store, holdsTag(tenantId), hold))) continue;
      // It may have been released while the trail was being read.
      const since = { tag: trailTag(tenantId), after: this.last, limit: 200, order: 'oldest' } as const;
      if (hold) for await (const page of pagesOf(store, since)) this.see(page);
      if (this.latest.get(key) !== entry) continue;
      problems.add(hold ? (agrees ? 'hidden' : 'edited') : 'missing', key, undefined, ', and is an active legal hold');
    }
  }
}
