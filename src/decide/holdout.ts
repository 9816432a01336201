import type { Memory } from '../core/domain/memory.js';
import { digest } from '../core/records/digest.js';
import type { Monitored } from '../core/records/record.js';

type CaseIds = Pick<Memory, 'tenantId' | 'category' | 'subjectId' | 'userId' | 'caseId'>;

/** A run's arm, by a hash of its subject, or else of its case, its user or itself. A larger share only adds to the holdout. */
export function holdoutArm(
  { tenantId, category, subjectId = [], userId, caseId }: CaseIds,
  runId: string,
  share = 0,
): Monitored['arm'] {
  if (share === 0) return undefined;
  const [subject] = [subjectId].flat().sort();
  const unit = subject ?? caseId ?? userId;
  const hash = digest('holdout', tenantId, category, unit ?? runId);
  const heldOut = Number.parseInt(hash.slice(0, 8), 16) / 2 ** 32 < share;
  // 23 bits, which the index holds exactly.
  return { heldOut, ...(unit !== undefined && { unit: 1 + (Number.parseInt(hash.slice(8, 14), 16) >>> 1) }) };
}
