import * as v from 'valibot';
import { ownersOf } from '../core/domain/scope.js';
import { PAGING } from '../core/input/paging.js';
import { ID, type Input, options, parseOptions, TIME } from '../core/input/schema.js';
import { cursorAfter, pagesOf, strictReader } from '../core/records/pages.js';
import { bodyOf, isLive, peopleOf, type StoredRecord, tagsOf } from '../core/records/record.js';
import type { Runtime } from '../core/runtime.js';
import { auditedCaseTag, type Decision, decidedByTag, decidedTag, type StoredDecision } from './entries.js';
import { trailTag } from './loose-ends.js';
import { OVERRIDE, type RecordedOverride } from './overrides.js';
import { PERSON } from './person.js';

/** Every filter that is given must hold. */
const AUDIT_QUERY = options({
  ...PERSON.entries,
  caseId: v.optional(ID),
  category: v.optional(ID),
  decision: v.optional(ID),
  /** "person" lists the overrides. */
  decidedBy: v.optional(v.picklist(['rule', 'estimate', 'model', 'person'])),
  /** Both ends are included. */
  since: v.optional(TIME),
  until: v.optional(TIME),
  ...PAGING,
});
export type AuditQuery = Input<typeof AUDIT_QUERY>;

/** One attempt at a run, without its context, or a person's decision on it. */
export interface DecisionRecord extends Decision {
  /** True where an erasure of its person or case waits for a retention period or a legal hold to end. */
  held: boolean;
}

export interface AuditPage {
  /** Newest first. */
  records: DecisionRecord[];
  next?: string;
}

export const ERASED = '[erased]';

function isHeld(record: StoredRecord): boolean {
  return record.held?.some(({ owner }) => peopleOf(record).includes(owner)) ?? false;
}

export function decisionOf(record: StoredRecord & { body: string }): DecisionRecord {
  if (record.type === OVERRIDE) {
    const { audit: _audit, ...override } = bodyOf<RecordedOverride>(record);
    return { ...override, recalled: [], degraded: [], held: isHeld(record) };
  }
  const { recalled, previous, unshown: _unshown, inconsistency = -1, ...decision } = bodyOf<StoredDecision>(record);
  const idOf = (id: string | number): string => (typeof id === 'string' ? id : (record.quotes?.[id]?.source ?? ERASED));
  const message = record.quotes?.[inconsistency]?.text;
  for (const issue of decision.reflection?.issues ?? [])
    if (message && issue.code === 'inconsistent') issue.message = message;
  return {
    ...decision,
    recalled: recalled.map((memory) => ({ ...memory, id: idOf(memory.id) })),
    ...(previous !== undefined && { previous: idOf(previous) }),
    held: isHeld(record),
  };
}

export async function listDecisions({ store }: Runtime, query: AuditQuery = {}): Promise<AuditPage> {
  const checked = parseOptions('audit.list', AUDIT_QUERY, query);
  const { tenantId, userId, subjectId, caseId, category, decision, decidedBy, limit, ...range } = checked;
  const tags = [
    ...(caseId === undefined ? [] : [auditedCaseTag(tenantId, caseId)]),
    ...ownersOf({ tenantId, userId, subjectId }),
    ...(decidedBy === undefined || decidedBy === 'model' ? [] : [decidedByTag(tenantId, decidedBy)]),
    ...(decision === undefined ? [] : [decidedTag(tenantId, decision)]),
  ];
  const tag = tags[0] ?? trailTag(tenantId);
  const pages = pagesOf(strictReader(store), { ...range, tag, limit: Math.max(limit, 25), order: 'newest' });
  const fits = (run: DecisionRecord): boolean =>
    run.category === (category ?? run.category) &&
    (decidedBy !== 'model' || (run.error === undefined && (run.decidedBy ?? 'model') === 'model'));
  const found: (StoredRecord & { body: string })[] = [];
  for await (const page of pages) {
    const live = page.filter(isLive).filter((record) => ['decision', OVERRIDE].includes(record.type));
    const tagged = live.filter((record) => tags.every((tag) => tagsOf(record).includes(tag)));
    found.push(...tagged.filter((record) => fits(decisionOf(record))));
    if (found.length >= limit) break;
  }
  return { records: found.slice(0, limit).map(decisionOf), next: cursorAfter(found, limit) };
}
