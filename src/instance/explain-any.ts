import type { ExplainQuery, Explanation } from '../audit/explain.js';
import { hasCode } from '../core/errors.js';
import type { Hindsight } from './instance.js';

/** Explains a run by its own id, or else the latest run of the case or the subject with that id. */
export async function explainAny(
  { audit }: Hindsight,
  query: ExplainQuery,
): Promise<{ run: Explanation; others: string[] }> {
  try {
    return { run: await audit.explain(query), others: [] };
  } catch (error) {
    if (!hasCode(error, 'not_found')) throw error;
    for (const role of ['caseId', 'subjectId']) {
      const { records } = await audit.list({ tenantId: query.tenantId, [role]: query.runId });
      const [runId, ...others] = new Set(records.map((record) => record.runId));
      if (runId !== undefined) return { run: await audit.explain({ ...query, runId }), others };
    }
    throw error;
  }
}
