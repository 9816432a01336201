import type { ExplainQuery, Explanation } from '../audit/explain.js';
import { hasCode } from '../core/errors.js';
import type { Hindsight } from './instance.js';

/** For a person who has only some id: a run's, or else a case's or a subject's, which give their latest run. */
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
