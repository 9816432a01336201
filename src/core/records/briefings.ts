import { digest } from './digest.js';

/** The type of a run that waits for its decision. It has a decision record's body and quotes, and no seal. */
export const BRIEFING = 'briefing';

/** Lists a tenant's open briefings, or those with one `caseId` or `runId`. */
export function briefingsTag(tenantId: string, id?: string): string {
  return digest('briefings', tenantId, id);
}
