import { listCategories } from '../../analysis/reports/directory.js';
import { type CheckedScope, memoriesTag, partitionOf, visibleScopes } from '../../core/domain/scope.js';
import type { Degradation } from '../../core/events.js';
import type { Runtime } from '../../core/runtime.js';
import { LEAST } from '../../evidence/risk/outcome-summary.js';

export const WITHHELD = 'The category is in shadow, or this case is in the holdout, so no evidence is given.';

/** Why an assessment has no risk, which a model would otherwise take for a low one. */
export async function whyNoEstimate(
  runtime: Runtime,
  scope: CheckedScope,
  hasFacts: boolean,
  degraded: Degradation[],
): Promise<{ noEstimate: string; categories?: string[] }> {
  if (degraded.length > 0) return { noEstimate: 'The estimate could not be made. See "degraded".' };
  const categories = await categoriesSeenFrom(runtime, scope);
  const { adverseOutcomes, risk } = runtime.category(scope.category);
  const because = (noEstimate: string): { noEstimate: string; categories: string[] } => ({ noEstimate, categories });
  if (!categories.includes(scope.category))
    return because(`There is no category "${scope.category}": it has neither settings nor memories.`);
  if (risk === false) return because("The category's settings turn the estimate off.");
  if (!adverseOutcomes?.length)
    return because("The category's settings have no adverseOutcomes, which say what a bad ending is.");
  if (!hasFacts) return because('The case has no facts. Send the facts that past cases had.');
  return because(
    `Too few past cases have both facts and an outcome. It takes at least ${LEAST.cases}, with ${LEAST.each} of each ending.`,
  );
}

/**
 * The categories with settings, or with a memory that the scope can see. Even a name can be private to another user.
 */
async function categoriesSeenFrom({ store, categories }: Runtime, scope: CheckedScope): Promise<string[]> {
  const stored = new Set([scope.category, ...(await listCategories(store, scope.tenantId))]);
  const seen = await Promise.all(
    [...stored].map(async (category) => {
      const rows = await store.cases({
        category: memoriesTag(scope.tenantId, category),
        partitions: visibleScopes({ ...scope, category }).map(partitionOf),
        order: 'newest',
        limit: 1,
        allowPartial: true,
      });
      return rows.map(() => category);
    }),
  );
  return [...new Set([...categories.keys(), ...seen.flat()])].sort();
}
