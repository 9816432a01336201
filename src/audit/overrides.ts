import type { Memory } from '../core/domain/memory.js';
import { digest } from '../core/records/digest.js';
import { nextRevision } from '../core/records/revision.js';
import type { AuditEntry } from '../core/runtime.js';
import { about, decidedByTag, decidedTag } from './entries.js';

export const OVERRIDE = 'override';

/** A person's decision, as the trail has it. */
export interface RecordedOverride
  extends Pick<Memory, 'tenantId' | 'category' | 'userId' | 'subjectId' | 'caseId' | 'decision' | 'reasons' | 'by'> {
  /** The run that was decided, or the id of an imported case. */
  runId: string;
  decidedBy: 'person';
  at: string;
  /** The key of that run's decision record. */
  audit?: string;
}

/** Lists the overrides of a case, whichever of its runs each was given on. */
export function overridesTag(
  { tenantId, category, userId, caseId }: Pick<Memory, 'tenantId' | 'category' | 'userId' | 'caseId'>,
  runId: string,
): string {
  return digest('overrides', tenantId, category, userId, caseId, caseId === undefined ? runId : undefined);
}

/** The trail's entry for a memory that a person has just decided. */
export function overrideEntry(memory: Memory, audit?: string, retainForDays?: number): AuditEntry {
  const { id: runId, tenantId, category, userId, subjectId, caseId, decision = '', reasons, by } = memory;
  const at = memory.decidedAt ?? memory.at;
  const whose = { tenantId, category, userId, subjectId, caseId };
  const tags = [overridesTag(memory, runId), decidedByTag(tenantId, 'person'), decidedTag(tenantId, decision)];
  return {
    key: digest(OVERRIDE, tenantId, runId, nextRevision()),
    type: OVERRIDE,
    at: Date.parse(at),
    body: { runId, ...whose, decision, reasons, decidedBy: 'person', by, at, audit } satisfies RecordedOverride,
    ...about(whose, tags, retainForDays),
  };
}
